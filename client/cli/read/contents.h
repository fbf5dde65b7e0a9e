/* What a caller asks of a reader, and what the reader finds in the file. */
#pragma once

#include "client/cli/read/labels.h"
#include "client/cli/read/text_options.h"
#include "protocol/fields.h"
#include "protocol/shape.h"

#define CLI_UNKNOWN_ROWS SIZE_MAX
#define CLI_FORMAT_NAMES                                                                          \
    "npy, npz, safetensors, fvecs, bvecs, ivecs, fbin, u8bin, i8bin, f16bin, ibin, jsonl, json, " \
    "json-map, csv, tsv, glove, word2vec or raw"

#define CLI_UNWANTED_VECTOR                                                                     \
    "it has a vector, but this file is for ids and attributes alone; take the vectors out, or " \
    "give it to akin add as its FILE"

typedef struct cli_reader cli_reader;
typedef struct cli_format cli_format;

/* NULL for an unknown name. */
const cli_format *cli_format_from_name(const char *name);

/* Every member may be left at zero. */
typedef struct {
    const cli_format *format; /* Else the file's first bytes decide, and then its extension. */
    size_t dim;               /* A raw array's; any other file must agree. */
    size_t default_dim;       /* A raw array's, if `dim` is 0. */
    akin_type raw_type;
    /* If any, JSON has a key and CSV a column for each, and a row has them side by side. */
    const akin_field_list *fields;
    bool no_vectors; /* The file is JSON or CSV of ids and attributes alone, and `dim` is 0. */
    bool may_round;  /* Accept integers that f32 cannot hold exactly. */
    bool any_tensor; /* A .npy, or an archive's array, may have any shape and type that kernels
                        take. */

    /* Of a column, a key or an array. Else the usual names decide. */
    const char *id_name, *vector_name;
    bool no_ids, string_ids;
    bool skips_labels;       /* Nobody will look at them, so an archive's ids need not fit. */
    bool expects_string_ids; /* Only for text that does not say which kind it has. */
    bool has_header, has_no_header;
    cli_text_options text;
} cli_reader_options;

typedef struct {
    const char *name; /* For messages: the path, or "standard input". */
    akin_type type;   /* Of the values that cli_reader_read delivers. */
    size_t dim;
    size_t rows;        /* Text and pipes may have CLI_UNKNOWN_ROWS. */
    cli_labels *labels; /* Of the rows that were last read. NULL if the format has none. */
    bool has_fields;    /* A row has those of the options. */
    char reading[320];  /* What the file was taken to be. */
    bool is_guess;      /* That took more than its first bytes or its name. */

    /* With `any_tensor`, such an array has a row for each value, in the order of the file. Its
     * labels go with the first of several axes. */
    bool is_tensor, is_in_fortran_order;
    akin_shape shape;
} cli_contents;

/* What follows the last dot of the file's own name, or "". */
const char *cli_path_extension(const char *path);
bool cli_is_json_lines_extension(const char *extension);
