#include "tests/support/tolerance.h"

#include "tests/support/random.h"
#include "tests/support/test.h"

#include <stdlib.h>

void expect_close(const float *got, const double *reference, size_t rows, size_t columns,
                  const char *what) {
    for (size_t row = 0; row < rows; row++) {
        double error = 0, length = 0;
        for (size_t i = row * columns; i < (row + 1) * columns; i++) {
            error += (got[i] - reference[i]) * (got[i] - reference[i]);
            length += reference[i] * reference[i];
        }
        if (!(sqrt(error) <= 1e-3 * sqrt(length) + 0x1p-149 * sqrt((double)columns)))
            ck_abort_msg("%s: row %zu is off by %g, in a length of %g", what, row, sqrt(error),
                         sqrt(length));
    }
}

float *gather_values(akin_stream *stream, size_t rows, size_t columns) {
    akin_error err;
    float *all = calloc(rows * columns + 1, sizeof *all);
    size_t at = 0;
    for (const akin_part *part; all;) {
        ASSERT_OK(akin_stream_next(stream, &part, &err));
        if (!part)
            break;
        size_t count = part->values.rows * part->values.dim;
        if (count == 0)
            continue;
        ck_assert(part->columns == columns && part->first * columns + part->first_column == at &&
                  at + count <= rows * columns);
        memcpy(all + at, part->values.data, count * sizeof *all);
        at += count;
    }
    ck_assert_uint_eq(at, rows * columns);
    akin_stream_free(stream);
    return all;
}

float *normal_values(size_t count, double scale, uint64_t seed) {
    test_random random = {seed};
    float *values = calloc(count + 1, sizeof *values);
    for (size_t i = 0; values && i < count; i++)
        values[i] = (float)(scale * random_normal(&random));
    return values;
}
