/* What a caller asks of a reader, and what the reader finds in the file. */
#pragma once

#include "client/cli/read/csv_column.h"
#include "client/cli/read/labels.h"
#include "protocol/fields.h"
#include "protocol/shape.h"

#define CLI_UNKNOWN_ROWS SIZE_MAX
#define CLI_FORMAT_NAMES                                                                          \
    "npy, npz, safetensors, fvecs, bvecs, ivecs, fbin, u8bin, i8bin, f16bin, ibin, jsonl, json, " \
    "json-map, csv, tsv, glove, word2vec or raw"

#define CLI_UNWANTED_VECTOR                                                                        \
    "it has \"vector\", a name that is reserved for a row's vector, but this file is for ids and " \
    "attributes alone; if that is an attribute, rename it. Else take the vectors out, or give "    \
    "the file to akin add as its FILE"

typedef struct cli_reader cli_reader;
typedef struct cli_format cli_format;

/* Returns NULL for an unknown name. */
const cli_format *cli_format_from_name(const char *name);

/* Every member may be left at zero. */
typedef struct {
    const cli_format *format; /* If NULL, the file's first bytes and its extension decide. */
    size_t dim;               /* The dimension of a raw array. Any other file must agree with it. */
    size_t default_dim;       /* The likely dimension, if `dim` is 0. Formats see either here. */
    akin_type raw_type;
    /* If there are fields, JSON has a key and CSV a column for each, and a row has their values
     * side by side. */
    const akin_field_list *fields;
    bool no_vectors; /* The file is JSON or CSV of ids and attributes alone, and `dim` is 0. */
    bool may_round;  /* Accept integers that f32 cannot hold exactly. */
    bool any_tensor; /* A .npy, or an archive's array, may have any shape and type that kernels
                        take. */

    /* The names of columns, keys or arrays. If they are NULL, the usual names decide. */
    const char *id_name, *vector_name;
    bool no_ids, string_ids;
    bool skips_labels;       /* The labels are not needed, so an archive's ids need not fit. */
    bool expects_string_ids; /* This matters only for text that leaves the kind of ids open. */
    bool has_header, has_no_header;
    cli_text_options text;
} cli_reader_options;

typedef struct {
    const char *name; /* For messages: the path, or "standard input". */
    akin_type type;   /* The type of the values that cli_reader_read delivers. */
    size_t dim;
    size_t rows;        /* Text and pipes may have CLI_UNKNOWN_ROWS. */
    cli_labels *labels; /* The labels of the last batch, or NULL if the format has none. */
    bool has_fields;    /* A row has the fields that the options list. */
    char reading[320];  /* What the file was taken to be. */
    bool is_guess;      /* Telling the format took more than a magic number or a name. */
    const cli_csv_column *columns; /* Only CSV has columns, whose types the reader has chosen. */
    size_t column_count;

    /* With `any_tensor`, a tensor is read as one row for each value, in the order of the file. Its
     * labels go with the first of several axes. */
    bool is_tensor, is_in_fortran_order;
    akin_shape shape;
} cli_contents;

/* Returns what follows the last dot of the file's own name, or "". */
const char *cli_path_extension(const char *path);
bool cli_is_json_lines_extension(const char *extension);
