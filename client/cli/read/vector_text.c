#include "client/cli/read/vector_text.h"

#include "protocol/common.h"

#include <stdlib.h>
#include <string.h>

#define SPACE " \t\r\n"

akin_status cli_parse_vector(const char *text, double *values, size_t *dim, akin_error *err) {
    const bool commas = strchr(text, ',');
    const char *at = text + strspn(text, SPACE);
    const char *closing = *at == '[' ? "]" : "";
    at += strlen(closing);
    for (size_t column = 0; column < AKIN_MAX_DIM; column++) {
        char *end;
        double value = strtod(at, &end);
        const char *next = end + strspn(end, SPACE);
        bool last = *next == *closing && (!*next || !next[1 + strspn(next + 1, SPACE)]);
        if (end == at || !(last || (commas ? *next == ',' : next > end)))
            return akin_fail(err, AKIN_INVALID,
                             "--vector takes numbers between commas, as in 0.5,-1,2e-3, but "
                             "column %zu is \"%.*s\"",
                             column, (int)akin_min(strcspn(at, ","), 40), at);
        if (values)
            values[column] = value;
        *dim = column + 1;
        if (last)
            return AKIN_OK;
        at = next + commas;
    }
    return akin_fail(err, AKIN_INVALID, "--vector takes at most %d numbers", AKIN_MAX_DIM);
}
