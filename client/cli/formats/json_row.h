/* One line of JSON Lines: {"id": ..., "vector": [...]} with any other keys, or a bare vector. */
#pragma once

#include "client/cli/formats/labels.h"
#include "client/cli/formats/lines.h"
#include "protocol/fields.h"

typedef struct {
    double *values; /* Takes the first `capacity` of them. */
    size_t capacity;
    size_t dim; /* How many there were. */
    const akin_field_list
        *fields; /* Optional: keys in place of "vector", whose values go side by side. */
} cli_json_vector;

/* Adds the current line to `labels`. It must have a vector if `vector` is given, and else none. */
akin_status cli_json_row(const cli_lines *lines, cli_json_vector *vector, cli_labels *labels,
                         akin_error *err);
