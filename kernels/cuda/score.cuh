/* The ordered sum of kernels/common/score.h on the GPU.
 *
 * Mapping: an octet of 8 neighbouring threads takes a row. Each thread owns 8 neighbouring lanes,
 *          so it loads 8 columns at once, and the first three levels of the tree are its own. */
#pragma once

#include "kernels/cuda/collective.cuh"

constexpr uint32_t OCTET = AKIN_OCTET;
static_assert(OCTET * AKIN_ROW_STEP == AKIN_LANES,
              "a thread loads one value for each of its lanes");

/* The whole octet gets the sum. */
__device__ __forceinline__ double add_tree(const double (&lanes)[AKIN_ROW_STEP]) {
    double sum = ((lanes[0] + lanes[1]) + (lanes[2] + lanes[3])) +
                 ((lanes[4] + lanes[5]) + (lanes[6] + lanes[7]));
    unsigned octet = 0xFFu << (Warp::lane() / OCTET * OCTET);
    for (uint32_t distance = 1; distance < OCTET; distance *= 2)
        sum += __shfl_xor_sync(octet, sum, distance);
    return sum;
}

/* add(column, lanes) adds the 8 columns from `column` on. */
template <int AT_ONCE = 2, class Add>
__device__ __forceinline__ double ordered_sum(uint32_t pitch, Add add) {
    double lanes[AKIN_ROW_STEP] = {};
#pragma unroll AT_ONCE
    for (uint32_t column = threadIdx.x % OCTET * AKIN_ROW_STEP; column < pitch;
         column += AKIN_LANES)
        add(column, lanes);
    return add_tree(lanes);
}

/* value(column) gives the vector. */
template <int AT_ONCE = 2, class Value>
__device__ __forceinline__ double ordered_square(uint32_t pitch, Value value) {
    return ordered_sum<AT_ONCE>(pitch, [=](uint32_t column, double(&lanes)[AKIN_ROW_STEP]) {
#pragma unroll
        for (uint32_t i = 0; i < AKIN_ROW_STEP; i++) {
            double x = value(column + i);
            lanes[i] = fma(x, x, lanes[i]);
        }
    });
}

/* Where a search keeps a column of its query. Each 16 bytes that an octet's threads load together
 * then lie in one line of the cache, rather than four; and 32 neighbouring columns reach all banks.
 */
__device__ __forceinline__ uint32_t woven_column(uint32_t column) {
    uint32_t thread = column % AKIN_LANES / AKIN_ROW_STEP, pair = column % AKIN_ROW_STEP / 2;
    return column / AKIN_LANES * AKIN_LANES + 2 * (pair * OCTET + (thread ^ pair % 2 * 4)) +
           column % 2;
}

constexpr uint32_t TWO_SECTORS = 64;

__device__ __forceinline__ void prefetch(const char *sectors) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(sectors));
}

/* A team asks for these bytes, so that its loads of them cost one trip to memory between them. */
template <class Team> __device__ __forceinline__ void prefetch(const char *from, uint32_t bytes) {
#pragma unroll 1
    for (uint32_t at = Team::lane() * TWO_SECTORS; at < bytes; at += Team::size * TWO_SECTORS)
        prefetch(from + at);
}

/* Aligned so that it arrives in one or two wide loads. */
template <class Value> struct alignas(sizeof(Value) == 1 ? 8 : 16) Step {
    Value values[AKIN_ROW_STEP];
};

/* A stored type, as a value that carries it to a generic lambda. */
template <akin_type TYPE, class Bits> struct Stored {
    using Value = Bits;
    static constexpr akin_type type = TYPE;
    static constexpr int bytes = sizeof(Bits);

    Step<Bits> step;

    static __device__ __forceinline__ Stored at(const void *row, uint32_t column) {
        return {static_cast<const Step<Bits> *>(row)[column / AKIN_ROW_STEP]};
    }

    __device__ __forceinline__ double operator[](uint32_t i) const {
        return akin_load(TYPE, step.values, i);
    }
};

template <class Use> __device__ __forceinline__ auto with_type(akin_type type, Use use) {
    switch (type) {
    case AKIN_F16:
        return use(Stored<AKIN_F16, uint16_t>{});
    case AKIN_BF16:
        return use(Stored<AKIN_BF16, uint16_t>{});
    case AKIN_F8:
        return use(Stored<AKIN_F8, uint8_t>{});
    case AKIN_I8:
        return use(Stored<AKIN_I8, int8_t>{});
    case AKIN_U8:
        return use(Stored<AKIN_U8, uint8_t>{});
    default:
        return use(Stored<AKIN_F32, float>{});
    }
}

template <bool L2> __device__ __forceinline__ double add_column(double a, double b, double lane) {
    return L2 ? fma(a - b, a - b, lane) : fma(a, b, lane);
}

/* A thread's way along a row and a query, a step of 64 columns at a time. */
template <bool L2, bool WOVEN, class Row> struct Walk {
    static constexpr uint32_t STEP_BYTES = AKIN_LANES * Row::bytes;
    /* Kept as loaded: the compiler would unpack values at once, into twice the registers. */
    struct alignas(Row) Packed {
        uint32_t words[sizeof(Row) / sizeof(uint32_t)];
    };

    const char *row;
    const double *query[2]; /* For the even and the odd pairs of its columns. */
    double lanes[AKIN_ROW_STEP] = {};

    __device__ __forceinline__ Walk(const char *first, const double *values, uint32_t own)
        : row(first + own * Row::bytes), query{values + (WOVEN ? woven_column(own) : own),
                                               values + (WOVEN ? woven_column(own + 2) : own + 2)} {
    }

    template <uint32_t STEPS> __device__ __forceinline__ void take() {
        constexpr uint32_t FOUR_COLUMNS = WOVEN ? 4 * OCTET : 4;
        Packed packed[STEPS];
#pragma unroll
        for (uint32_t step = 0; step < STEPS; step++, row += STEP_BYTES)
            packed[step] = *reinterpret_cast<const Packed *>(row);
#pragma unroll
        for (uint32_t step = 0; step < STEPS; step++) {
            Row x;
            memcpy(&x, &packed[step], sizeof x);
#pragma unroll
            for (uint32_t i = 0; i < AKIN_ROW_STEP; i += 2) {
                double2 q =
                    *reinterpret_cast<const double2 *>(query[i / 2 % 2] + i / 4 * FOUR_COLUMNS);
                lanes[i] = add_column<L2>(q.x, x[i], lanes[i]);
                lanes[i + 1] = add_column<L2>(q.y, x[i + 1], lanes[i + 1]);
            }
            query[0] += AKIN_LANES;
            query[1] += AKIN_LANES;
        }
    }
};

/* Were whole rows asked for at once, wide ones would push each other out of the cache. */
constexpr uint32_t BYTES_AHEAD = 2048;

template <bool L2, bool WOVEN, class Row>
__device__ __forceinline__ double typed_sum(const akin_layout &layout, const char *row,
                                            const double *query) {
    constexpr uint32_t STEPS = WOVEN && Row::bytes < 4 ? 4 : 2, COLUMNS = STEPS * AKIN_LANES;
    uint32_t own = threadIdx.x % OCTET * AKIN_ROW_STEP, first = 0;
    Walk<L2, WOVEN, Row> walk(row, query, own);
#pragma unroll 1
    for (; first + COLUMNS <= layout.row_pitch; first += COLUMNS) {
        uint32_t ahead = first * Row::bytes + BYTES_AHEAD + threadIdx.x % OCTET * TWO_SECTORS;
        if (ahead < layout.row_bytes)
            prefetch(row + ahead);
        walk.template take<STEPS>();
    }
#pragma unroll 1
    for (; first + own < layout.row_pitch; first += AKIN_LANES)
        walk.template take<1>();
    return add_tree(walk.lanes);
}

/* The ordered sum of a query and a stored row. */
template <bool WOVEN = false>
__device__ __forceinline__ double row_sum(const akin_layout &layout, bool l2, akin_place place,
                                          const double *query) {
    const char *row = static_cast<const char *>(akin_row_at(&layout, place));
    prefetch<Lanes<OCTET>>(row, min(layout.row_bytes, BYTES_AHEAD));
    return with_type(layout.type, [&](auto stored) {
        return l2 ? typed_sum<true, WOVEN, decltype(stored)>(layout, row, query)
                  : typed_sum<false, WOVEN, decltype(stored)>(layout, row, query);
    });
}

/* NaN if the row lacks the field. */
__device__ __forceinline__ double wide_score(const akin_layout &layout, akin_place place,
                                             const double *query, double query_square) {
    double row_square = *akin_square_at(&layout, place);
    double sum = row_sum<true>(layout, layout.metric == AKIN_L2, place, query);
    return row_square == AKIN_MISSING
               ? NAN
               : akin_wide_score(layout.metric, sum, query_square, row_square);
}

__device__ __forceinline__ double field_score(const akin_search_field &field, uint32_t query,
                                              akin_place place) {
    return wide_score(field.layout, place, field.exact + size_t{query} * field.layout.code_pitch,
                      field.states[query].square);
}

/* The exact hit of one row. */
template <bool FIELDS>
__device__ __forceinline__ akin_hit score_slot(const akin_search_args &args, uint32_t query,
                                               double query_square, uint32_t slot) {
    const akin_layout &layout = args.layout;
    akin_place place = akin_locate(&layout, args.segments, slot);
    uint32_t rank = *akin_rank_at(&layout, place);
    double total = 0;
    if (!FIELDS)
        total =
            wide_score(layout, place, args.exact + size_t{query} * layout.code_pitch, query_square);
    for (uint32_t i = 0; FIELDS && i < args.field_count; i++) {
        const akin_search_field &field = args.fields[i];
        double weight = field.weights[query].exact;
        double score = weight > 0 ? field_score(field, query, place) : NAN;
        total = isnan(score) ? total : akin_add_field(total, weight, field.layout.metric, score);
    }
    return akin_make_hit(layout.metric, akin_round_score(total), rank);
}
