/* The element-wise family. Any block size will do. */
#include "kernels/cuda/pack.cuh"
#include "kernels/tensor/routines/map_args.h"

#include <type_traits>

template <class T, int WIDTH>
__device__ static Pack<T, WIDTH> fetch(const T *from, uint32_t innermost_stride) {
    return innermost_stride ? Pack<T, WIDTH>::load(from) : Pack<T, WIDTH>::all(*from);
}

template <class T, int WIDTH> __device__ static void map(char *base, const akin_map_args &args) {
    using Values = Pack<T, WIDTH>;
    constexpr int PACKS = AKIN_MAPPED_BYTES / sizeof(Values);
    uint32_t first = (blockIdx.x * PACKS * blockDim.x + threadIdx.x) * WIDTH;
    Values as[PACKS], bs[PACKS];
#pragma unroll
    for (int pack = 0; pack < PACKS; pack++) {
        uint32_t at = first + pack * blockDim.x * WIDTH;
        akin_sources from = akin_walk_find(&args.walk, at < args.count ? at : 0);
        as[pack] =
            fetch<T, WIDTH>(tensor_at<T>(base, args.a) + from.of[0], args.walk.strides[0][0]);
        bs[pack] = args.has_b ? fetch<T, WIDTH>(tensor_at<T>(base, args.b) + from.of[1],
                                                args.walk.strides[1][0])
                              : Values::all((T)args.number);
    }

    auto apply = [&](auto result, auto function) {
        using Result = decltype(result);
#pragma unroll
        for (int pack = 0; pack < PACKS; pack++) {
            uint32_t at = first + pack * blockDim.x * WIDTH;
            Pack<Result, WIDTH> results;
#pragma unroll
            for (int i = 0; i < WIDTH; i++)
                results.of[i] = function(as[pack].of[i], bs[pack].of[i], (T)args.alpha);
            if (at < args.count)
                results.store(tensor_at<Result>(base, args.out) + at);
        }
    };
#define CASE(name, form, value, summary)                                         \
    case AKIN_MAP_##name:                                                        \
        return apply(std::conditional_t<AKIN_##form == AKIN_TEST, uint8_t, T>(), \
                     [](T a, [[maybe_unused]] T b, [[maybe_unused]] T alpha) { return value; });
    switch (args.op) { AKIN_MAPS(CASE) }
}

template <class T> __device__ static void map_any(char *base, const akin_map_args &args) {
    if (akin_map_is_packed(&args))
        map<T, FULL_PACK<T>>(base, args);
    else
        map<T, 1>(base, args);
}

extern "C" __global__ void map_f32(char *base, const __grid_constant__ akin_map_args args) {
    map_any<float>(base, args);
}

extern "C" __global__ void map_f64(char *base, const __grid_constant__ akin_map_args args) {
    map_any<double>(base, args);
}
