// y = weight * x / sqrt(mean(x^2) + eps) along the last axis, as torch.nn.RMSNorm. A block takes a
// row, and may have any multiple of 32 threads.
//
// nvcc builds it for any length of row. akind builds it for one: it then defines AKIN_T and
// AKIN_COLS, so that the compiler knows how long the loops are.

template <class T> __device__ void scale_row(T *out, const T *x, const T *weight, int cols, T eps) {
    __shared__ T of_warp[32];
    x += (long long)blockIdx.x * cols;
    out += (long long)blockIdx.x * cols;

    T sum = 0;
    for (unsigned i = threadIdx.x; i < cols; i += blockDim.x)
        sum += x[i] * x[i];
    for (int distance = 16; distance; distance /= 2)
        sum += __shfl_xor_sync(~0u, sum, distance);
    if (threadIdx.x % 32 == 0)
        of_warp[threadIdx.x / 32] = sum;
    __syncthreads();
    sum = 0;
    for (unsigned warp = 0; warp < blockDim.x / 32; warp++)
        sum += of_warp[warp];

    T factor = 1 / sqrt(sum / (T)cols + eps);
    for (unsigned i = threadIdx.x; i < cols; i += blockDim.x)
        out[i] = weight[i] * x[i] * factor;
}

#ifdef AKIN_T

extern "C" __global__ void rms_norm_fitted(AKIN_T *out, const AKIN_T *x, const AKIN_T *weight,
                                           AKIN_T eps) {
    scale_row(out, x, weight, AKIN_COLS, eps);
}

#else

extern "C" __global__ void rms_norm_f32(float *out, const float *x, const float *weight, int cols,
                                        float eps) {
    scale_row(out, x, weight, cols, eps);
}

extern "C" __global__ void rms_norm_f64(double *out, const double *x, const double *weight,
                                        int cols, double eps) {
    scale_row(out, x, weight, cols, eps);
}

#endif
