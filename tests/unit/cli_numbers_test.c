#include "client/cli/gaussian.h"
#include "client/cli/write/print.h"
#include "tests/support/test.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

TEST(a_score_takes_the_fewest_digits) {
    ck_assert_str_eq(cli_score(0).text, "0");
    ck_assert_str_eq(cli_score(-1).text, "-1");
    ck_assert_str_eq(cli_score(0.93f).text, "0.93");
    ck_assert_str_eq(cli_score(1.0f / 3).text, "0.33333334");
    ck_assert_str_eq(cli_score(16777216).text, "16777216");
    ck_assert_str_eq(cli_score(1e30f).text, "1e+30");
    ck_assert_str_eq(cli_score(FLT_TRUE_MIN).text, "1e-45");
    ck_assert_str_eq(cli_score(0x1p-96f).text, "1.2621775e-29");
}

TEST(a_score_reads_back_directly_and_through_a_double) {
    cli_random random = {1};
    for (int i = 0; i < 50000; i++) {
        uint32_t bits = (uint32_t)cli_random_bits(&random);
        float score;
        memcpy(&score, &bits, sizeof score);
        cli_number printed = cli_score(score);
        if (isfinite(score) &&
            (strtof(printed.text, NULL) != score || (float)strtod(printed.text, NULL) != score))
            ck_abort_msg("%a is printed as %s", score, printed.text);
    }
}

TEST(counts_are_grouped) {
    ck_assert_str_eq(cli_count(999).text, "999");
    ck_assert_str_eq(cli_count(1000).text, "1,000");
    ck_assert_str_eq(cli_count(SIZE_MAX).text, "18,446,744,073,709,551,615");
}

TEST(json_text_is_valid_and_inert) {
    char json[128] = "";
    FILE *stream = fmemopen(json, sizeof json, "w");
    cli_json_text(stream, "\"\\\n\x1B\x7F\xC2\x9B\xC3\xA9");
    cli_json_text(stream, "a\xFF");
    fclose(stream);
    ck_assert_str_eq(json, "\"\\\"\\\\\\n\\u001b\\u007f\\u009b\xC3\xA9\"\"a\\ufffd\"");
}

TEST(random_values_have_the_moments_of_a_gaussian) {
    enum { COUNT = 250003 };
    static float values[COUNT];
    cli_random_normal(&(cli_random){1}, values, COUNT);
    /* The tolerance is five standard errors; x, x^2 and x^4 have the variances 1, 2 and 96. */
    double moments[5] = {0};
    for (size_t i = 0; i < COUNT; i++)
        for (int power = 1; power <= 4; power++)
            moments[power] += pow(values[i], power) / COUNT;
    ck_assert_double_eq_tol(moments[1], 0, 5 * sqrt(1.0 / COUNT));
    ck_assert_double_eq_tol(moments[2], 1, 5 * sqrt(2.0 / COUNT));
    ck_assert_double_eq_tol(moments[4], 3, 5 * sqrt(96.0 / COUNT));
}

TEST(random_rows_have_unit_length) {
    enum { ROWS = 3, DIM = 37 };
    float values[ROWS * DIM];
    cli_random_rows(&(cli_random){1}, AKIN_F16, values, ROWS, DIM);
    for (size_t row = 0; row < ROWS; row++) {
        double squares = 0;
        for (size_t i = 0; i < DIM; i++)
            squares += pow(values[row * DIM + i], 2);
        ck_assert_double_eq_tol(squares, 1, DIM * FLT_EPSILON);
    }
}
