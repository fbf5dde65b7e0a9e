/* word2vec's binary form: a line of the rows and the dimension, and for each row a word, a space,
 * its values as f32, and perhaps a newline. */
#include "client/cli/read/format.h"

#include <stdlib.h>

enum { LONGEST_WORD = AKIN_MAX_ID_BYTES + 2 };

static akin_status word2vec_open(cli_reader *reader, akin_error *err) {
    cli_head line;
    char *end;
    AKIN_TRY(cli_source_peek(&reader->source, LONGEST_WORD, &line, err));
    line.length = strspn(line.bytes, "0123456789 \r");
    if (line.bytes[line.length] != '\n')
        return akin_fail(
            err, AKIN_INVALID,
            "%s does not start with its rows and their dimension, as word2vec's files do",
            reader->contents.name);
    cli_source_skip(&reader->source, line.length + 1);
    reader->contents.rows = akin_min(strtoull(line.bytes, &end, 10), SIZE_MAX / 2);
    reader->contents.labels = reader->options.no_ids ? NULL : &reader->labels;
    cli_describe(reader, "binary word2vec%s",
                 reader->options.no_ids ? "" : ", with the words as ids");
    return cli_set_dim(reader, strtoull(end, NULL, 10), err);
}

static akin_status read_row(cli_reader *reader, size_t row, void *out, akin_error *err) {
    const size_t bytes = cli_stored_row_bytes(reader);
    cli_head head;
    cli_label label = {.line = row + 1};
    AKIN_TRY(cli_source_peek(&reader->source, LONGEST_WORD + bytes, &head, err));
    const size_t start = *head.bytes == '\n', end = strcspn(head.bytes, " ");
    if (head.bytes[end] != ' ' || end + bytes >= head.length)
        return akin_fail(err, AKIN_INVALID, "it is cut short, or has no word where one should be");
    memcpy(out, head.bytes + end + 1, bytes);
    cli_source_skip(&reader->source, end + 1 + bytes);
    if (!reader->contents.labels)
        return AKIN_OK;
    AKIN_TRY(cli_label_set_bytes(&label, head.bytes + start, end - start, err));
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
    cli_head rest;
    AKIN_TRY(cli_source_peek(&reader->source, 2, &rest, err));
    if (reader->next_row + *rows < contents->rows || rest.length == (*rest.bytes == '\n'))
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID,
                     "%s goes on after the %zu rows that its first line promises", contents->name,
                     contents->rows);
}

const cli_format cli_word2vec = {"word2vec", word2vec_open, word2vec_read,
                                 CLI_VALUES(NATIVE, F32, 4)};
