/* How the Hopper screen turns the products in a thread's registers, those of one group and two
 * queries, into upper bounds. */
#pragma once

#include "kernels/cuda/margins.cuh"
#include "kernels/cuda/stash.cuh"

/* Left to itself, the compiler takes four loads for this. */
__device__ __forceinline__ TermsPair load_terms(uint32_t address) {
    uint4 words;
    asm volatile("ld.shared.v4.b32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
                 : "r"(address));
    TermsPair both = {{{words.x, akin_bits_float(words.y)}, {words.z, akin_bits_float(words.w)}}};
    return both;
}

/* Turns the margins in a stash into upper bounds. A chunk whose values are bounds already lacks
 * HAS_MARGINS in its label. */
struct MarginDecoder {
    static constexpr uint32_t HAS_MARGINS = 1u << CHUNK_ROWS;

    bool has_margins;
    akin_query_terms query;
    float cutoff = margins::ZERO;
    TermsPair pairs[CHUNK_ROWS / 2];

    __device__ __forceinline__ MarginDecoder(const akin_search_args &args, ChunkLabel label)
        : has_margins(label.bits & HAS_MARGINS), query(generation_of(args).terms[label.query()]) {
        akin_place tile = locate_tile(args, label.first_slot / AKIN_TILE_ROWS);
        const TermsPair *first =
            terms_of_tile(args.layout, generation_of(args), tile) + line_of(label.first_slot) / 2;
        if (!has_margins)
            cutoff = query.cutoff;
#pragma unroll
        for (uint32_t pair = 0; pair < CHUNK_ROWS / 2; pair++)
            pairs[pair] = first[size_t{pair} * AKIN_TILE_GROUPS];
    }

    __device__ __forceinline__ void make_upper_bounds(float (&values)[CHUNK_ROWS]) const {
        if (!has_margins)
            return;
#pragma unroll
        for (uint32_t i = 0; i < CHUNK_ROWS; i++)
            values[i] = margins::upper_bound(values[i], query, pairs[i / 2].rows[i % 2]);
    }
};

struct Bounder {
    static constexpr uint32_t PAIR_BYTES = sizeof(TermsPair);
    static constexpr uint32_t CHUNKS = 128 / CHUNK_ROWS;
    static constexpr uint32_t PART_ROWS = 16;

    const akin_search_args &args;
    uint32_t query; /* The thread also has the query 8 after this one. */
    akin_query_terms terms[2];
    const uint64_t *masks[2];
    uint32_t group = 0;
    uint64_t live[2] = {};

    __device__ __forceinline__ Bounder(const akin_search_args &search, uint32_t first_of_warp)
        : args(search),
          query(first_of_warp + Warp::lane() / 4), terms{terms_of_query(args, generation_of(args),
                                                                        query),
                                                         terms_of_query(args, generation_of(args),
                                                                        query + 8)},
          masks{mask_of_query(args, query), mask_of_query(args, query + 8)} {
    }

    /* Call this well before the tile is bounded, so that the masks have arrived. */
    __device__ __forceinline__ void begin_tile(uint32_t nth) {
        uint32_t own = Warp::lane() % AKIN_TILE_GROUPS;
        group = (args.scan.first + nth) * AKIN_TILE_GROUPS + own;
        if (args.scan.stride == 1) {
            live[0] = masks[0][group];
            live[1] = masks[1][group];
            return;
        }
        live[0] = mask_of_pieces<PIECES>(args, masks[0], nth, own, 0);
        live[1] = args.mask_of ? mask_of_pieces<PIECES>(args, masks[1], nth, own, 0) : live[0];
    }

    static __device__ __forceinline__ float bound_of(const int (&bounds)[128], uint32_t own,
                                                     uint32_t row) {
        return __int_as_float(bounds[row / 2 * 4 + 2 * own + row % 2]);
    }

    /* Chunk 2 c + h is that of the thread's query h and the rows from 8 c on. */
    static __device__ __forceinline__ auto chunks_of(const int (&bounds)[128]) {
        return [&](uint32_t chunk, uint32_t i) {
            return bound_of(bounds, chunk % 2, chunk / 2 * CHUNK_ROWS + i);
        };
    }

    /* Replaces the products of live rows by the bits of their upper bounds, because no other
     * registers are free. Returns a bit for each chunk that reaches its cutoff. `row_terms` is the
     * address of the tile's, in shared memory.
     *
     * The branch around each part also keeps the compiler from converting all the products first,
     * which would spill them. */
    __device__ __forceinline__ uint32_t bound(int (&products)[128], uint32_t row_terms) const {
        row_terms += Warp::lane() % AKIN_TILE_GROUPS * PAIR_BYTES;
        uint32_t reaching = 0, live_parts = find_live_parts();
#pragma unroll
        for (uint32_t first = 0; first < AKIN_GROUP_ROWS; first += PART_ROWS) {
            if (!(live_parts >> first / PART_ROWS & 1))
                continue;
#pragma unroll
            for (uint32_t pair = first / 2; pair < (first + PART_ROWS) / 2; pair++) {
                TermsPair both = load_terms(row_terms + pair * AKIN_TILE_GROUPS * PAIR_BYTES);
#pragma unroll
                for (uint32_t i = 0; i < 4; i++)
                    products[4 * pair + i] = __float_as_int(akin_row_upper_bound(
                        products[4 * pair + i], &terms[i / 2], both.rows[i % 2]));
            }
#pragma unroll
            for (uint32_t chunk = 2 * first / CHUNK_ROWS;
                 chunk < 2 * (first + PART_ROWS) / CHUNK_ROWS; chunk++)
                if (highest_of_chunk(chunk, chunks_of(products)) >= terms[chunk % 2].cutoff)
                    reaching |= 1u << chunk;
        }
        return reaching;
    }

    /* Returns a bit for each part in which the warp has a live row. */
    __device__ __forceinline__ uint32_t find_live_parts() const {
        uint32_t own = 0;
#pragma unroll
        for (uint32_t part = 0; part < AKIN_GROUP_ROWS / PART_ROWS; part++)
            own |=
                uint32_t{((live[0] | live[1]) >> part * PART_ROWS & ((1ull << PART_ROWS) - 1)) != 0}
                << part;
        return __reduce_or_sync(WHOLE_WARP, own);
    }

    /* Returns a bit for each chunk that has a margin of ZERO or more. Such floats are in the order
     * of their bits, and integers can be compared three at a time. */
    static __device__ __forceinline__ uint32_t compare(const int (&all)[128]) {
        uint32_t falling_short = 0;
#pragma unroll
        for (uint32_t chunk = CHUNKS; chunk--;) {
            auto at = [&](uint32_t i) { return __float_as_int(chunks_of(all)(chunk, i)); };
            int most = __vimax3_s32_relu(__vimax3_s32(at(0), at(1), at(2)),
                                         __vimax3_s32(at(3), at(4), at(5)), max(at(6), at(7)));
            falling_short = __funnelshift_l(most - __float_as_int(margins::ZERO), falling_short, 1);
        }
        return falling_short ^ ((1u << CHUNKS) - 1);
    }

    __device__ __forceinline__ bool has_masked_rows() const {
        return (live[0] & live[1]) != UINT64_MAX;
    }

    template <bool MASKED>
    __device__ __forceinline__ float highest(const int (&bounds)[128], uint32_t own) const {
        float most[2] = {AKIN_NO_BOUND, AKIN_NO_BOUND};
#pragma unroll
        for (uint32_t row = 0; row < AKIN_GROUP_ROWS; row++)
            if (!MASKED || live[own] >> row & 1)
                most[row % 2] = fmaxf(most[row % 2], bound_of(bounds, own, row));
        return fmaxf(most[0], most[1]);
    }

    /* `nth` counts the tiles that the screen reads. */
    __device__ __forceinline__ void sample(const int (&bounds)[128], uint32_t nth) const {
        bool masked = __any_sync(WHOLE_WARP, has_masked_rows());
#pragma unroll
        for (uint32_t own = 0; own < 2; own++)
            put_estimate(args, query + 8 * own,
                         nth * AKIN_TILE_GROUPS + Warp::lane() % AKIN_TILE_GROUPS,
                         masked ? highest<true>(bounds, own) : highest<false>(bounds, own));
    }

    /* Returns a bit for each chunk that has a live row. */
    __device__ __forceinline__ uint32_t live_chunks() const {
        uint32_t chunks = 0;
#pragma unroll
        for (uint32_t chunk = 0; chunk < CHUNKS; chunk++)
            chunks |= uint32_t{(live[chunk % 2] >> chunk / 2 * CHUNK_ROWS & 0xFF) != 0} << chunk;
        return chunks;
    }

    __device__ __forceinline__ void list(const int (&values)[128], uint32_t reaching,
                                         bool has_margins, Stash<MarginDecoder> &stash) const {
        if (reaching && has_masked_rows())
            reaching &= live_chunks();
        uint32_t bits = query << 16 | (has_margins ? MarginDecoder::HAS_MARGINS : 0);
        stash.add<CHUNKS>(reaching, chunks_of(values), [&](uint32_t chunk) -> ChunkLabel {
            uint32_t own = chunk % 2, byte = chunk / 2;
            auto word = static_cast<uint32_t>(live[own] >> byte / 4 * 32);
            return {group * AKIN_GROUP_ROWS + byte * CHUNK_ROWS,
                    __byte_perm(word, bits + (8 * own << 16), 0x7650 + byte % 4)};
        });
    }
};
