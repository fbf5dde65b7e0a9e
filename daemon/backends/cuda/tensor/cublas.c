#include "daemon/backends/cuda/tensor/vendors.h"

enum { ALLOC_FAILED = 3, NOT_INITIALIZED = 1, SUM_IN_FULL_PRECISION = 16, ANY_ALGORITHM = -1 };
enum { COMPUTE_32F = 68, COMPUTE_64F = 70, COMPUTE_TF32 = 77 };
/* So many multiplications take as long as one value's trip through memory. */
enum { PRODUCTS_FOR_A_VALUE = 64, HALF_PRODUCTS_FOR_A_VALUE = 1024, LEAST_ROWS = 256 };

#define OPERAND const void *, int, int, long long
#define FUNCTIONS(X)                                                                           \
    X(int, cublasCreate_v2, void **)                                                           \
    X(int, cublasDestroy_v2, void *)                                                           \
    X(int, cublasSetMathMode, void *, int)                                                     \
    X(int, cublasSetStream_v2, void *, CUstream)                                               \
    X(int, cublasSetWorkspace_v2, void *, void *, size_t)                                      \
    X(const char *, cublasGetStatusString, int)                                                \
    X(int, cublasGemmStridedBatchedEx, void *, int, int, int, int, int, const void *, OPERAND, \
      OPERAND, const void *, void *, int, int, long long, int, int, int)

static struct { FUNCTIONS(AKIN_VENDOR_FUNCTION) } blas;

akin_vendor akin_cublas = {
    "cublas",
    (const char *const[]){"libcublas.so.13", "libcublas.so.12", NULL},
    .symbols = (const char *const[]){FUNCTIONS(AKIN_VENDOR_SYMBOL) NULL},
    .functions = &blas,
    .releases = (const int[]){13, 12},
};

static int get_ready(akin_cuda_exec *self) {
    void *handle = self->cublas;
    if (!handle)
        AKIN_VENDOR_TRY(blas.cublasCreate_v2(&handle));
    self->cublas = handle;
    AKIN_VENDOR_TRY(blas.cublasSetMathMode(handle, SUM_IN_FULL_PRECISION));
    AKIN_VENDOR_TRY(blas.cublasSetStream_v2(handle, self->stream)); /* This resets the workspace. */
    return blas.cublasSetWorkspace_v2(handle, self->base.work, self->base.work_bytes);
}

/* cuBLAS stores columns, and so sees every matrix transposed: it is asked for b' a'. */
static int multiply(akin_cuda_exec *self, const akin_gemm_args *args) {
    static const int types[] = {[AKIN_F32] = 0, [AKIN_F64] = 1, [AKIN_F16] = 2, [AKIN_BF16] = 14};
    int type = types[args->type], compute = args->type == AKIN_F64 ? COMPUTE_64F : COMPUTE_32F;
    akin_factor alpha = akin_factor_of(args->type, args->alpha);
    akin_factor beta = akin_factor_of(args->type, args->beta);
    char *base = self->base.base;
    AKIN_VENDOR_TRY(get_ready(self));
    self->base.kernels++;
    return blas.cublasGemmStridedBatchedEx(
        self->cublas, args->trans_b, args->trans_a, (int)args->n, (int)args->m, (int)args->k,
        &alpha, base + args->b, type, (int)args->b_pitch, (long long)args->b_stride, base + args->a,
        type, (int)args->a_pitch, (long long)args->a_stride, &beta, base + args->c, type,
        (int)args->c_pitch, (long long)args->c_stride, (int)args->batch,
        args->tf32 && args->type == AKIN_F32 ? COMPUTE_TF32 : compute, ANY_ALGORITHM);
}

static akin_status check_result(int result, akin_error *err) {
    if (result == ALLOC_FAILED || result == NOT_INITIALIZED)
        return akin_fail(err, AKIN_EXHAUSTED,
                         "cuBLAS cannot start: %s; it needs some of the card's memory beyond "
                         "memory.limit",
                         blas.cublasGetStatusString(result));
    return result
               ? akin_fail(err, AKIN_DEVICE, "cuBLAS fails: %s", blas.cublasGetStatusString(result))
               : AKIN_OK;
}

akin_status akin_cublas_gemm(akin_exec *exec, const akin_gemm_args *args, akin_error *err) {
    size_t size = akin_type_size(args->type);
    size_t speed = size == 2 ? HALF_PRODUCTS_FOR_A_VALUE : PRODUCTS_FOR_A_VALUE;
    size_t row_work = args->n * args->k / speed + args->n + args->k;
    size_t pieces = akin_max(args->m * row_work / exec->slice, 1);
    size_t rows = akin_round_up(akin_ceil_div(args->m, pieces), LEAST_ROWS);
    size_t matrices = akin_max(exec->slice / (args->m * row_work), 1);
    for (size_t matrix = 0; matrix < args->batch; matrix += matrices) {
        for (size_t row = 0; row < args->m; row += rows) {
            akin_gemm_args part = akin_gemm_part(args, size, matrix, row, 0);
            part.batch = akin_min(matrices, args->batch - matrix);
            part.m = akin_min(rows, args->m - row);
            AKIN_TRY(akin_exec_pace_serial(exec, part.batch * part.m * row_work,
                                           args->k / PRODUCTS_FOR_A_VALUE, err));
            AKIN_TRY(check_result(multiply(akin_cuda_exec_of(exec), &part), err));
        }
    }
    return AKIN_OK;
}

void akin_cublas_close(akin_cuda_exec *exec) {
    if (exec->cublas)
        blas.cublasDestroy_v2(exec->cublas);
}
