/* Which values are taken, how they are rounded, and how the others are refused. */
#include "protocol/common.h"
#include "tests/support/oracle.h"
#include "tests/support/small.h"
#include "tests/support/test.h"

#include <math.h>
#include <stdlib.h>

static const struct {
    akin_type type;
    double value;
    const char *words;
} refused[] = {
    {AKIN_F32, NAN, "row 1, column 2 is NaN"},
    {AKIN_U8, NAN, "row 1, column 2 is NaN"},
    {AKIN_F32, -INFINITY, "row 1, column 2 is infinite"},
    {AKIN_F32, 1.0000001e15, "row 1, column 2 is 1.0000001e+15, but magnitudes may be at most"},
    {AKIN_BF16, -1e300, "at most 1e15"},
    {AKIN_F16, 65520, "f16 holds only -65504 to 65504"},
    {AKIN_F8, -464.001, "f8 holds only -448 to 448"},
    {AKIN_I8, 128, "i8 holds only -128 to 127"},
    {AKIN_I8, -129, "i8 holds only -128 to 127"},
    {AKIN_U8, -1, "u8 holds only 0 to 255"},
    {AKIN_U8, 256, "u8 holds only 0 to 255"},
    {AKIN_I8, 0.5, "row 1, column 2 is 0.5, but i8 holds only whole numbers"},
    {AKIN_F16, 0x1p-25, "row 1 is too small for f16"},
    {AKIN_F32, 1e-50, "row 1 is too small for f32"},
};

TEST(a_bad_row_is_named_and_nothing_is_stored, .on = ON_EVERY_BACKEND,
     .loops = AKIN_COUNT(refused)) {
    akin_error err;
    akin_value *info;
    akin_client *client = test_connect();
    const double values[] = {1, 0, 0, 0, 0, refused[_i].value, 2, NAN, 0};
    akin_matrix rows = {AKIN_F64, 3, 3, values};
    ASSERT_FAILS(small_try_add(client, "c", AKIN_DOT, refused[_i].type, rows, &err), AKIN_INVALID,
                 refused[_i].words);
    ASSERT_FAILS(akin_info(client, "c", &info, &err), AKIN_NOT_FOUND, "no collection");

    small_add(client, "c", AKIN_DOT, refused[_i].type, 1, 3, FLOATS(7, 0, 0));
    ASSERT_FAILS(akin_add(client, "c", &rows, NULL, NULL, &err), AKIN_INVALID, refused[_i].words);
    small_add(client, "c", AKIN_DOT, refused[_i].type, 1, 3, FLOATS(3, 0, 0));
    small_expect(client, "c", 3, FLOATS(1, 0, 0), 9, 2, IDS(0, 1), FLOATS(7, 3));
    akin_close(client);
}

TEST(a_bad_query_is_named_wherever_it_is, .on = ON_EVERY_BACKEND, .loops = 2) {
    enum { QUERIES = 3000 };
    static float values[QUERIES][2];
    akin_error err;
    akin_hits *hits;
    akin_client *client = test_connect();
    small_add(client, "c", AKIN_L2, AKIN_F32, (size_t)_i, 2, FLOATS(3, 4));
    akin_matrix queries = {AKIN_F32, QUERIES, 2, values};
    values[2999][1] = 2e15f;
    ASSERT_FAILS(akin_search(client, "c", &queries, NULL, &hits, &err), AKIN_INVALID,
                 "query 2999, column 1 is 2e+15");
    values[5][0] = values[5][1] = NAN;
    ASSERT_FAILS(akin_search(client, "c", &queries, NULL, &hits, &err), AKIN_INVALID,
                 "query 5, column 0 is NaN");
    small_expect(client, "c", 2, FLOATS(0, 0), 1, (size_t)_i, IDS(0), FLOATS(5));
    akin_close(client);
}

TEST(an_f64_query_is_rounded_to_f32, .on = ON_EVERY_BACKEND) {
    akin_client *client = test_connect();
    small_add(client, "c", AKIN_L2, AKIN_F32, 1, 1, FLOATS(0.1f));
    akin_hits *hits = small_search(client, "c", (akin_matrix){AKIN_F64, 1, 1, &(double){0.1}}, 1);
    small_expect_hits(hits, 0, 1, IDS(0), FLOATS(0));
    akin_hits_free(hits);
    akin_close(client);
}

static const struct {
    akin_type type;
    int bits, fraction_bits, bias;
    uint32_t last_finite, first_nan;
} small_floats[] = {
    {AKIN_F16, 16, 10, 15, 0x7BFF, 0x7C01},
    {AKIN_BF16, 16, 7, 127, 0x5863, 0x7F81}, /* The last below 1e15. */
    {AKIN_F8, 8, 3, 7, 0x7E, 0x7F},
};

static double decode(size_t format, uint32_t magnitude) {
    int fraction_bits = small_floats[format].fraction_bits;
    int exponent = (int)(magnitude >> fraction_bits);
    double fraction = ldexp(magnitude & ((1u << fraction_bits) - 1), -fraction_bits);
    return ldexp(exponent ? 1 + fraction : fraction,
                 (exponent ? exponent : 1) - small_floats[format].bias);
}

/* Every bit pattern is sent in its own type, as a row and as a query, and must have the value that
 * its format defines. */
TEST(every_small_float_is_read_rightly, .on = ON_EVERY_BACKEND, .loops = AKIN_COUNT(small_floats)) {
    akin_error err;
    akin_type type = small_floats[_i].type;
    size_t count = 2 * ((size_t)small_floats[_i].last_finite + 1), size = akin_type_size(type);
    char *patterns = calloc(count, size);
    oracle reference = {
        AKIN_DOT, 1, count, 1, calloc(count, sizeof(float)), calloc(1, sizeof(float))};
    reference.queries[0] = 1;
    for (size_t i = 0; i < count; i++) {
        uint32_t bits = (uint32_t)(i / 2 | i % 2 << (small_floats[_i].bits - 1));
        memcpy(patterns + i * size, &bits, size);
        reference.rows[i] = (float)(decode((size_t)_i, (uint32_t)i / 2) * (i % 2 ? -1 : 1));
    }
    akin_client *client = test_connect();
    akin_matrix all = {type, count, 1, patterns}, nan = {type, 1, 1, &small_floats[_i].first_nan};
    ASSERT_OK(small_try_add(client, "c", AKIN_DOT, type, all, &err));
    oracle_check_search(&reference, client, "c", count);
    ASSERT_FAILS(akin_add(client, "c", &nan, NULL, NULL, &err), AKIN_INVALID, "NaN");

    small_add(client, "one", AKIN_DOT, AKIN_F32, 1, 1, FLOATS(1));
    akin_hits *hits = small_search(client, "one", all, 1);
    for (size_t i = 0; i < count; i++)
        small_expect_hits(hits, i, 1, IDS(0), FLOATS(reference.rows[i] + 0.0f));
    akin_hits_free(hits);
    oracle_free(&reference);
    free(patterns);
    akin_close(client);
}

/* Checks each midpoint and one float64 step to either side, where rounding twice would go wrong. */
TEST(narrowing_rounds_once_to_even, .on = ON_EVERY_BACKEND, .loops = AKIN_COUNT(small_floats)) {
    akin_error err;
    akin_type type = small_floats[_i].type;
    size_t count = 3 * ((size_t)small_floats[_i].last_finite - 1);
    double *values = calloc(count, sizeof *values);
    oracle reference = {
        AKIN_DOT, 1, count, 1, calloc(count, sizeof(float)), calloc(1, sizeof(float))};
    reference.queries[0] = 1;
    for (size_t i = 0; i < count; i++) {
        uint32_t below = 1 + (uint32_t)i / 3;
        double low = decode((size_t)_i, below), high = decode((size_t)_i, below + 1);
        double middle = (low + high) / 2, even = below % 2 ? high : low;
        values[i] = nextafter(middle, i % 3 == 0 ? low : i % 3 == 1 ? middle : high);
        reference.rows[i] = (float)(i % 3 == 0 ? low : i % 3 == 1 ? even : high);
    }
    akin_client *client = test_connect();
    ASSERT_OK(small_try_add(client, "c", AKIN_DOT, type, (akin_matrix){AKIN_F64, count, 1, values},
                            &err));
    oracle_check_search(&reference, client, "c", count);
    oracle_free(&reference);
    free(values);
    akin_close(client);
}

TEST(bytes_are_signed_or_not_as_their_type_says, .on = ON_EVERY_BACKEND) {
    akin_error err;
    akin_client *client = test_connect();
    const uint8_t bytes[] = {0x80, 0xFF, 0x7F};
    ASSERT_OK(
        small_try_add(client, "i", AKIN_DOT, AKIN_I8, (akin_matrix){AKIN_I8, 3, 1, bytes}, &err));
    ASSERT_OK(
        small_try_add(client, "u", AKIN_DOT, AKIN_U8, (akin_matrix){AKIN_U8, 3, 1, bytes}, &err));
    small_expect(client, "i", 1, FLOATS(1), 3, 3, IDS(2, 1, 0), FLOATS(127, -1, -128));
    small_expect(client, "u", 1, FLOATS(1), 3, 3, IDS(1, 0, 2), FLOATS(255, 128, 127));
    akin_close(client);
}
