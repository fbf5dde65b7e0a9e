/* The product on every card from Turing (sm_75) on. It is limited by reading shared memory. */
#include "kernels/cuda/matrices.cuh"
#include "kernels/cuda/product.cuh"

namespace {

constexpr uint32_t STAGES =
#if __CUDA_ARCH__ >= 800
    AKIN_PORTABLE_PRODUCT_STAGES;
#else
    AKIN_TURING_PRODUCT_STAGES;
#endif

/* 16 rows by 8 columns by 8 of depth. */
__device__ __forceinline__ void multiply(float *sums, uint32_t upper, uint32_t lower, uint32_t b) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32"
        " {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(upper), "r"(lower), "r"(b));
}

/* The matrices x and y have the first 8 of depth, and x and z the first 8 rows or columns. */
template <bool DOWN> __device__ __forceinline__ void multiply_stage(Sums &sums, const char *stage) {
    uint32_t line = Warp::lane() % 8, across = Warp::lane() / 8 % 2, deep = Warp::lane() / 16;
#pragma unroll 1
    for (uint32_t k = 0; k < AKIN_PRODUCT_DEPTH; k += SLICE_DEPTH) {
        uint32_t row = threadIdx.x / AKIN_WARP * 16 + 8 * across + line;
        uint4 a = load_matrices<false>(stage + chunk_offset(row, k / 8 + deep));
#pragma unroll
        for (uint32_t at = 0; at < AKIN_PRODUCT_COLUMNS; at += 16) {
            uint32_t offset =
                DOWN ? at / BAND_COLUMNS * BAND_BYTES +
                           chunk_offset(k + 8 * deep + line, at % BAND_COLUMNS / 8 + across)
                     : chunk_offset(at + 8 * across + line, k / 8 + deep);
            uint4 b = load_matrices<DOWN>(stage + B_AT + offset);
            multiply(&sums[at / 2], a.x, a.y, b.x);
            multiply(&sums[at / 2 + 4], a.x, a.y, b.y);
            multiply(&sums[at / 2], a.z, a.w, b.z);
            multiply(&sums[at / 2 + 4], a.z, a.w, b.w);
        }
    }
}

template <bool DOWN>
__device__ __forceinline__ void multiply(const akin_product_args &args, char *stages) {
    Product<DOWN> product(args);
    auto stage = [=](uint32_t step) {
        return stages + size_t{step % STAGES} * AKIN_PRODUCT_STAGE_BYTES;
    };
    if (STAGES > 1)
        product.fetch(stage(0));
    Sums sums = {};
    bool has_rows = product.first_row + threadIdx.x / AKIN_WARP * 16 < args.rows;
    for (uint32_t step = 0, steps = product.steps(); step < steps; step++) {
        product.fetch(stage(step + STAGES - 1));
        copies_wait<STAGES - 1>();
        __syncthreads();
        if (has_rows)
            multiply_stage<DOWN>(sums, stage(step));
        __syncthreads();
    }
    product.store(sums);
}

} // namespace

extern "C" __global__ void __launch_bounds__(AKIN_BLOCK, 1)
    multiply_portable(const __grid_constant__ akin_product_args args) {
    extern __shared__ uint4 memory[];
    if (args.b_runs_down)
        multiply<true>(args, reinterpret_cast<char *>(memory));
    else
        multiply<false>(args, reinterpret_cast<char *>(memory));
}
