/* Named wrappers for Hopper's instructions: barriers in shared memory, bulk copies, clusters and
 * warpgroup matrix products. Shared memory is named by its 32-bit address. */
#pragma once

#include <cstdint>

__device__ inline uint32_t cluster_size() {
    uint32_t size;
    asm("mov.u32 %0, %%cluster_nctarank;" : "=r"(size));
    return size;
}

__device__ inline void cluster_sync() {
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

/* Barrier 0 is that of __syncthreads. */
__device__ inline void warpgroup_sync(uint32_t warpgroup) {
    asm volatile("bar.sync %0, 128;" ::"r"(warpgroup + 1) : "memory");
}

/* Two warpgroups take turns, on the barriers after those of warpgroup_sync. */
__device__ inline void turn_take(uint32_t warpgroup) {
    asm volatile("bar.sync %0, 256;" ::"r"(3 + warpgroup) : "memory");
}

__device__ inline void turn_pass(uint32_t warpgroup) {
    asm volatile("bar.arrive %0, 256;" ::"r"(4 - warpgroup) : "memory");
}

__device__ inline void barrier_init(uint32_t barrier, uint32_t arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals)
                 : "memory");
}

__device__ inline void barriers_publish() {
    asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
}

/* Arrives, and keeps the phase open until copies have delivered that many bytes. */
__device__ inline void barrier_expect(uint32_t barrier, uint32_t bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
                 : "memory");
}

__device__ inline void barrier_arrive(uint32_t barrier) {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

/* Arrives at the barrier of that address in one block of the cluster. */
__device__ inline void barrier_arrive_in(uint32_t barrier, uint32_t block) {
    asm volatile("{ .reg .b32 there;\n"
                 "  mapa.shared::cluster.u32 there, %0, %1;\n"
                 "  mbarrier.arrive.shared::cluster.b64 _, [there]; }" ::"r"(barrier),
                 "r"(block)
                 : "memory");
}

__device__ inline void barrier_wait(uint32_t barrier, uint32_t parity) {
    asm volatile("{ .reg .pred passed;\n"
                 "waiting:\n"
                 "  mbarrier.try_wait.parity.shared::cta.b64 passed, [%0], %1;\n"
                 "  @!passed bra waiting; }" ::"r"(barrier),
                 "r"(parity)
                 : "memory");
}

__device__ inline void bulk_copy(uint32_t to, const void *from, uint32_t bytes, uint32_t barrier) {
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
                 " [%0], [%1], %2, [%3];" ::"r"(to),
                 "l"(from), "r"(bytes), "r"(barrier)
                 : "memory");
}

/* Returns a policy for the second-level cache. What is read only once leaves it first, so that a
 * scan does not push out the kernels' code and all their small arrays. The portable screen goes
 * without, because CUDA 13.0 compiles cp.async with a policy into an illegal instruction. */
__device__ inline uint64_t cache_policy(bool is_read_once) {
    uint64_t policy;
    if (is_read_once)
        asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(policy));
    else
        asm("createpolicy.fractional.L2::evict_normal.b64 %0;" : "=l"(policy));
    return policy;
}

__device__ inline void bulk_copy(uint32_t to, const void *from, uint32_t bytes, uint32_t barrier,
                                 uint64_t policy) {
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.L2::cache_hint"
                 " [%0], [%1], %2, [%3], %4;" ::"r"(to),
                 "l"(from), "r"(bytes), "r"(barrier), "l"(policy)
                 : "memory");
}

/* Copies in bulk into every block named in the mask `blocks`, from one read. */
__device__ inline void bulk_broadcast(uint32_t to, const void *from, uint32_t bytes,
                                      uint32_t barrier, uint32_t blocks) {
    asm volatile("{ .reg .b16 blocks;\n"
                 "  cvt.u16.u32 blocks, %4;\n"
                 "  cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
                 ".multicast::cluster [%0], [%1], %2, [%3], blocks; }" ::"r"(to),
                 "l"(from), "r"(bytes), "r"(barrier), "r"(blocks)
                 : "memory");
}

template <int REGISTERS> __device__ inline void give_up_registers() {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(REGISTERS));
}

template <int REGISTERS> __device__ inline void take_registers() {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(REGISTERS));
}

/* Describes an operand whose lines have 64 bytes and the 64-byte swizzle. Only this low half of a
 * descriptor varies: it counts 16 bytes as 1. */
constexpr uint32_t OPERAND_UNIT = 16;

__device__ inline uint32_t operand_at(uint32_t address) {
    return (address & 0x3FFFF) / OPERAND_UNIT | 1u << 16;
}

__device__ inline uint64_t descriptor_of(uint32_t operand) {
    constexpr uint64_t EIGHT_LINES = 8 * 64 / OPERAND_UNIT, SWIZZLE_64 = 2;
    return operand | EIGHT_LINES << 32 | SWIZZLE_64 << 62;
}

/* The same for lines of 128 bytes. An operand that runs down has bands, this far apart. */
__device__ inline uint64_t wide_descriptor(uint32_t address, uint32_t band_bytes) {
    constexpr uint64_t EIGHT_LINES = 8 * 128 / OPERAND_UNIT, SWIZZLE_128 = 1;
    uint32_t bands = band_bytes ? band_bytes / OPERAND_UNIT : 1;
    return (address & 0x3FFFF) / OPERAND_UNIT | bands << 16 | EIGHT_LINES << 32 | SWIZZLE_128 << 62;
}

/* Comes between a thread's writes to shared memory and the barrier before products read them. */
__device__ inline void show_to_products() {
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

__device__ inline void products_begin() {
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

__device__ inline void products_commit() {
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

/* Waits until at most that many committed groups are still running. */
template <int RUNNING> __device__ inline void products_wait() {
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(RUNNING) : "memory");
}

/* Keeps the compiler from reading the sums any earlier than here. */
__device__ __forceinline__ void products_claim(int (&sums)[128]) {
#pragma unroll
    for (int &sum : sums)
        asm volatile("" : "+r"(sum)::"memory");
}

__device__ __forceinline__ void products_claim(float (&sums)[128]) {
#pragma unroll
    for (float &sum : sums)
        asm volatile("" : "+f"(sum)::"memory");
}

#define SUMS_2(as, i) as(sums[i]), as(sums[(i) + 1])
#define SUMS_8(as, i) SUMS_2(as, i), SUMS_2(as, (i) + 2), SUMS_2(as, (i) + 4), SUMS_2(as, (i) + 6)
#define SUMS_32(as, i) \
    SUMS_8(as, i), SUMS_8(as, (i) + 8), SUMS_8(as, (i) + 16), SUMS_8(as, (i) + 24)
#define SUMS(as) SUMS_32(as, 0), SUMS_32(as, 32), SUMS_32(as, 64), SUMS_32(as, 96)
#define OPERANDS_10(tens)                                                                   \
    "%" #tens "0, %" #tens "1, %" #tens "2, %" #tens "3, %" #tens "4, %" #tens "5, %" #tens \
    "6, %" #tens "7, %" #tens "8, %" #tens "9, "
// clang-format off
#define OPERANDS                                                                      \
    "{" OPERANDS_10() OPERANDS_10(1) OPERANDS_10(2) OPERANDS_10(3) OPERANDS_10(4)     \
    OPERANDS_10(5) OPERANDS_10(6) OPERANDS_10(7) OPERANDS_10(8) OPERANDS_10(9)        \
    OPERANDS_10(10) OPERANDS_10(11) "%120, %121, %122, %123, %124, %125, %126, %127}"
// clang-format on

/* sums (+)= a[64 x 32] b[256 x 32]^T, in int8, across a warpgroup. */
__device__ __forceinline__ void multiply_64x256x32(int (&sums)[128], uint32_t a, uint32_t b,
                                                   uint32_t accumulate) {
    asm volatile("{ .reg .pred accumulate;\n"
                 "  setp.ne.u32 accumulate, %130, 0;\n"
                 "  wgmma.mma_async.sync.aligned.m64n256k32.s32.s8.s8 " OPERANDS
                 ", %128, %129, accumulate; }"
                 : SUMS("+r")
                 : "l"(descriptor_of(a)), "l"(descriptor_of(b)), "r"(accumulate));
}

/* Describes an operand without a swizzle, which has 16 bytes to a line. Its next 16 bytes of each
 * line lie `apart` bytes further on. */
__device__ inline uint64_t plain_descriptor(uint32_t address, uint32_t apart) {
    constexpr uint64_t EIGHT_LINES = 8;
    return (address & 0x3FFFF) / OPERAND_UNIT | apart / OPERAND_UNIT << 16 | EIGHT_LINES << 32;
}

/* sums = the bits of a[64 x 16] b[256 x 16]^T, in bf16 with float32 sums. */
__device__ __forceinline__ void start_64x256x16(int (&sums)[128], uint64_t a, uint64_t b) {
    asm volatile("wgmma.mma_async.sync.aligned.m64n256k16.f32.bf16.bf16 " OPERANDS
                 ", %128, %129, 0, 1, 1, 0, 0;"
                 : SUMS("+r")
                 : "l"(a), "l"(b));
}

/* sums += a[64 x 16] b[256 x 16]^T, or with b[16 x 256] if that runs down, in f16. */
template <bool DOWN>
__device__ __forceinline__ void multiply_64x256x16(float (&sums)[128], uint64_t a, uint64_t b) {
    asm volatile("wgmma.mma_async.sync.aligned.m64n256k16.f32.f16.f16 " OPERANDS
                 ", %128, %129, 1, 1, 1, 0, %130;"
                 : SUMS("+f")
                 : "l"(a), "l"(b), "n"(int{DOWN}));
}
