/* One row of JSON: {"id": ..., "vector": [...]} with any other keys, or a bare vector. */
#pragma once

#include "client/cli/read/contents.h"
#include "client/cli/read/lines.h"

enum { CLI_JSON_KEY_BYTES = 128 };

/* The key of the vector may be a path, such as data.embedding. */
typedef struct {
    char id[CLI_JSON_KEY_BYTES], vector[CLI_JSON_KEY_BYTES];
    bool no_ids, string_ids;
    bool has_map_key; /* Each row starts with its key as an "id", which its own "id" replaces. */
    /* How usual the chosen names are. A later row with a more usual one is refused, since it would
     * have changed the choice. */
    size_t id_priority, vector_priority;
} cli_json_keys;

/* Finds a file's keys from its first row. Rows may have fields instead of a vector, or neither. */
akin_status cli_json_find_keys(cli_reader *reader, const cli_lines *lines,
                               const cli_reader_options *options, cli_json_keys *out,
                               akin_error *err);

typedef struct {
    double *values; /* Takes the first `capacity` values. */
    size_t capacity;
    size_t dim; /* How many values there were. */
    /* If set, the row has a key for each field in place of the vector's, and their values go side
     * by side. */
    const akin_field_list *fields;
} cli_json_vector;

/* Parses the current line, and adds it to `labels` if those are given. The row must have a vector
 * if `vector` is given, and else must have none. */
akin_status cli_json_row(const cli_lines *lines, const cli_json_keys *keys, cli_json_vector *vector,
                         cli_labels *labels, akin_error *err);
