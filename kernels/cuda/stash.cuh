/* How a screen's warp gets the few rows that reach a cutoff from its registers into the lists.
 *
 * Nearly every tile has such a row for one of a warp's queries, and a place in a list takes a
 * microsecond to get. So a thread only marks which of its chunks of 8 values have any, and copies
 * those to a stash in shared memory. Later each lane takes one chunk, and all wait for their places
 * together. */
#pragma once

#include "kernels/cuda/codes.cuh"
#include "kernels/cuda/copies.cuh"

constexpr uint32_t CHUNK_ROWS = 8;

/* value(chunk, i) gives the values of a thread's chunks. */
template <class Value>
__device__ __forceinline__ float highest_of_chunk(uint32_t chunk, Value value) {
    float most = value(chunk, 0);
#pragma unroll
    for (uint32_t i = 1; i < CHUNK_ROWS; i++)
        most = fmaxf(most, value(chunk, i));
    return most;
}

struct alignas(8) ChunkLabel {
    uint32_t first_slot;
    uint32_t bits; /* From the lowest: one for each live row, 8 for the decoder, and the query. */

    __device__ __forceinline__ uint32_t live() const {
        return bits & 0xFF;
    }
    __device__ __forceinline__ uint32_t query() const {
        return bits >> 16;
    }
};

/* A decoder tells a stash what the values of a chunk mean. These are upper bounds already. */
struct PlainBounds {
    float cutoff; /* The least value that is listed. */

    __device__ __forceinline__ PlainBounds(const akin_search_args &args, ChunkLabel label)
        : cutoff(generation_of(args).terms[label.query()].cutoff) {
    }

    __device__ __forceinline__ void make_upper_bounds(float (&)[CHUNK_ROWS]) const {
    }
};

/* The memory of one warp's stash. */
struct StashMemory {
    static constexpr uint32_t ROOM = AKIN_WARP;

    struct Chunk {
        alignas(8) float values[CHUNK_ROWS];
        ChunkLabel label;
    } chunks[ROOM];
    uint32_t count; /* It passes ROOM when chunks have been turned away. */

    /* Whether the stash should be emptied now, since the next tile might fill it. */
    __device__ __forceinline__ bool is_due() const volatile {
        return count > ROOM * 5 / 8;
    }
};
static_assert(sizeof(StashMemory) <= AKIN_STASH_BYTES, "the launcher's size");

template <class Decoder> struct Stash {
    static constexpr uint32_t RUN = 4; /* Chunks that are skipped together if none is marked. */

    const akin_search_args &args;
    StashMemory &memory;

    /* `stashes` has the memory of each warp of the block that uses one. */
    __device__ __forceinline__ Stash(const akin_search_args &search, char *stashes)
        : args(search), memory(*reinterpret_cast<StashMemory *>(
                            stashes + size_t{threadIdx.x / AKIN_WARP} * AKIN_STASH_BYTES)) {
        clear();
    }

    __device__ __forceinline__ void clear() {
        __syncwarp();
        memory.count = 0;
        __syncwarp();
    }

    /* Given a branch, the compiler would make the entries one after another, not side by side. */
    static __device__ __forceinline__ void store_if(bool wanted, uint64_t *to, uint64_t entry) {
        asm volatile("{ .reg .pred wanted;\n"
                     "  setp.ne.u32 wanted, %0, 0;\n"
                     "  @wanted st.global.u64 [%1], %2; }" ::"r"(uint32_t{wanted}),
                     "l"(to), "l"(entry));
    }

    /* Lists the rows of the first `count` chunks. */
    __device__ __forceinline__ void empty(uint32_t count) {
        if (Warp::lane() < count) {
            StashMemory::Chunk own = memory.chunks[Warp::lane()];
            const Decoder decoder(args, own.label);
            uint32_t rows = 0;
#pragma unroll
            for (uint32_t i = 0; i < CHUNK_ROWS; i++)
                rows |= uint32_t{own.values[i] >= decoder.cutoff} << i;
            rows &= own.label.live();
            uint32_t place = akin_list_reserve(&args, own.label.query(), rows);
            uint64_t *list = akin_list_of(&args, own.label.query());
            decoder.make_upper_bounds(own.values);
#pragma unroll
            for (uint32_t i = 0; i < CHUNK_ROWS; i++) {
                store_if(rows >> i & 1 && place < args.list_capacity, list + place,
                         akin_make_entry(own.values[i], own.label.first_slot + i));
                place += rows >> i & 1;
            }
        }
        clear();
    }

    /* Stores a chunk if `wanted` is not 0, without a branch, and returns the next address. A
     * product leaves a query's values in pairs of registers, so wider stores would have to move
     * them. */
    template <class Value>
    static __device__ __forceinline__ uint32_t store_chunk_if(uint32_t wanted, uint32_t to,
                                                              Value value, ChunkLabel label) {
        static_assert(sizeof(StashMemory::Chunk) == 40, "the offsets below");
        asm volatile("{ .reg .pred wanted;\n"
                     "  setp.ne.u32 wanted, %1, 0;\n"
                     "  @wanted st.shared.v2.f32 [%0], {%2, %3};\n"
                     "  @wanted st.shared.v2.f32 [%0 + 8], {%4, %5};\n"
                     "  @wanted st.shared.v2.f32 [%0 + 16], {%6, %7};\n"
                     "  @wanted st.shared.v2.f32 [%0 + 24], {%8, %9};\n"
                     "  @wanted st.shared.v2.u32 [%0 + 32], {%10, %11};\n"
                     "  @wanted add.u32 %0, %0, 40; }"
                     : "+r"(to)
                     : "r"(wanted), "f"(value(0)), "f"(value(1)), "f"(value(2)), "f"(value(3)),
                       "f"(value(4)), "f"(value(5)), "f"(value(6)), "f"(value(7)),
                       "r"(label.first_slot), "r"(label.bits)
                     : "memory");
        return to;
    }

    template <uint32_t CHUNKS, class Value, class Label>
    __device__ __forceinline__ void store(uint32_t first, uint32_t marked, Value value,
                                          Label label) {
        uint32_t to = shared_address(memory.chunks + first);
#pragma unroll
        for (uint32_t run = 0; run < CHUNKS; run += RUN) {
            if (!(marked & ((1u << RUN) - 1) << run))
                continue;
#pragma unroll
            for (uint32_t chunk = run; chunk < run + RUN; chunk++)
                to = store_chunk_if(
                    marked & 1u << chunk, to, [&](uint32_t i) { return value(chunk, i); },
                    label(chunk));
        }
    }

    /* The whole warp calls this. `marked` has a bit for each of the thread's CHUNKS chunks that it
     * wants listed, which value(chunk, i) and label(chunk) describe. */
    template <uint32_t CHUNKS, class Value, class Label>
    __device__ __forceinline__ void add(uint32_t marked, Value value, Label label) {
        static_assert(CHUNKS <= StashMemory::ROOM, "an empty stash has room for any one thread's");
        for (;;) {
            uint32_t turned_away_at = UINT32_MAX;
            if (marked) {
                uint32_t first = atomicAdd(&memory.count, __popc(marked));
                if (first + __popc(marked) <= StashMemory::ROOM) {
                    store<CHUNKS>(first, marked, value, label);
                    marked = 0;
                } else {
                    turned_away_at = first;
                }
            }
            __syncwarp();
            if (!__any_sync(WHOLE_WARP, marked))
                return;
            empty(Warp::reduce(turned_away_at, Least()));
        }
    }
};
