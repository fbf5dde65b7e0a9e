/* Fuzzes the CLI's file readers. The input's first byte chooses the format, and the second the
 * options. The number of rows that are read at a time must not change the result. */
#include "client/cli/read/id_pairs.h"
#include "client/cli/read/reader.h"
#include "client/json/scan.h"
#include "protocol/text.h"
#include "tests/fuzz/fuzz.h"

#include <sys/mman.h>
#include <unistd.h>
#include <xxhash.h>

enum { MOST_ROWS = 3, FAILED = 1 };
enum { NO_IDS = 1, STRING_IDS = 2, HEADER = 4, NAMES = 8, FIELDS = 16, DIM = 32, SETTLED = 64 };

static const char *const formats[] = {"",      "csv",   "jsonl",       "json",     "glove",
                                      "npy",   "npz",   "safetensors", "word2vec", "fvecs",
                                      "ivecs", "u8bin", "raw"};
enum { META = AKIN_COUNT(formats), PAIRS, WHOLE, KINDS };

static uint64_t digest_of_text(const char *text, uint64_t digest) {
    EXPECT(!text || akin_text_is_utf8(text, strlen(text)));
    return text ? XXH64(text, strlen(text), digest) : digest;
}

static uint64_t digest_of_label(const cli_label *label, uint64_t digest) {
    EXPECT(label->kind != AKIN_IDS_STRING ||
           (*label->string && strlen(label->string) <= AKIN_MAX_ID_BYTES));
    EXPECT(!label->attributes ||
           akin_json_copy_map(label->attributes, NULL, NULL, NULL) == AKIN_OK);
    digest += (uint64_t)label->integer + label->line + label->fields;
    return digest_of_text(label->attributes, digest_of_text(label->string, digest));
}

static uint64_t read_rows(cli_reader *reader, size_t batch) {
    const cli_contents *file = cli_reader_contents(reader);
    const size_t row_bytes = file->dim * akin_type_size(file->type);
    EXPECT(!file->labels || file->labels->file);
    EXPECT(file->dim >= 1 && file->dim <= AKIN_MAX_DIM);
    char *values = malloc(batch * row_bytes);
    uint64_t digest = 0;
    size_t total = 0;
    akin_error err;
    akin_status status = AKIN_OK;
    for (size_t rows = 1; rows && status == AKIN_OK; total += rows) {
        memset(values, 0, batch * row_bytes);
        status = cli_reader_read(reader, values, batch, &rows, &err);
        EXPECT(status != AKIN_OK || !file->labels || file->labels->count == rows);
        for (size_t row = 0; status == AKIN_OK && row < rows; row++) {
            digest = XXH64(values + row * row_bytes, row_bytes, digest);
            digest = file->labels ? digest_of_label(&file->labels->rows[row], digest) : digest;
        }
    }
    free(values);
    EXPECT(status != AKIN_OK || file->rows == CLI_UNKNOWN_ROWS || file->rows == total);
    return status == AKIN_OK ? digest : FAILED;
}

static uint64_t read_vectors(const char *path, const cli_reader_options *options, size_t batch) {
    cli_reader *reader = NULL;
    akin_error err;
    uint64_t digest = cli_reader_open(path, options, &reader, &err) == AKIN_OK
                          ? read_rows(reader, batch)
                          : FAILED;
    cli_reader_close(reader);
    return digest;
}

static void read_meta(const char *path, const cli_reader_options *options) {
    cli_reader *meta = NULL;
    cli_labels *labels;
    akin_error err;
    const cli_reader_options own = {.no_vectors = true,
                                    .id_name = options->id_name,
                                    .no_ids = options->no_ids,
                                    .string_ids = options->string_ids,
                                    .text = options->text};
    if (cli_reader_open(path, &own, &meta, &err) != AKIN_OK)
        return;
    while (cli_meta_read(meta, MOST_ROWS, &labels, &err) == AKIN_OK && labels->count)
        for (size_t row = 0; row < labels->count; row++)
            digest_of_label(&labels->rows[row], 0);
    cli_reader_close(meta);
}

static void read_pairs(const char *path, const cli_reader_options *options) {
    static cli_source source;
    cli_id_pairs pairs = {
        {.source = &source}, options->has_header, .are_integers = !options->string_ids};
    const char *ids[2];
    akin_error err;
    bool got = cli_source_open_text(&source, path, &err) == AKIN_OK;
    while (got && cli_id_pairs_next(&pairs, ids, &got, &err) == AKIN_OK && got)
        EXPECT(*ids[0] && *ids[1]);
    cli_source_close(&source);
    cli_csv_record_free(&pairs.record);
}

static void read_whole(const char *path, cli_reader_options options) {
    cli_reader *reader = NULL;
    cli_whole whole = {0};
    akin_error err;
    options.any_tensor = true;
    options.fields = NULL;
    if (cli_reader_open(path, &options, &reader, &err) == AKIN_OK &&
        cli_whole_read(reader, true, &whole, &err) == AKIN_OK) {
        size_t bytes = akin_type_size(whole.array.type);
        for (size_t axis = 0; axis < whole.array.rank; axis++)
            bytes *= whole.array.shape[axis];
        XXH64(whole.array.data, bytes, 0); /* Reads every byte, so that ASan checks the size. */
        size_t rows = whole.array.rank > 1 ? whole.array.shape[0] : 1;
        EXPECT(!whole.labels.count || whole.labels.count == rows);
    }
    cli_reader_close(reader);
    cli_whole_free(&whole);
}

static cli_reader_options options_of(size_t kind, unsigned flags) {
    static const akin_field_list fields = {2, {{"a", .dim = 2}, {"b", .dim = 1}}};
    static const cli_text_options settled = {
        '\t', ',', CLI_QUOTING_BACKSLASH, CLI_DMY, .missing = "-,?", .skip_lines = "1"};
    const char *format = kind < META ? formats[kind] : "";
    format = flags & SETTLED && strcmp(format, "json") == 0 ? "json-map" : format;
    return (cli_reader_options){.format = cli_format_from_name(format),
                                .raw_type = strcmp(format, "raw") ? AKIN_TYPE_DEFAULT : AKIN_F16,
                                .default_dim = flags & DIM ? 2 : 0,
                                .fields = flags & FIELDS ? &fields : NULL,
                                .id_name = flags & NAMES && !(flags & NO_IDS) ? "a" : NULL,
                                .vector_name = flags & NAMES ? flags & DIM ? "2:3" : "b" : NULL,
                                .no_ids = flags & NO_IDS,
                                .string_ids = flags & STRING_IDS,
                                .has_header = flags & HEADER,
                                .text = flags & SETTLED ? settled : (cli_text_options){0}};
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 2)
        return 0;
    const size_t kind = data[0] % KINDS;
    const cli_reader_options options = options_of(kind, data[1]);
    char path[32];
    int fd = memfd_create("file", 0);
    EXPECT(write(fd, data + 2, size - 2) == (ssize_t)size - 2);
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    if (kind == META)
        read_meta(path, &options);
    else if (kind == PAIRS)
        read_pairs(path, &options);
    else if (kind == WHOLE)
        read_whole(path, options);
    else
        EXPECT(read_vectors(path, &options, 1) == read_vectors(path, &options, MOST_ROWS));
    close(fd);
    return 0;
}
