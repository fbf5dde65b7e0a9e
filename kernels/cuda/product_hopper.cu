/* The product on Hopper (sm_90a): each of two warpgroups multiplies 64 rows, straight from shared
 * memory. While one stage is multiplied, the last may be finishing and two more are on their way.
 */
#include "kernels/cuda/hopper.cuh"
#include "kernels/cuda/product.cuh"

namespace {

constexpr uint32_t STAGES = AKIN_HOPPER_PRODUCT_STAGES, AHEAD = STAGES - 2;

template <bool DOWN>
__device__ __forceinline__ void multiply(const akin_product_args &args, char *stages) {
    Product<DOWN> product(args);
    auto stage = [=](uint32_t step) {
        return stages + size_t{step % STAGES} * AKIN_PRODUCT_STAGE_BYTES;
    };
    for (uint32_t step = 0; step < AHEAD; step++)
        product.fetch(stage(step));

    Sums sums = {};
    uint32_t own_rows = threadIdx.x / 128 * 64 * LINE_BYTES;
    for (uint32_t step = 0, steps = product.steps(); step < steps; step++) {
        copies_wait<AHEAD - 1>();
        show_to_products();
        __syncthreads();
        uint32_t a = shared_address(stage(step)) + own_rows, b = shared_address(stage(step)) + B_AT;
        products_begin();
#pragma unroll
        for (uint32_t k = 0; k < AKIN_PRODUCT_DEPTH; k += SLICE_DEPTH)
            multiply_64x256x16<DOWN>(sums, wide_descriptor(a + 2 * k, 0),
                                     DOWN ? wide_descriptor(b + k * LINE_BYTES, BAND_BYTES)
                                          : wide_descriptor(b + 2 * k, 0));
        products_commit();
        product.fetch(stage(step + AHEAD));
        products_wait<1>();
    }
    products_wait<0>();
    products_claim(sums);
    product.store(sums);
}

} // namespace

extern "C" __global__ void __launch_bounds__(AKIN_BLOCK, 1)
    multiply_hopper(const __grid_constant__ akin_product_args args) {
    extern __shared__ char memory[];
    char *stages = memory + (-shared_address(memory) & (AKIN_HOPPER_ALIGNMENT - 1));
    if (args.b_runs_down)
        multiply<true>(args, stages);
    else
        multiply<false>(args, stages);
}
