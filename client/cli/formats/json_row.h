/* One row of JSON: {"id": ..., "vector": [...]} with any other keys, or a bare vector. */
#pragma once

#include "client/cli/formats/lines.h"
#include "client/cli/formats/reader.h"

typedef struct {
    char id[128], vector[128];
    bool no_ids, string_ids;
    bool drops_id, drops_vector; /* Those keys are there, but the options name others. */
} cli_json_keys;

/* Finds a file's keys from its first row. Rows may have fields instead of a vector, or neither. */
akin_status cli_json_find_keys(const cli_lines *lines, const cli_reader_options *options,
                               bool with_vector, cli_json_keys *out, akin_error *err);

typedef struct {
    double *values; /* Takes the first `capacity` of them. */
    size_t capacity;
    size_t dim; /* How many there were. */
    /* Optional: keys in place of the vector's, whose values go side by side. */
    const akin_field_list *fields;
} cli_json_vector;

/* Adds the current line to `labels`. It must have a vector if `vector` is given, and else none. */
akin_status cli_json_row(const cli_lines *lines, const cli_json_keys *keys, cli_json_vector *vector,
                         cli_labels *labels, akin_error *err);
