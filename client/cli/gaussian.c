/* Sixteen random bits pick one of the normal distribution's quantiles from a table, which is many
 * times as quick as the logarithm and cosine of Box and Muller. The tails end at 4.3 sigma. */
#include "client/cli/gaussian.h"

#include <math.h>

enum { QUANTILES = 1 << 16, LANES = 4 };

static float quantiles[QUANTILES];

/* Fills the table by Newton's method on the distribution function, with each root starting from the
 * one before. */
static void fill_quantiles(void) {
    double x = 0;
    for (size_t i = 0; i < QUANTILES / 2; i++) {
        double wanted = ((double)i + 0.5) / QUANTILES;
        for (double step = 1; fabs(step) > 1e-5; x += step)
            step = (wanted - erf(x * M_SQRT1_2) / 2) * sqrt(2 * M_PI) * exp(x * x / 2);
        quantiles[2 * i] = (float)x;
        quantiles[2 * i + 1] = (float)-x;
    }
}

/* SplitMix64, by Steele, Lea and Flood. */
uint64_t cli_random_bits(cli_random *random) {
    uint64_t bits = random->state += 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return bits ^ bits >> 31;
}

void cli_random_normal(cli_random *random, float *out, size_t count) {
    if (quantiles[0] == 0)
        fill_quantiles();
    size_t i = 0;
    for (; i + 4 <= count; i += 4) {
        uint64_t bits = cli_random_bits(random);
        out[i] = quantiles[(uint16_t)bits];
        out[i + 1] = quantiles[(uint16_t)(bits >> 16)];
        out[i + 2] = quantiles[(uint16_t)(bits >> 32)];
        out[i + 3] = quantiles[(uint16_t)(bits >> 48)];
    }
    for (; i < count; i++)
        out[i] = quantiles[(uint16_t)cli_random_bits(random)];
}

/* Sums in lanes, which the compiler turns into vector instructions. No quantile is 0, so no row has
 * length 0. */
static void normalise(float *row, size_t dim) {
    const size_t whole = dim - dim % LANES;
    float squares[LANES] = {0};
    for (size_t i = 0; i < whole; i += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            squares[lane] += row[i + lane] * row[i + lane];
    float sum = squares[0] + squares[1] + squares[2] + squares[3];
    for (size_t i = whole; i < dim; i++)
        sum += row[i] * row[i];

    const float scale = 1 / sqrtf(sum);
    for (size_t i = 0; i < whole; i += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            row[i + lane] *= scale;
    for (size_t i = whole; i < dim; i++)
        row[i] *= scale;
}

/* 4.3 sigma times 29 stays within a byte. */
static void spread_over_a_byte(float *row, size_t dim, int least) {
    for (size_t i = 0; i < dim; i++)
        row[i] = (float)((int)(29 * row[i] + 128.5f) + least);
}

void cli_random_rows(cli_random *random, akin_type stored, float *out, size_t rows, size_t dim) {
    for (float *row = out; row < out + rows * dim; row += dim) {
        cli_random_normal(random, row, dim);
        if (stored == AKIN_I8 || stored == AKIN_U8)
            spread_over_a_byte(row, dim, stored == AKIN_I8 ? INT8_MIN : 0);
        else
            normalise(row, dim);
    }
}
