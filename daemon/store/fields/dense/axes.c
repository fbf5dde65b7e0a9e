/* LAPACK's matrices are in column order, so a list of vectors is a matrix with one in each column.
 */
#include "daemon/store/fields/dense/axes.h"

#include "daemon/util/log.h"
#include "kernels/tensor/vendor.h"

#include <stdlib.h>
#include <xxhash.h>

enum {
    ROWS_AT_ONCE = 128,
    REMEMBERED_ROWS = 4096,
    /* Axes from fewer distinct rows would suit only those. */
    LEAST_DISTINCT_ROWS_PER_COLUMN = 3,
    WORK_PER_COLUMN = 128, /* LAPACK asks for under 40, in floats and integers together. */
};

/* Each prefix is the narrowest that leaves out at most this share of the variance. */
static const double TAILS[AKIN_PREFIXES] = {0.16, 0.09, 0.05, 0.025, 0.01, 0.003};
/* Axes are used if the widest prefix leaves out at most this share for each time that it goes into
 * the full width. */
#define MOST_TAIL 0.02

typedef const int *in;
#define SYRK(T) const char *, const char *, in, in, const T *, const T *, in, const T *, T *, in
/* Fortran passes the length of each string after the other arguments. */
#define FUNCTIONS(X)                                                                           \
    X(void, ssyrk_, SYRK(float), size_t, size_t)                                               \
    X(void, dsyrk_, SYRK(double), size_t, size_t)                                              \
    X(void, sgemm_, const char *, const char *, in, in, in, const float *, const float *, in,  \
      const float *, in, const float *, float *, in, size_t, size_t)                           \
    X(void, ssyevr_, const char *, const char *, const char *, in, float *, in, const float *, \
      const float *, in, in, const float *, int *, float *, float *, in, int *, float *, in,   \
      int *, in, int *, size_t, size_t, size_t)

static struct { FUNCTIONS(AKIN_VENDOR_FUNCTION) } lapack;

static akin_vendor vendor = {
    "lapack",
    (const char *const[]){"libopenblas.so.0", "liblapack.so.3", NULL},
    .symbols = (const char *const[]){FUNCTIONS(AKIN_VENDOR_SYMBOL) NULL},
    .functions = &lapack,
};

static const float ZERO = 0, ONE = 1;

struct akin_fit {
    const akin_layout *layout;
    const float *centre;
    int dim;
    float *covariance; /* [dim][dim]. Once it has been solved, its room serves for other things. */
    float *vectors;    /* [dim][dim]: rows on their way in, and then the eigenvectors. */
    float *work;       /* [WORK_PER_COLUMN][dim] */
    size_t distinct_rows;
    uint64_t hashes[REMEMBERED_ROWS]; /* Of recent rows. */
};

static akin_status load_lapack(akin_error *err) {
    static atomic_flag has_warned = ATOMIC_FLAG_INIT;
    if (akin_vendor_load(&vendor))
        return AKIN_OK;
    if (!atomic_flag_test_and_set(&has_warned))
        akin_log(AKIN_LOG_WARNING,
                 "searches of large collections will be slower without OpenBLAS; install it (%s)",
                 vendor.detail);
    return akin_fail(err, AKIN_UNSUPPORTED, "there is no LAPACK: %s", vendor.detail);
}

static size_t most_axes(const akin_layout *layout) {
    return akin_min(layout->code_pitch - AKIN_CODE_STEP, AKIN_MOST_AXES);
}

static size_t floats_of_square(const akin_layout *layout) {
    return (size_t)layout->code_pitch * layout->code_pitch;
}

size_t akin_fit_bytes(const akin_layout *layout) {
    size_t pitch = layout->code_pitch;
    if (!akin_may_have_axes(layout))
        return 0;
    size_t floats = 2 * floats_of_square(layout) + WORK_PER_COLUMN * pitch;
    return floats * sizeof(float) +
           most_axes(layout) * (pitch + most_axes(layout)) * sizeof(double);
}

akin_status akin_fit_new(const akin_layout *layout, const float *centre, akin_fit **out,
                         akin_error *err) {
    AKIN_TRY(load_lapack(err));
    size_t square = floats_of_square(layout);
    size_t floats = 2 * square + (size_t)WORK_PER_COLUMN * layout->code_pitch;
    akin_fit *fit = calloc(1, sizeof *fit + floats * sizeof(float));
    if (!fit)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory to fit axes");
    float *room = (float *)(void *)(fit + 1);
    *fit = (akin_fit){layout, centre,        (int)layout->dim,
                      room,   room + square, .work = room + 2 * square};
    *out = fit;
    return AKIN_OK;
}

void akin_fit_free(akin_fit *fit) {
    free(fit);
}

/* Writes the direction from the centre to a row. With their lengths left in, a few far rows would
 * choose the axes for all. A row of zeros, which is also how a missing one is stored, stays so. */
static void take_direction(const akin_fit *fit, const void *stored, float *direction) {
    _Alignas(float) char row[AKIN_MOST_DIM_FOR_AXES * sizeof(float)];
    double values[AKIN_MOST_DIM_FOR_AXES], square = 0, length = 0;
    memcpy(row, stored, fit->layout->dim * akin_type_size(fit->layout->type));
    for (int i = 0; i < fit->dim; i++) {
        values[i] = akin_load(fit->layout->type, row, (size_t)i);
        square += values[i] * values[i];
    }
    double factor = akin_unit_factor(fit->layout->metric, square);
    for (int i = 0; i < fit->dim; i++) {
        values[i] = square > 0 ? values[i] * factor - fit->centre[i] : 0;
        length += values[i] * values[i];
    }
    factor = length > 0 ? 1 / sqrt(length) : 0;
    for (int i = 0; i < fit->dim; i++)
        direction[i] = (float)(values[i] * factor);
}

/* A row's copies are left out, since they would make all other rows seem to have short tails. */
static bool is_repeat(akin_fit *fit, const void *row) {
    uint64_t hash = XXH3_64bits(row, fit->layout->dim * akin_type_size(fit->layout->type));
    uint64_t *remembered = &fit->hashes[hash % REMEMBERED_ROWS];
    bool is_known = *remembered == hash;
    *remembered = hash;
    return is_known;
}

void akin_fit_add(akin_fit *fit, const void *rows, size_t pitch, size_t count) {
    for (size_t next = 0; next < count;) {
        int taken = 0;
        for (; next < count && taken < ROWS_AT_ONCE; next++) {
            const char *row = (const char *)rows + next * pitch;
            if (!is_repeat(fit, row))
                take_direction(fit, row, fit->vectors + (size_t)taken++ * fit->layout->dim);
        }
        fit->distinct_rows += (size_t)taken;
        lapack.ssyrk_("L", "N", &fit->dim, &taken, &ONE, fit->vectors, &fit->dim, &ONE,
                      fit->covariance, &fit->dim, 1, 1);
    }
}

/* Leaves the eigenvectors in fit->vectors, and their shares of the variance in `shares`, the
 * greatest first. Returns whether it could. */
static bool decompose(akin_fit *fit, float *shares) {
    size_t dim = fit->layout->dim;
    double trace = 0;
    for (size_t i = 0; i < dim; i++)
        trace += fit->covariance[i * dim + i];
    if (!(trace > 0))
        return false;
    /* LAPACK gives the least eigenvalue first, so it is given the negated matrix. */
    for (size_t i = 0; i < dim * dim; i++)
        fit->covariance[i] *= (float)(-1 / trace);
    int *support = (int *)(void *)fit->work, *integers = support + 2 * dim;
    int integer_count = 10 * fit->dim, float_count = (WORK_PER_COLUMN - 12) * fit->dim;
    int unused = 0, found, info;
    lapack.ssyevr_("V", "A", "L", &fit->dim, fit->covariance, &fit->dim, &ZERO, &ZERO, &unused,
                   &unused, &ZERO, &found, shares, fit->vectors, &fit->dim, support,
                   fit->work + 12 * dim, &float_count, integers, &integer_count, &info, 1, 1, 1);
    for (size_t i = 0; info == 0 && i < dim; i++)
        shares[i] = -shares[i];
    return info == 0;
}

/* A prefix that would reach into the far codes stops at the end of the near ones, if those leave
 * out little enough of the variance. */
static void choose_widths(const float *shares, size_t near, size_t most, akin_axes *out) {
    double tail = 1;
    size_t width = 0;
    for (size_t prefix = 0; prefix < AKIN_PREFIXES; prefix++) {
        while (width < most && (!width || tail > TAILS[prefix] || width % AKIN_CODE_STEP)) {
            tail -= shares[width++];
            if (width == near && tail <= AKIN_MOST_NEAR_TAIL)
                break;
        }
        out->widths[prefix] = (uint32_t)width;
        out->tails[prefix] = (float)fmax(tail, 0);
    }
}

/* A row's codes have one scale, which the first axes would set for all the others. So the axes of
 * the narrowest prefix are mixed by the Hartley transform, which is orthogonal and evens them out.
 */
static void mix(akin_fit *fit, int count) {
    size_t n = (size_t)count, values = n * fit->layout->dim;
    float *mixed = fit->covariance;
    for (size_t j = 0; j < n; j++) {
        for (size_t i = 0; i < n; i++) {
            double angle = 2 * M_PI * (double)(i * j % n) / (double)n;
            fit->work[i] = (float)((cos(angle) + sin(angle)) / sqrt((double)n));
        }
        lapack.sgemm_("N", "N", &fit->dim, &(int){1}, &count, &ONE, fit->vectors, &fit->dim,
                      fit->work, &count, &ZERO, mixed + j * fit->layout->dim, &fit->dim, 1, 1);
    }
    memcpy(fit->vectors, mixed, values * sizeof *mixed);
}

akin_status akin_fit_solve(akin_fit *fit, akin_axes *out, akin_error *err) {
    const akin_layout *layout = fit->layout;
    float shares[AKIN_MOST_DIM_FOR_AXES];
    size_t most = most_axes(layout);
    *out = (akin_axes){0};
    if (fit->distinct_rows < (size_t)LEAST_DISTINCT_ROWS_PER_COLUMN * layout->dim ||
        !decompose(fit, shares))
        return AKIN_OK;
    choose_widths(shares, akin_near_width(layout, true), most, out);
    if (out->tails[AKIN_PREFIXES - 1] > MOST_TAIL * layout->code_pitch / (double)most)
        return AKIN_OK;
    size_t count = out->widths[AKIN_PREFIXES - 1];
    mix(fit, (int)out->widths[0]);
    AKIN_TRY(akin_axes_pack(fit->vectors, count, layout, fit->covariance, err));
    out->matrix = fit->covariance;
    out->bytes = count * layout->code_pitch * sizeof *out->matrix;
    return AKIN_OK;
}

/* By Gershgorin's theorem, no eigenvalue of the vectors' Gram matrix is above its greatest sum of
 * magnitudes in a row. That bounds the square of how much they can stretch a vector. */
static akin_status measure_stretch(const float *vectors, size_t count, size_t dim, double *out,
                                   akin_error *err) {
    double *wide = malloc(count * (dim + count) * sizeof *wide), most = 0;
    if (!wide)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory to measure axes");
    double *gram = wide + count * dim;
    for (size_t i = 0; i < count * dim; i++)
        wide[i] = vectors[i];
    int n = (int)count, k = (int)dim;
    lapack.dsyrk_("L", "T", &n, &k, &(double){1}, wide, &k, &(double){0}, gram, &n, 1, 1);
    bool is_finite = true;
    for (size_t i = 0; i < count; i++) {
        double sum = 0;
        for (size_t j = 0; j < count; j++)
            sum += fabs(gram[akin_min(i, j) * count + akin_max(i, j)]);
        is_finite &= isfinite(sum) != 0;
        most = fmax(most, sum);
    }
    free(wide);
    *out = sqrt(most);
    return is_finite ? AKIN_OK : akin_fail(err, AKIN_INVALID, "the axes are not finite");
}

/* Rounding the matrix to float32 stretches it by at most 2^-24 * sqrt(AKIN_MOST_AXES), and the
 * float64 sums of its measure err by far less. */
akin_status akin_axes_pack(const float *vectors, size_t count, const akin_layout *layout,
                           float *matrix, akin_error *err) {
    double stretch = 0;
    AKIN_TRY(load_lapack(err));
    AKIN_TRY(measure_stretch(vectors, count, layout->dim, &stretch, err));
    double factor = stretch > 0 ? (1 - 0x1p-18) / stretch : 0;
    for (size_t axis = 0; axis < count; axis++) {
        size_t within = axis % AKIN_AXES_STRIP;
        float *strip = matrix + (axis - within) * layout->code_pitch;
        for (size_t i = 0; i < layout->code_pitch; i++)
            strip[i * AKIN_AXES_STRIP + within] =
                i < layout->dim ? (float)(vectors[axis * layout->dim + i] * factor) : 0;
    }
    return AKIN_OK;
}
