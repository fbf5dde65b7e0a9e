/* Reductions, and the rows that are divided by one. A team of `lanes` threads shares a line: any
 * power of two, up to a block. */
#include "kernels/cuda/collective.cuh"
#include "kernels/cuda/pack.cuh"
#include "kernels/library/routines/fold.h"

constexpr int IN_FLIGHT = 4; /* Loads of one thread. */

template <akin_fold_op OP> struct Join {
    static constexpr akin_fold_op op = OP;

    __device__ double operator()(double a, double b) const {
        return akin_fold_join(OP, a, b);
    }
};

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

/* Each Op has memory of its own, so a kernel may use each once. */
template <class T, class Op> __device__ static T reduce_team(T value, uint32_t lanes, Op op) {
    __shared__ T of_warp[AKIN_FOLD_BLOCK / AKIN_WARP];
    for (uint32_t distance = min(lanes, (uint32_t)AKIN_WARP) / 2; distance; distance /= 2)
        value = op(value, __shfl_xor_sync(WHOLE_WARP, value, (int)distance));
    if (lanes <= AKIN_WARP)
        return value;
    if (Warp::lane() == 0)
        of_warp[threadIdx.x / AKIN_WARP] = value;
    __syncthreads();
    const T *own = of_warp + (threadIdx.x & ~(lanes - 1)) / AKIN_WARP;
    value = own[0];
    for (uint32_t warp = 1; warp < lanes / AKIN_WARP; warp++)
        value = op(value, own[warp]);
    return value;
}

__device__ static uint32_t team_in_grid(uint32_t threads) {
    return blockIdx.x * (AKIN_FOLD_BLOCK / threads) + threadIdx.x / threads;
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
    uint32_t lanes = args.lanes, lane = threadIdx.x % lanes, task = team_in_grid(lanes);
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
    total = reduce_team(total, lanes, Join<OP>());
    if (lane == 0 && task < args.outer * args.parts)
        put_total(base, args, task, total);
}

/* Neighbouring threads read neighbouring columns, `across` of them; `lanes` such go down. */
template <class T, uint32_t WIDTH, akin_fold_op OP>
__device__ static void fold_columns(char *base, const akin_fold_args &args, double *shared) {
    uint32_t across = args.across, lanes = args.lanes, lane = threadIdx.x / across % lanes;
    uint32_t tiles = (args.inner / WIDTH + across - 1) / across,
             team = team_in_grid(across * lanes);
    uint32_t task = team / tiles, column = (team % tiles * across + threadIdx.x % across) * WIDTH;
    Stretch stretch(args, task);
    const T *x = tensor_at<T>(base, args.x) + column, *weights = tensor_at<T>(base, args.weights);
    auto totals = Pack<double, WIDTH>::all(akin_fold_start(OP));

    uint32_t end = column < args.inner ? stretch.end : 0;
    for (uint32_t first = stretch.first + lane; first < end; first += IN_FLIGHT * lanes) {
        Pack<T, WIDTH> packs[IN_FLIGHT];
        T factors[IN_FLIGHT];
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++) {
            uint32_t line = first + i * lanes;
            packs[i] = line < end ? Pack<T, WIDTH>::load(x + (size_t)line * args.inner)
                                  : Pack<T, WIDTH>::all((T)akin_fold_start(OP));
            factors[i] = OP == AKIN_FOLD_SUM && args.has_weights && line < end ? weights[line] : 1;
        }
#pragma unroll
        for (int i = 0; i < IN_FLIGHT * WIDTH; i++) {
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

/* A thread's share of a row, in registers. */
template <class T, uint32_t WIDTH> struct Held {
    static constexpr uint32_t PACKS = AKIN_HELD_BYTES / sizeof(T) / WIDTH;
    Pack<T, WIDTH> packs[PACKS];
    uint32_t first, end, step;

    __device__ Held(char *base, const akin_rescale_args &args) {
        uint32_t row = team_in_grid(args.lanes), start = row < args.rows ? row * args.length : 0;
        first = start + threadIdx.x % args.lanes * WIDTH;
        end = row < args.rows ? start + args.length : 0;
        step = args.lanes * WIDTH;
#pragma unroll
        for (uint32_t i = 0; i < PACKS; i++)
            if (first + i * step < end)
                packs[i] = Pack<T, WIDTH>::load(tensor_at<T>(base, args.x) + first + i * step);
    }

    template <class Visit> __device__ void each(Visit visit) {
#pragma unroll
        for (uint32_t i = 0; i < PACKS; i++)
            if (first + i * step < end)
#pragma unroll
                for (T &value : packs[i].of)
                    visit(value);
    }

    __device__ void store(T *out) const {
#pragma unroll
        for (uint32_t i = 0; i < PACKS; i++)
            if (first + i * step < end)
                packs[i].store(out + first + i * step);
    }
};

/* A NaN is lost from the maximum, but reaches every value through the sum. */
template <class T, uint32_t WIDTH>
__device__ static void softmax(char *base, const akin_rescale_args &args) {
    Held<T, WIDTH> row(base, args);
    T greatest = -INFINITY, sum = 0;
    row.each([&](T value) { greatest = value > greatest ? value : greatest; });
    greatest = reduce_team(greatest, args.lanes, Greatest());
    row.each([&](T &value) { sum += value = exp(value - greatest); });
    T factor = 1 / reduce_team(sum, args.lanes, Sum());
    row.each([&](T &value) { value *= factor; });
    row.store(tensor_at<T>(base, args.out));
}

template <class T, uint32_t WIDTH>
__device__ static void normalize(char *base, const akin_rescale_args &args) {
    Held<T, WIDTH> row(base, args);
    double total = 0;
    auto measure = [&](auto join) {
        row.each([&](T value) { total = join(total, akin_fold_term(join.op, value)); });
        total = reduce_team(total, args.lanes, join);
    };
    if (args.op == AKIN_FOLD_SQUARES)
        measure(Join<AKIN_FOLD_SQUARES>());
    else if (args.op == AKIN_FOLD_ABSOLUTES)
        measure(Join<AKIN_FOLD_ABSOLUTES>());
    else
        measure(Join<AKIN_FOLD_MAX_ABSOLUTE>());
    T divisor = (T)akin_fold_end(args.ending, total);
    row.each([&](T &value) { value /= divisor; });
    row.store(tensor_at<T>(base, args.out));
}

#define KERNEL(name, Args)                                              \
    extern "C" __global__ __launch_bounds__(AKIN_FOLD_BLOCK) void name( \
        char *base, const __grid_constant__ Args args)

#define RESCALING(name, suffix, T)               \
    KERNEL(name##_##suffix, akin_rescale_args) { \
        if (args.length % FULL_PACK<T>)          \
            name<T, 1>(base, args);              \
        else                                     \
            name<T, FULL_PACK<T>>(base, args);   \
    }

#define KERNELS(suffix, T)                                                             \
    KERNEL(fold_rows_##suffix, akin_fold_args) {                                       \
        with_op(args.op, [&](auto join) { fold_rows<T, join.op>(base, args); });       \
    }                                                                                  \
    KERNEL(fold_columns_##suffix, akin_fold_args) {                                    \
        alignas(16) __shared__ double shared[AKIN_FOLD_SHARED_BYTES / sizeof(double)]; \
        with_op(args.op, [&](auto join) {                                              \
            if (args.inner % FULL_PACK<T>)                                             \
                fold_columns<T, 1, join.op>(base, args, shared);                       \
            else                                                                       \
                fold_columns<T, FULL_PACK<T>, join.op>(base, args, shared);            \
        });                                                                            \
    }                                                                                  \
    RESCALING(softmax, suffix, T)                                                      \
    RESCALING(normalize, suffix, T)

KERNELS(f32, float)
KERNELS(f64, double)
