/* softmax and normalize, for rows that a thread group can hold in its registers. */
#include "kernels/cuda/pack.cuh"
#include "kernels/cuda/thread_group.cuh"

/* A thread's share of a row. */
template <class T, uint32_t WIDTH, uint32_t BYTES> struct Held {
    using Value = T;
    static constexpr uint32_t PACKS = BYTES / sizeof(T) / WIDTH;
    Pack<T, WIDTH> packs[PACKS];
    uint32_t first, step, count;

    __device__ Held(char *base, const akin_rescale_args &args) {
        uint32_t row = thread_group_in_grid(args.lanes),
                 column = (threadIdx.x & (args.lanes - 1)) * WIDTH;
        first = row * args.length + column;
        step = args.lanes * WIDTH;
        count = row < args.rows ? (args.length + step - 1 - column) / step : 0;
#pragma unroll
        for (uint32_t i = 0; i < PACKS; i++)
            if (i < count)
                packs[i] = Pack<T, WIDTH>::load(tensor_at<T>(base, args.x) + (first + i * step));
    }

    template <class Visit> __device__ void each(Visit visit) {
#pragma unroll
        for (uint32_t i = 0; i < PACKS; i++)
            if (i < count)
#pragma unroll
                for (T &value : packs[i].of)
                    visit(value);
    }

    __device__ void store(T *out) const {
#pragma unroll
        for (uint32_t i = 0; i < PACKS; i++)
            if (i < count)
                packs[i].store(out + (first + i * step));
    }
};

/* A NaN is lost from the maximum, but reaches every value through the sum. */
template <class Row> __device__ static void softmax(char *base, const akin_rescale_args &args) {
    using T = typename Row::Value;
    Row row(base, args);
    T greatest = -INFINITY, sum = 0;
    row.each([&](T value) { greatest = value > greatest ? value : greatest; });
    greatest = reduce_thread_group(greatest, args.lanes, Greatest());
    row.each([&](T &value) { sum += value = exp(value - greatest); });
    T factor = 1 / reduce_thread_group(sum, args.lanes, Sum());
    row.each([&](T &value) { value *= factor; });
    row.store(tensor_at<T>(base, args.out));
}

template <class Row> __device__ static void normalize(char *base, const akin_rescale_args &args) {
    using T = typename Row::Value;
    Row row(base, args);
    double total = 0;
    auto measure = [&](auto join) {
        row.each([&](T value) { total = join(total, akin_fold_term(join.op, value)); });
        total = reduce_thread_group(total, args.lanes, join);
    };
    if (args.op == AKIN_FOLD_SQUARES)
        measure(Join<AKIN_FOLD_SQUARES>());
    else if (args.op == AKIN_FOLD_ABSOLUTES)
        measure(Join<AKIN_FOLD_ABSOLUTES>());
    else
        measure(Join<AKIN_FOLD_MAX_ABSOLUTE>());
    /* The reciprocal of a tiny divisor would overflow, so the values and the divisor are both
     * scaled up first. */
    T divisor = (T)akin_fold_end(args.ending, total), lift = divisor < 0x1p-64f ? 0x1p64f : 1;
    T factor = 1 / (lift * divisor);
    row.each([&](T &value) { value = lift * value * factor; });
    row.store(tensor_at<T>(base, args.out));
}

/* Each form is a kernel of its own, or the one with the most registers would hold back the rest. */
#define KERNEL(name, form, suffix, ...)                                                      \
    extern "C" __global__ __launch_bounds__(AKIN_FOLD_BLOCK) void                            \
        rescale_##name##_##form##_##suffix(char *base,                                       \
                                           const __grid_constant__ akin_rescale_args args) { \
        name<Held<__VA_ARGS__>>(base, args);                                                 \
    }

#define KERNELS(name, suffix, T)                                  \
    KERNEL(name, ragged, suffix, T, 1, AKIN_HELD_BYTES)           \
    KERNEL(name, short, suffix, T, FULL_PACK<T>, AKIN_HELD_BYTES) \
    KERNEL(name, long, suffix, T, FULL_PACK<T>, 2 * AKIN_HELD_BYTES)

KERNELS(softmax, f32, float)
KERNELS(softmax, f64, double)
KERNELS(normalize, f32, float)
KERNELS(normalize, f64, double)
