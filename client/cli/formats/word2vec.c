/* word2vec's binary form: a line of the rows and the dimension, and for each row a word, a space,
 * its values as f32, and perhaps a newline. */
#include "client/cli/formats/format.h"

#include <stdlib.h>
#include <string.h>

/* Reads up to `last`, which becomes the text's end. */
static akin_status read_text(cli_source *source, char last, char *out, size_t capacity,
                             akin_error *err) {
    for (size_t length = 0, got = 0;; length++) {
        AKIN_TRY(cli_source_read(source, out + length, 1, &got, err));
        if (got && out[length] == last) {
            out[length] = 0;
            return AKIN_OK;
        }
        if (!got || !out[length] || length + 1 == capacity)
            return akin_fail(err, AKIN_INVALID,
                             got ? "it has no word where one should be" : "it is cut short");
    }
}

static akin_status word2vec_open(cli_reader *reader, const cli_reader_options *options,
                                 akin_error *err) {
    char line[32], *end;
    if (read_text(&reader->source, '\n', line, sizeof line, err) != AKIN_OK ||
        line[strspn(line, "0123456789 \r")])
        return akin_fail(
            err, AKIN_INVALID,
            "%s does not start with its rows and their dimension, as word2vec's files do",
            reader->contents.name);
    reader->contents.rows = akin_min(strtoull(line, &end, 10), SIZE_MAX / 2);
    reader->contents.labels = options->no_ids ? NULL : &reader->labels;
    cli_describe(reader, "binary word2vec%s", options->no_ids ? "" : ", with the words as ids");
    return cli_set_dim(reader, strtoull(end, NULL, 10), err);
}

static akin_status read_row(cli_reader *reader, size_t row, void *out, akin_error *err) {
    char word[AKIN_MAX_ID_BYTES + 2];
    size_t got = 0;
    AKIN_TRY(read_text(&reader->source, ' ', word, sizeof word, err));
    AKIN_TRY(cli_source_read(&reader->source, out, cli_stored_row_bytes(reader), &got, err));
    if (got < cli_stored_row_bytes(reader))
        return akin_fail(err, AKIN_INVALID, "it is cut short");
    if (!reader->contents.labels)
        return AKIN_OK;
    cli_label label = {.line = row + 1};
    AKIN_TRY(cli_label_set_string(&label, word + (*word == '\n'), err));
    cli_labels_add(&reader->labels, &label);
    return AKIN_OK;
}

static akin_status word2vec_read(cli_reader *reader, void *out, size_t capacity, size_t *rows,
                                 akin_error *err) {
    const cli_contents *contents = &reader->contents;
    *rows = akin_min(capacity, contents->rows - reader->next_row);
    for (size_t i = 0, row = reader->next_row; i < *rows; i++, row++)
        if (read_row(reader, row, (char *)out + i * cli_stored_row_bytes(reader), err) != AKIN_OK)
            return akin_fail(err, err->status, "%s, row %zu of %zu: %s", contents->name, row,
                             contents->rows, err->message);
    if (reader->next_row + *rows < contents->rows)
        return AKIN_OK;
    char rest[2];
    size_t got = 0;
    AKIN_TRY(cli_source_read(&reader->source, rest, sizeof rest, &got, err));
    if (got == 0 || (got == 1 && *rest == '\n'))
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID,
                     "%s goes on after the %zu rows that its first line promises", contents->name,
                     contents->rows);
}

const cli_format cli_word2vec = {"word2vec", word2vec_open, word2vec_read,
                                 CLI_VALUES(NATIVE, F32, 4)};
