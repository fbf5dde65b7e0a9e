/* The ordered sum of kernels/common/score.h on the GPU.
 *
 * Mapping: an octet of 8 neighbouring threads takes a row. Each thread owns 8 neighbouring lanes,
 *          so it loads 8 columns at once, and the first three levels of the tree are its own. */
#pragma once

#include "kernels/cuda/collective.cuh"
#include "kernels/cuda/copies.cuh"

constexpr uint32_t OCTET = AKIN_OCTET;
static_assert(OCTET * AKIN_ROW_STEP == AKIN_LANES,
              "a thread loads one value for each of its lanes");

/* The lanes of the warp that are in this thread's octet. */
__device__ __forceinline__ unsigned own_octet() {
    return 0xFFu << (Warp::lane() / OCTET * OCTET);
}

/* The whole octet gets the sum. */
__device__ __forceinline__ double add_tree(const double (&lanes)[AKIN_ROW_STEP]) {
    double sum = ((lanes[0] + lanes[1]) + (lanes[2] + lanes[3])) +
                 ((lanes[4] + lanes[5]) + (lanes[6] + lanes[7]));
    for (uint32_t distance = 1; distance < OCTET; distance *= 2)
        sum += __shfl_xor_sync(own_octet(), sum, distance);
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

/* Returns where a search keeps a column of its query. The columns are interleaved, so that the
 * 16-byte loads of an octet's threads lie in one cache line rather than four. */
__device__ __forceinline__ uint32_t interleaved_column(uint32_t column) {
    uint32_t thread = column % AKIN_LANES / AKIN_ROW_STEP, pair = column % AKIN_ROW_STEP / 2;
    return column / AKIN_LANES * AKIN_LANES + 2 * (pair * OCTET + thread) + column % 2;
}

/* Aligned so that it arrives in one or two wide loads. */
template <class Value> struct alignas(sizeof(Value) == 1 ? 8 : 16) Step {
    Value values[AKIN_ROW_STEP];
};

/* A stored type, as a value that carries it to a generic lambda. */
template <akin_type TYPE, class Bits> struct Stored {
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

/* A step of a row as it was loaded. Given values, the compiler would unpack them at once, into
 * twice the registers. */
template <class Row> struct alignas(Row) Packed {
    uint32_t words[sizeof(Row) / sizeof(uint32_t)];

    __device__ __forceinline__ void load(const char *from) {
        *this = *reinterpret_cast<const Packed *>(from);
    }

    /* For a row that is read once, and would only push the query out of the cache. */
    __device__ __forceinline__ void stream(const char *from) {
        if constexpr (sizeof words == sizeof(uint2))
            asm volatile("ld.global.L1::no_allocate.v2.u32 {%0, %1}, [%2];"
                         : "=r"(words[0]), "=r"(words[1])
                         : "l"(from));
        else if constexpr (sizeof words == sizeof(uint4))
            asm volatile("ld.global.L1::no_allocate.v4.u32 {%0, %1, %2, %3}, [%4];"
                         : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                         : "l"(from));
        else
            load(from); /* Its two halves share a sector. */
    }

    __device__ __forceinline__ Row unpacked() const {
        Row row;
        memcpy(&row, words, sizeof row);
        return row;
    }
};

/* An octet asks for a multiple of 8 bytes, so that loading them costs one trip to memory. */
__device__ __forceinline__ void prefetch(const char *from, uint32_t bytes) {
#if __CUDA_ARCH__ >= 900
    constexpr uint32_t UNIT = 16;
    auto skipped = static_cast<uint32_t>(-reinterpret_cast<uintptr_t>(from) % UNIT);
    if (threadIdx.x % OCTET == 0 && bytes >= skipped + UNIT)
        asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(from + skipped),
                     "r"((bytes - skipped) / UNIT * UNIT));
#else
    constexpr uint32_t SECTORS = 2 * SECTOR;
#pragma unroll 1
    for (uint32_t at = threadIdx.x % OCTET * SECTORS; at < bytes; at += OCTET * SECTORS)
        prefetch_sector(from + at);
#endif
}

/* If whole rows were prefetched at once, wide ones would push each other out of the cache. */
constexpr uint32_t BYTES_AHEAD = 2048;

/* A thread's walk along a row and a query, 64 columns at a time. In a SEARCH the query is
 * interleaved, and the row is not needed again. */
template <bool L2, bool SEARCH, class Row> struct Walk {
    static constexpr int STEPS = (SEARCH ? 4 : 2) / (Row::bytes == 4 ? 2 : 1);
    static constexpr int COLUMNS = STEPS * AKIN_LANES;

    const char *row;
    const double *query;
    int left; /* Columns, from this thread's next. */
    double lanes[AKIN_ROW_STEP] = {};

    __device__ __forceinline__ Walk(const char *first, const double *values, uint32_t pitch,
                                    uint32_t own)
        : row(first + size_t{own} * Row::bytes),
          query(values + (SEARCH ? interleaved_column(own) : own)),
          left(static_cast<int>(pitch - own)) {
    }

    __device__ __forceinline__ void load(Packed<Row> &to, int column) const {
        const char *from = row + ptrdiff_t{column} * Row::bytes;
        if (column < left)
            SEARCH ? to.stream(from) : to.load(from);
    }

    __device__ __forceinline__ void add(Row x, int column) {
#pragma unroll
        for (uint32_t i = 0; i < AKIN_ROW_STEP; i += 2) {
            double2 q = *reinterpret_cast<const double2 *>(query + column +
                                                           (SEARCH ? interleaved_column(i) : i));
            lanes[i] = add_column<L2>(q.x, x[i], lanes[i]);
            lanes[i + 1] = add_column<L2>(q.y, x[i + 1], lanes[i + 1]);
        }
    }

    /* Steps are loaded a round of the loop early. Within a round, the compiler would save registers
     * by loading them one by one. */
    __device__ __forceinline__ double sum() {
        Packed<Row> packed[STEPS] = {};
#pragma unroll
        for (int step = 0; step < STEPS; step++)
            load(packed[step], step * AKIN_LANES);
#pragma unroll 1
        for (; left > 0; left -= COLUMNS) {
            if (left >= int{BYTES_AHEAD} / Row::bytes + COLUMNS)
                prefetch(row + BYTES_AHEAD, COLUMNS * Row::bytes);
#pragma unroll
            for (int step = 0, column = 0; step < STEPS; step++, column += AKIN_LANES) {
                if (column < left)
                    add(packed[step].unpacked(), column);
                load(packed[step], column + COLUMNS);
            }
            row += ptrdiff_t{COLUMNS} * Row::bytes;
            query += COLUMNS;
        }
        return add_tree(lanes);
    }
};

/* The ordered sum of a query and a stored row. */
template <bool SEARCH = false>
__device__ __forceinline__ double row_sum(const akin_layout &layout, bool l2, akin_place place,
                                          const double *query) {
    const char *row = static_cast<const char *>(akin_row_at(&layout, place));
    uint32_t own = threadIdx.x % OCTET * AKIN_ROW_STEP;
    prefetch(row, min(layout.row_bytes, BYTES_AHEAD));
    return with_type(layout.type, [&](auto stored) {
        using Row = decltype(stored);
        return l2 ? Walk<true, SEARCH, Row>(row, query, layout.row_pitch, own).sum()
                  : Walk<false, SEARCH, Row>(row, query, layout.row_pitch, own).sum();
    });
}

/* Starts to bring a query into the block's cache. copies_wait<0>() must follow. */
__device__ inline void warm_query(const akin_search_args &args, uint32_t query) {
    constexpr uint32_t SECTOR_COLUMNS = 4, MOST_COLUMNS = 4096;
    __shared__ uint32_t unread[MOST_COLUMNS / SECTOR_COLUMNS];
    const double *exact = args.exact + size_t{query} * args.layout.code_pitch;
    uint32_t sectors = min(args.layout.code_pitch, MOST_COLUMNS) / SECTOR_COLUMNS;
    for (uint32_t sector = threadIdx.x; sector < sectors; sector += AKIN_BLOCK)
        copy_word_through_cache(&unread[sector], exact + size_t{sector} * SECTOR_COLUMNS);
    copies_commit();
}

/* Gives the ordered sum of a field. A search without fields stands for its only one. */
__device__ __forceinline__ auto exact_sums(uint32_t query, akin_place place) {
    return [=](const auto &field) {
        return row_sum<true>(field.layout, field.layout.metric == AKIN_L2, place,
                             field.exact + size_t{query} * field.layout.code_pitch);
    };
}

/* NaN if the row lacks the field. */
template <class Field, class Sums>
__device__ __forceinline__ double field_score(const Field &field, uint32_t query, akin_place place,
                                              Sums sum_of) {
    double query_square = field.states[query].square;
    double row_square = *akin_square_at(&field.layout, place), sum = sum_of(field);
    return row_square == AKIN_MISSING
               ? NAN
               : akin_wide_score(field.layout.metric, sum, query_square, row_square);
}

template <bool FIELDS, class Sums>
__device__ __forceinline__ double total_score(const akin_search_args &args, uint32_t query,
                                              akin_place place, Sums sum_of) {
    if (!FIELDS)
        return field_score(args, query, place, sum_of);
    double total = 0;
    for (uint32_t i = 0; i < args.field_count; i++) {
        const akin_search_field &field = args.fields[i];
        double weight = field.weights[query].exact;
        double score = weight > 0 ? field_score(field, query, place, sum_of) : NAN;
        total = isnan(score) ? total : akin_add_field(total, weight, field.layout.metric, score);
    }
    return total;
}

/* The exact hit of one row, or 0 if that is outside the query's range. */
template <bool FIELDS>
__device__ __forceinline__ akin_hit score_slot(const akin_search_args &args, uint32_t query,
                                               uint32_t slot) {
    akin_place place = akin_locate(&args.layout, args.segments, slot);
    uint32_t ordinal = *akin_ordinal_at(&args.layout, place);
    double total = total_score<FIELDS>(args, query, place, exact_sums(query, place));
    return akin_hit_in_range(&args, query, slot, total, ordinal);
}
