/* Reductions along rows and down columns. */
#include "kernels/cuda/pack.cuh"
#include "kernels/cuda/thread_group.cuh"

constexpr int IN_FLIGHT = 4; /* Loads of one thread. */

/* Ask for all the blocks that fit, or else a grid that is meant for two waves takes nearly
 * three. */
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
constexpr int RESIDENT_BLOCKS = 8;
#else
constexpr int RESIDENT_BLOCKS = 4;
#endif

/* Makes the operation a constant, so that no loop asks for it. */
template <class Body> __device__ static void with_op(akin_fold_op op, Body body) {
#define CASE(name) \
    case name:     \
        return body(Join<name>())
    switch (op) {
        CASE(AKIN_FOLD_SUM);
        CASE(AKIN_FOLD_ABSOLUTES);
        CASE(AKIN_FOLD_SQUARES);
        CASE(AKIN_FOLD_MIN);
        CASE(AKIN_FOLD_MAX);
        CASE(AKIN_FOLD_MAX_ABSOLUTE);
    }
}

__device__ static void put_total(char *base, const akin_fold_args &args, uint32_t at,
                                 double total) {
    total = akin_fold_end(args.ending, total);
    if (args.gives_wide)
        tensor_at<double>(base, args.out)[at] = total;
    else
        tensor_at<float>(base, args.out)[at] = (float)total;
}

/* A task's lines of [outer * length, inner]. One beyond the last task has none. */
struct Stretch {
    uint32_t first, end;

    __device__ Stretch(const akin_fold_args &args, uint32_t task) {
        uint32_t from = task % args.parts * args.part_length;
        bool is_real = task < args.outer * args.parts;
        first = is_real ? task / args.parts * args.length + from : 0;
        end = is_real ? first + min(args.part_length, args.length - from) : 0;
    }
};

template <class T, akin_fold_op OP>
__device__ static void fold_rows(char *base, const akin_fold_args &args) {
    constexpr uint32_t WIDTH = FULL_PACK<T>;
    const T *x = tensor_at<T>(base, args.x);
    uint32_t lanes = args.lanes, lane = threadIdx.x % lanes, task = thread_group_in_grid(lanes);
    Stretch stretch(args, task);
    uint32_t body = min((stretch.first + WIDTH - 1) / WIDTH * WIDTH, stretch.end);
    uint32_t tail = max(stretch.end / WIDTH * WIDTH, body), step = lanes * WIDTH;
    double total = akin_fold_start(OP);
    auto take = [&](T value) { total = akin_fold_join(OP, total, akin_fold_term(OP, value)); };

    for (uint32_t at = body + lane * WIDTH; at < tail; at += IN_FLIGHT * step) {
        Pack<T, WIDTH> packs[IN_FLIGHT];
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++)
            packs[i] = at + i * step < tail ? Pack<T, WIDTH>::load(x + at + i * step)
                                            : Pack<T, WIDTH>::all((T)akin_fold_start(OP));
#pragma unroll
        for (int i = 0; i < IN_FLIGHT * WIDTH; i++)
            take(packs[i / WIDTH].of[i % WIDTH]);
    }
#pragma unroll 1
    for (uint32_t at = stretch.first + lane; at < body; at += lanes)
        take(x[at]);
#pragma unroll 1
    for (uint32_t at = tail + lane; at < stretch.end; at += lanes)
        take(x[at]);
    total = reduce_thread_group(total, lanes, Join<OP>());
    if (lane == 0 && task < args.outer * args.parts)
        put_total(base, args, task, total);
}

/* Neighbouring threads read neighbouring columns, `across` of them; `lanes` such go down. */
template <class T, uint32_t WIDTH, akin_fold_op OP>
__device__ static void fold_columns(char *base, const akin_fold_args &args, double *shared) {
    constexpr int LINES = WIDTH == 1 ? 2 * IN_FLIGHT : IN_FLIGHT;
    uint32_t across = args.across, lanes = args.lanes, lane = threadIdx.x / across % lanes;
    uint32_t tiles = (args.inner / WIDTH + across - 1) / across,
             thread_group = thread_group_in_grid(across * lanes);
    uint32_t task = thread_group / tiles,
             column = (thread_group % tiles * across + threadIdx.x % across) * WIDTH;
    Stretch stretch(args, task);
    const T *x = tensor_at<T>(base, args.x) + column, *weights = tensor_at<T>(base, args.weights);
    auto totals = Pack<double, WIDTH>::all(akin_fold_start(OP));

    uint32_t end = column < args.inner ? stretch.end : 0;
    for (uint32_t first = stretch.first + lane; first < end; first += LINES * lanes) {
        Pack<T, WIDTH> packs[LINES];
        T factors[LINES];
#pragma unroll
        for (int i = 0; i < LINES; i++) {
            uint32_t line = first + i * lanes;
            packs[i] = line < end ? Pack<T, WIDTH>::load(x + (size_t)line * args.inner)
                                  : Pack<T, WIDTH>::all((T)akin_fold_start(OP));
            factors[i] = OP == AKIN_FOLD_SUM && args.has_weights && line < end ? weights[line] : 1;
        }
#pragma unroll
        for (int i = 0; i < LINES * WIDTH; i++) {
            T value = factors[i / WIDTH] * packs[i / WIDTH].of[i % WIDTH];
            totals.of[i % WIDTH] =
                akin_fold_join(OP, totals.of[i % WIDTH], akin_fold_term(OP, value));
        }
    }

    for (uint32_t half = lanes / 2; half; half /= 2) {
        if (lane >= half && lane < 2 * half)
            totals.store(shared + (size_t)threadIdx.x * WIDTH);
        __syncthreads();
#pragma unroll
        for (uint32_t i = 0; i < WIDTH; i++)
            if (lane < half)
                totals.of[i] = akin_fold_join(OP, totals.of[i],
                                              shared[(threadIdx.x + half * across) * WIDTH + i]);
    }
#pragma unroll
    for (uint32_t i = 0; i < WIDTH; i++)
        if (lane == 0 && column < args.inner && task < args.outer * args.parts)
            put_total(base, args, task * args.inner + column + i, totals.of[i]);
}

#define KERNELS(suffix, T)                                                                         \
    extern "C" __global__ __launch_bounds__(                                                       \
        AKIN_FOLD_BLOCK,                                                                           \
        RESIDENT_BLOCKS) void fold_rows_##suffix(char *base,                                       \
                                                 const __grid_constant__ akin_fold_args args) {    \
        with_op(args.op, [&](auto join) { fold_rows<T, join.op>(base, args); });                   \
    }                                                                                              \
    extern "C" __global__ __launch_bounds__(                                                       \
        AKIN_FOLD_BLOCK,                                                                           \
        RESIDENT_BLOCKS) void fold_columns_##suffix(char *base,                                    \
                                                    const __grid_constant__ akin_fold_args args) { \
        alignas(16) __shared__ double shared[AKIN_FOLD_SHARED_BYTES / sizeof(double)];             \
        with_op(args.op, [&](auto join) {                                                          \
            if (args.inner % FULL_PACK<T>)                                                         \
                fold_columns<T, 1, join.op>(base, args, shared);                                   \
            else                                                                                   \
                fold_columns<T, FULL_PACK<T>, join.op>(base, args, shared);                        \
        });                                                                                        \
    }

KERNELS(f32, float)
KERNELS(f64, double)
