/* One row of JSON: {"id": ..., "vector": [...]} with any other keys, or a bare vector. */
#pragma once

#include "client/cli/read/contents.h"
#include "client/cli/read/lines.h"
#include "client/cli/read/names.h"

#define CLI_JSON_SPACE " \t\r\n\xEF\xBB\xBF" /* The bytes of a byte-order mark count too. */

/* The key of the vector may be a path, such as data.embedding. */
typedef struct {
    char id[CLI_NAME_BYTES], vector[CLI_NAME_BYTES];
    bool no_ids, string_ids;
    bool has_map_key;    /* Each row starts with its key as an "id", which its own "id" replaces. */
    bool may_be_a_table; /* All values of the first row are lists or objects. */
    /* How usual the chosen names are. A later row with a more usual one is refused, since it would
     * have changed the choice. */
    size_t id_priority, vector_priority;
} cli_json_keys;

/* Finds a file's keys from its first row. Rows may have fields instead of a vector, or neither. */
akin_status cli_json_find_keys(cli_reader *reader, const cli_lines *lines, cli_json_keys *out,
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

/* Returns whether the value is such as MongoDB's {"$numberDouble": "1.0"}. */
bool cli_is_mongo_number(akin_json value);
/* Copies an object, with ISO 8601 text for each {"$date": ...} within it. The caller frees *out. */
akin_status cli_copy_with_iso_dates(const char *object, char **out, akin_error *err);
