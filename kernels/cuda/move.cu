/* Copies that rearrange or convert values. All but `transpose` take any block size. */
#include "kernels/cuda/pack.cuh"
#include "kernels/tensor/routines/move.h"
#include "kernels/tensor/scalar.h"

template <class T> __device__ static void gather(char *base, const akin_gather_args &args) {
    uint32_t first = blockIdx.x * AKIN_GATHERED * blockDim.x + threadIdx.x;
    T values[AKIN_GATHERED];
#pragma unroll
    for (uint32_t i = 0; i < AKIN_GATHERED; i++) {
        uint32_t at = min(first + i * blockDim.x, args.count - 1);
        values[i] = tensor_at<T>(base, args.x)[akin_walk_find(&args.walk, at).of[0]];
    }
#pragma unroll
    for (uint32_t i = 0; i < AKIN_GATHERED; i++)
        if (first + i * blockDim.x < args.count)
            tensor_at<T>(base, args.out)[first + i * blockDim.x] = values[i];
}

/* A square passes through shared memory, so that both its reads and its writes run along rows. */
template <class T> __device__ static void transpose(char *base, const akin_transpose_args &args) {
    constexpr uint32_t SIDE = AKIN_SQUARE_SIDE(sizeof(T)), LINES = AKIN_SQUARE_BLOCK / SIDE;
    __shared__ T square[SIDE][SIDE + 1];
    akin_sources corner = akin_walk_find(&args.walk, blockIdx.x);
    uint32_t across = args.walk.sizes[0], along = threadIdx.x % SIDE, line = threadIdx.x / SIDE;
    uint32_t columns = args.columns - blockIdx.x % across * SIDE;
    uint32_t rows = args.rows - blockIdx.x / across % args.walk.sizes[1] * SIDE;
    const T *x = tensor_at<T>(base, args.x) + corner.of[0] + min(along, rows - 1);
    T *out = tensor_at<T>(base, args.out) + corner.of[1] + along;
    T values[SIDE / LINES];
#pragma unroll
    for (uint32_t i = 0; i < SIDE / LINES; i++)
        values[i] = x[(size_t)min(line + i * LINES, columns - 1) * args.x_pitch];
#pragma unroll
    for (uint32_t i = 0; i < SIDE / LINES; i++)
        square[line + i * LINES][along] = values[i];
    __syncthreads();
#pragma unroll
    for (uint32_t i = 0; i < SIDE / LINES; i++)
        if (line + i * LINES < rows && along < columns)
            out[(size_t)(line + i * LINES) * args.out_pitch] = square[along][line + i * LINES];
}

#define KERNELS(size, T)                                                                           \
    extern "C" __global__ void move_gather_##size(char *base,                                      \
                                                  const __grid_constant__ akin_gather_args args) { \
        gather<T>(base, args);                                                                     \
    }                                                                                              \
    extern "C" __global__ __launch_bounds__(AKIN_SQUARE_BLOCK) void move_transpose_##size(         \
        char *base, const __grid_constant__ akin_transpose_args args) {                            \
        transpose<T>(base, args);                                                                  \
    }

KERNELS(1, uint8_t)
KERNELS(2, uint16_t)
KERNELS(4, uint32_t)
KERNELS(8, uint2)
KERNELS(16, uint4)

template <akin_type TYPE, class T> struct Float {
    static constexpr akin_type type = TYPE;
    using Bits = T;
};

template <class Body> __device__ static void with_float(akin_type type, Body body) {
    if (type == AKIN_F32)
        body(Float<AKIN_F32, float>());
    else if (type == AKIN_F64)
        body(Float<AKIN_F64, double>());
    else if (type == AKIN_F16)
        body(Float<AKIN_F16, uint16_t>());
    else
        body(Float<AKIN_BF16, uint16_t>());
}

/* The wider side moves 16 bytes at a time. */
template <class From, class To>
__device__ static void convert(char *base, const akin_convert_args &args) {
    using In = typename From::Bits;
    using Out = typename To::Bits;
    constexpr uint32_t WIDTH = FULL_PACK<In> < FULL_PACK<Out> ? FULL_PACK<In> : FULL_PACK<Out>;
    constexpr uint32_t PACKS = AKIN_CONVERTED / WIDTH;
    uint32_t first = (blockIdx.x * PACKS * blockDim.x + threadIdx.x) * WIDTH;
    Pack<In, WIDTH> packs[PACKS];
#pragma unroll
    for (uint32_t i = 0; i < PACKS; i++) {
        uint32_t at = first + i * blockDim.x * WIDTH;
        packs[i] = Pack<In, WIDTH>::load(tensor_at<In>(base, args.x) + (at < args.count ? at : 0));
    }
#pragma unroll
    for (uint32_t i = 0; i < PACKS; i++) {
        uint32_t at = first + i * blockDim.x * WIDTH;
        Pack<Out, WIDTH> results;
#pragma unroll
        for (uint32_t j = 0; j < WIDTH; j++)
            akin_put_real(To::type, results.of, j, akin_load(From::type, packs[i].of, j));
        if (at < args.count)
            results.store(tensor_at<Out>(base, args.out) + at);
    }
}

extern "C" __global__ void move_floats(char *base, const __grid_constant__ akin_convert_args args) {
    with_float(args.from, [&](auto from) {
        with_float(args.to, [&](auto to) { convert<decltype(from), decltype(to)>(base, args); });
    });
}
