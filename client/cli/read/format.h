/* What a file format implements. Only this folder includes it. A format finds the rows and hands
 * them over as they are stored; reader.c sees to byte order and types. */
#pragma once

#include "client/cli/read/contents.h"
#include "client/cli/read/element.h"
#include "client/cli/read/source.h"

struct cli_reader {
    const cli_format *format;
    cli_contents contents;
    cli_element element;
    cli_reader_options options;
    char extension[16]; /* The extension before any .gz. */
    size_t next_row;
    size_t data_start; /* Where a header that gives the number of rows ends. */
    void *state;       /* The format's own state: `state_size` bytes that start at zero. */
    cli_labels labels; /* Cleared before each read. A format that has any points `contents` here. */
    cli_source source;
};

struct cli_format {
    const char *name;
    /* Sets `contents.dim`; `contents.rows` if it can be known; and the `element` if that varies. */
    akin_status (*open)(cli_reader *reader, akin_error *err);
    /* Reads as cli_reader_read does, from `next_row` on, which the caller advances. */
    akin_status (*read)(cli_reader *reader, void *out, size_t capacity, size_t *rows,
                        akin_error *err);
    void (*close)(void *state); /* Frees what the state holds. It may be NULL. */
    size_t state_size;
    cli_element element;
    bool is_text;
    /* The file has named columns, keys or arrays, among which the options choose. */
    bool has_names;
};

// clang-format off
#define CLI_VALUES(kind, type, bytes) .element = {CLI_##kind, AKIN_##type, .size = (bytes)}
#define CLI_TEXT_FORMAT(state) .state_size = sizeof(state), CLI_VALUES(NATIVE, F64, 8), .is_text = true
// clang-format on

extern const cli_format cli_npy, cli_npz, cli_safetensors_format, cli_fvecs, cli_bvecs, cli_ivecs,
    cli_fbin, cli_u8bin, cli_i8bin, cli_f16bin, cli_ibin, cli_jsonl, cli_json, cli_json_map,
    cli_csv, cli_tsv, cli_glove, cli_word2vec, cli_raw;

akin_status cli_format_detect(cli_reader *reader, akin_error *err);
/* Returns the type that an extension such as f16 stands for, or AKIN_TYPE_DEFAULT. */
akin_type cli_raw_type_of(const char *extension);

/* Adds to `contents.reading`. */
__attribute__((format(printf, 2, 3))) void cli_describe(cli_reader *reader, const char *format,
                                                        ...);
/* Takes the dimension from the options, for a file that has no rows to show it or whose rows have
 * fields. */
akin_status cli_take_expected_dim(cli_reader *reader, akin_error *err);
akin_status cli_set_dim(cli_reader *reader, size_t dim, akin_error *err);

/* Begins an array that lies from here to the end of the file, and whose shape a header gives.
 * `sizes` has up to AKIN_MAX_RANK of its sizes. */
akin_status cli_counted_begin(cli_reader *reader, bool is_tensor, size_t rank, const size_t *sizes,
                              akin_error *err);
akin_status cli_counted_read(cli_reader *reader, void *out, size_t capacity, size_t *rows,
                             akin_error *err);

static inline size_t cli_stored_row_bytes(const cli_reader *reader) {
    return reader->contents.dim * reader->element.size;
}
