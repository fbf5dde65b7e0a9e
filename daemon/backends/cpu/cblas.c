/* Matrix products through CBLAS. A product is cut into tiles for the execution context's threads,
 * so it can be cancelled between two tiles. */
#include "daemon/backends/cpu/exec.h"
#include "protocol/common.h"

#include <stdlib.h>

enum { ROW_MAJOR = 101, AS_IT_IS = 111, TRANSPOSED = 112 };
enum { TILE_ROWS = 192, TILE_COLUMNS = 384, PRODUCTS_FOR_A_VALUE = 16 };

#define GEMM(T) int, int, int, int, int, int, T, const T *, int, const T *, int, T, T *, int
#define FUNCTIONS(X)                  \
    X(void, cblas_sgemm, GEMM(float)) \
    X(void, cblas_dgemm, GEMM(double))

static struct { FUNCTIONS(AKIN_VENDOR_FUNCTION) } blas;

akin_vendor akin_cblas = {
    "cblas",
    (const char *const[]){"libopenblas.so.0", "libblis.so.4", "libcblas.so.3", "libblas.so.3",
                          NULL},
    .symbols = (const char *const[]){FUNCTIONS(AKIN_VENDOR_SYMBOL) NULL},
    .functions = &blas,
};

/* Without this, OpenBLAS would start a thread for each processor when it is loaded. */
void akin_cblas_prepare(void) {
    setenv("OPENBLAS_NUM_THREADS", "1", true);
}

static void multiply_tiles(char *base, const void *untyped, size_t first, size_t end) {
    const akin_gemm_args *args = untyped;
    size_t across = akin_ceil_div(args->n, TILE_COLUMNS), down = akin_ceil_div(args->m, TILE_ROWS);
    int a_form = args->trans_a ? TRANSPOSED : AS_IT_IS,
        b_form = args->trans_b ? TRANSPOSED : AS_IT_IS;
    for (size_t tile = first, size = akin_type_size(args->type); tile < end; tile++) {
        size_t column = tile % across * TILE_COLUMNS, row = tile / across % down * TILE_ROWS;
        akin_gemm_args part = akin_gemm_part(args, size, tile / across / down, row, column);
        int m = (int)akin_min(TILE_ROWS, args->m - row), k = (int)args->k;
        int n = (int)akin_min(TILE_COLUMNS, args->n - column);
        void *a = base + part.a, *b = base + part.b, *c = base + part.c;
        if (args->type == AKIN_F64)
            blas.cblas_dgemm(ROW_MAJOR, a_form, b_form, m, n, k, args->alpha, a, (int)args->a_pitch,
                             b, (int)args->b_pitch, args->beta, c, (int)args->c_pitch);
        else
            blas.cblas_sgemm(ROW_MAJOR, a_form, b_form, m, n, k, (float)args->alpha, a,
                             (int)args->a_pitch, b, (int)args->b_pitch, (float)args->beta, c,
                             (int)args->c_pitch);
    }
}

akin_status akin_cblas_gemm(akin_exec *exec, const akin_gemm_args *args, akin_error *err) {
    size_t tiles = akin_ceil_div(args->m, TILE_ROWS) * akin_ceil_div(args->n, TILE_COLUMNS);
    size_t products = akin_min(args->m, TILE_ROWS) * akin_min(args->n, TILE_COLUMNS) * args->k;
    return akin_exec_parallel(exec, multiply_tiles, args, args->batch * tiles,
                              args->k + products / PRODUCTS_FOR_A_VALUE, err);
}
