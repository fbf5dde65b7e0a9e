/* A whole file in memory: a .npy as the tensor that it holds, and any other format as a matrix. */
#pragma once

#include "client/cli/formats/reader.h"

/* The ids and attributes of all of a file's rows, as libakin takes them. */
typedef struct {
    const char *file;
    size_t count, capacity;
    bool has_ids, has_attributes, ids_may_repeat;
    const char *own_filter; /* "where", "only" or "exclude", if a row has such an attribute. */
    akin_ids ids;
    int64_t *integers;
    char **strings, **attributes;
} cli_all_labels;

/* Start it at zero, and free it after a failure too. */
typedef struct {
    akin_array array;
    cli_all_labels labels;
} cli_whole;

/* For a reader that was opened with `any_tensor`. The values come in C order. */
akin_status cli_whole_read(cli_reader *reader, bool with_labels, cli_whole *whole, akin_error *err);
/* For one that was opened with `no_vectors`. */
akin_status cli_whole_read_meta(cli_reader *meta, cli_whole *whole, akin_error *err);
void cli_whole_free(cli_whole *whole);
