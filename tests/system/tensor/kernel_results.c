#include "tests/system/tensor/kernel_results.h"

#include "tests/support/random.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { MOST_STORED = 64 };
enum { NO_LEEWAY, ANY_BUT_FINITE, ANY_VALUE };
/* One number may be off by this many tolerances, relative to its own magnitude plus the typical
 * one. */
static const double LOOSENESS = 4;

typedef struct {
    double *of;
    size_t count;
} number_list;

typedef struct {
    double of[MOST_STORED];
    size_t count;
} stored_list;

typedef struct {
    double tolerance, typical, norm;
    uint64_t digest;
    stored_list samples, sums;
} stored_result;

static double widen_small_float(unsigned bits, int exponent_bits, int fraction_bits,
                                bool has_infinity) {
    unsigned top = (1u << exponent_bits) - 1, unit = 1u << fraction_bits;
    unsigned exponent = bits >> fraction_bits & top, fraction = bits & (unit - 1);
    int scale = (exponent ? (int)exponent : 1) - (int)(top / 2) - fraction_bits;
    double magnitude = ldexp(exponent ? unit + fraction : fraction, scale);
    if (exponent == top && (has_infinity || fraction == unit - 1))
        magnitude = fraction ? NAN : INFINITY;
    return bits >> (exponent_bits + fraction_bits) ? -magnitude : magnitude;
}

static double number_at(akin_type type, const uint8_t *bytes, size_t index) {
    float single;
    double wide;
    uint16_t half;
    int64_t integer;
    switch (type) {
    case AKIN_F32:
    case AKIN_C64:
        memcpy(&single, bytes + index * sizeof single, sizeof single);
        return single;
    case AKIN_F64:
    case AKIN_C128:
        memcpy(&wide, bytes + index * sizeof wide, sizeof wide);
        return wide;
    case AKIN_F16:
    case AKIN_BF16:
        memcpy(&half, bytes + index * sizeof half, sizeof half);
        return type == AKIN_F16 ? widen_small_float(half, 5, 10, true)
                                : widen_small_float(half, 8, 7, true);
    case AKIN_F8:
        return widen_small_float(bytes[index], 4, 3, false);
    case AKIN_I64:
        memcpy(&integer, bytes + index * sizeof integer, sizeof integer);
        return (double)integer;
    case AKIN_I8:
        return (int8_t)bytes[index];
    default:
        return bytes[index];
    }
}

static akin_status read_list(const msgpack_object *expected, const char *key, stored_list *out,
                             akin_error *err) {
    akin_tensor tensor = {0};
    if (akin_find(expected, key))
        AKIN_TRY(akin_get_tensor(expected, key, &tensor, err));
    if (tensor.dim > MOST_STORED)
        return akin_fail(err, AKIN_INVALID, "the case has too many %s", key);
    for (out->count = 0; out->count < tensor.dim; out->count++)
        out->of[out->count] = number_at(tensor.type, tensor.data, out->count);
    return AKIN_OK;
}

static akin_status read_stored(const msgpack_object *expected, stored_result *out,
                               akin_error *err) {
    AKIN_TRY(akin_get_number(expected, "tolerance", 0, 1, &out->tolerance, err));
    AKIN_TRY(akin_get_number(expected, "typical", 0, DBL_MAX, &out->typical, err));
    AKIN_TRY(akin_get_number(expected, "norm", 0, DBL_MAX, &out->norm, err));
    AKIN_TRY(akin_get_uint(expected, "digest", 0, UINT32_MAX, &out->digest, err));
    AKIN_TRY(read_list(expected, "samples", &out->samples, err));
    return read_list(expected, "sums", &out->sums, err);
}

static akin_status check_form(const kernel_result *result, const msgpack_object *expected,
                              akin_error *err) {
    akin_type type;
    akin_shape shape;
    AKIN_TRY(akin_read_form(expected, "result", &type, &shape, err));
    if (type == result->type && akin_shapes_agree(&shape, &result->shape))
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID, "the result is %s%s, not %s%s",
                     akin_type_name(result->type), akin_describe_shape(&result->shape).text,
                     akin_type_name(type), akin_describe_shape(&shape).text);
}

/* Checks the values that have leeway, and sets them to 0. */
static akin_status grant_leeway(number_list numbers, msgpack_object_bin leeway, akin_error *err) {
    size_t parts = numbers.count / leeway.size;
    for (size_t i = 0; i < leeway.size; i++) {
        double *value = numbers.of + i * parts;
        if (leeway.ptr[i] == ANY_BUT_FINITE && isfinite(value[0]) && isfinite(value[parts - 1]))
            return akin_fail(err, AKIN_INVALID, "value %zu is finite, and should not be", i);
        if (leeway.ptr[i] != NO_LEEWAY)
            value[0] = value[parts - 1] = 0;
    }
    return AKIN_OK;
}

static bool is_near(double got, double want, const stored_result *stored) {
    if (isnan(want))
        return isnan(got);
    if (isinf(want) || stored->tolerance == 0)
        return got == want && (stored->tolerance > 0 || !signbit(got) == !signbit(want));
    return fabs(got - want) <= LOOSENESS * stored->tolerance * (fabs(want) + stored->typical);
}

static akin_status check_samples(number_list numbers, const stored_result *stored,
                                 akin_error *err) {
    size_t count = stored->samples.count;
    double error = 0, norm = 0;
    for (size_t i = 0; i < count && numbers.count; i++) {
        size_t place = i ? i * (numbers.count - 1) / (count - 1) : 0;
        double got = numbers.of[place], want = stored->samples.of[i];
        if (!is_near(got, want, stored))
            return akin_fail(err, AKIN_INVALID, "number %zu is %.17g, not %.17g", place, got, want);
        if (isfinite(want)) {
            error = hypot(error, got - want);
            norm = hypot(norm, want);
        }
    }
    if (count == numbers.count && error > stored->tolerance * norm)
        return akin_fail(err, AKIN_INVALID, "the error in norm is %.3g, over %g", error / norm,
                         stored->tolerance);
    return AKIN_OK;
}

/* With random signs, the errors of the sums have about the norm that those of the numbers have.
 * Each sum gets its share of what that may be, and what one number may be off by. */
static akin_status check_sums(number_list numbers, const stored_result *stored, akin_error *err) {
    size_t count = stored->sums.count;
    double sums[MOST_STORED] = {0};
    test_random signs = {0};
    for (size_t first = 0; first < numbers.count; first += count) {
        for (size_t i = 0; i < count && first + i < numbers.count; i++) {
            double sign = 1 - 2 * (double)(random_bits(&signs) >> 63);
            sums[i] += isfinite(numbers.of[first + i]) ? sign * numbers.of[first + i] : 0;
        }
    }
    double share = stored->norm / sqrt((double)count);
    double bound = stored->tolerance * (share + LOOSENESS * stored->typical);
    for (size_t i = 0; i < count; i++)
        if (!(fabs(sums[i] - stored->sums.of[i]) <= bound))
            return akin_fail(err, AKIN_INVALID,
                             "numbers %zu, %zu, ... are together off by %.3g, over %.3g", i,
                             i + count, fabs(sums[i] - stored->sums.of[i]), bound);
    return AKIN_OK;
}

/* Overwrites the numbers. */
static akin_status check_digest(const kernel_result *result, number_list numbers,
                                const stored_result *stored, akin_error *err) {
    bool is_exact = stored->tolerance == 0;
    size_t not_finite = 0;
    for (size_t i = 0; i < numbers.count; i++) {
        not_finite += !isfinite(numbers.of[i]);
        if (isnan(numbers.of[i]))
            numbers.of[i] = NAN;
        else if (!is_exact && isfinite(numbers.of[i]))
            numbers.of[i] = 0;
    }
    const uint8_t *words = result->type == AKIN_I64 ? result->bytes : (uint8_t *)numbers.of;
    if (crc32_z(0, words, numbers.count * sizeof(double)) == stored->digest)
        return AKIN_OK;
    if (is_exact)
        return akin_fail(err, AKIN_INVALID, "a number between the samples is wrong");
    return akin_fail(err, AKIN_INVALID, "NaN or infinity is out of place; %zu are not finite",
                     not_finite);
}

static akin_status check_numbers(const kernel_result *result, number_list numbers,
                                 const msgpack_object *expected, akin_error *err) {
    stored_result stored = {0};
    const msgpack_object *leeway = akin_find(expected, "leeway");
    AKIN_TRY(read_stored(expected, &stored, err));
    if (leeway)
        AKIN_TRY(grant_leeway(numbers, leeway->via.bin, err));
    AKIN_TRY(check_samples(numbers, &stored, err));
    if (stored.sums.count)
        AKIN_TRY(check_sums(numbers, &stored, err));
    return check_digest(result, numbers, &stored, err);
}

akin_status kernel_result_check(const kernel_result *result, const msgpack_object *expected,
                                akin_error *err) {
    AKIN_TRY(check_form(result, expected, err));
    size_t count = akin_shape_values(&result->shape) * (akin_type_is_complex(result->type) ? 2 : 1);
    number_list numbers = {calloc(count + 1, sizeof(double)), count};
    if (!numbers.of)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for %zu numbers", count);
    for (size_t i = 0; i < count; i++)
        numbers.of[i] = number_at(result->type, result->bytes, i);
    akin_status status = check_numbers(result, numbers, expected, err);
    free(numbers.of);
    return status;
}
