#include "client/cli/input.h"

#include "client/cli/command.h"
#include "client/cli/fields.h"
#include "protocol/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <unistd.h>

/* A batch is large enough that a request's fixed cost vanishes, and quick to pin. */
#define STREAMING_BYTES (16 * AKIN_MIB)

akin_status cli_batch_new(akin_client *client, size_t bytes, cli_batch *out, akin_error *err) {
    const bool is_shared = akin_buffer_new(client, bytes, &out->shared, NULL) == AKIN_OK;
    out->data = is_shared ? akin_buffer_data(out->shared) : malloc(bytes);
    return out->data ? AKIN_OK
                     : akin_fail(err, AKIN_EXHAUSTED, "no memory for %s of vectors",
                                 akin_text_bytes(bytes).text);
}

size_t cli_streaming_rows(size_t row_bytes) {
    return STREAMING_BYTES / akin_max(row_bytes, 1);
}

void cli_batch_free(cli_batch *batch) {
    if (batch->shared)
        akin_buffer_free(batch->shared);
    else
        free(batch->data);
}

bool cli_operands_name_fields(char *const *operands, size_t count) {
    return count > 1 ||
           (operands[0][strcspn(operands[0], "=/")] == '=' && access(operands[0], F_OK) != 0);
}

static akin_status open_file(cli_input *self, const char *path, cli_reader_options options,
                             akin_error *err) {
    for (size_t i = 0; strcmp(path, "-") == 0 && i < self->files; i++)
        if (strcmp(cli_reader_contents(self->readers[i])->name, "standard input") == 0)
            return akin_fail(err, AKIN_INVALID, "only one of the files can be standard input");
    options.expects_string_ids = self->has_string_ids;
    AKIN_TRY(cli_reader_open(path, &options, &self->readers[self->files], err));
    cli_report_format(cli_reader_contents(self->readers[self->files]), self->announces);
    self->count = ++self->files;
    self->contents = cli_reader_contents(self->readers[0]);
    return AKIN_OK;
}

static akin_status check_dim(const cli_input *self, size_t file, size_t field, akin_error *err) {
    const cli_contents *contents = cli_reader_contents(self->readers[file]);
    const akin_field *own = &self->fields.of[field];
    if (contents->dim == own->dim)
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID,
                     "%s has dimension %zu, but the field \"%s\" has dimension %u", contents->name,
                     contents->dim, own->name, own->dim);
}

/* Opens JSON or CSV that has all the fields, or an array for the only field. */
static akin_status open_whole_rows(cli_input *self, const cli_args *args, const char *path,
                                   akin_error *err) {
    cli_reader_options options = cli_reader_options_of(args, self->fields.of[0].dim);
    size_t field;
    options.fields = &self->fields;
    AKIN_TRY(open_file(self, path, options, err));
    self->count = self->fields.count;
    for (size_t i = 0; i < self->count; i++)
        self->named[i].name = self->fields.of[i].name;
    if (self->contents->has_fields)
        return (self->present = malloc((size_t)CLI_LABEL_ROWS * AKIN_MAX_FIELDS))
                   ? AKIN_OK
                   : akin_fail(err, AKIN_EXHAUSTED, "no memory for fields");
    if (self->count > 1)
        AKIN_TRY(
            cli_split_field(&self->fields, strchr(path, '=') ? "FILE" : path, &field, &path, err));
    return check_dim(self, 0, 0, err);
}

akin_status cli_input_open(cli_input *input, const cli_args *args, char *const *operands,
                           size_t count, size_t dim, akin_error *err) {
    const akin_field_list *fields = &input->fields;
    bool is_named =
        operands[0][strcspn(operands[0], "=")] &&
        akin_fields_find(fields, operands[0], strcspn(operands[0], "=")) < fields->count;
    if (fields->count && !is_named && !cli_operands_name_fields(operands, count))
        return open_whole_rows(input, args, operands[0], err);
    for (size_t i = 0, field = 0; i < count; i++) {
        const char *path = operands[i];
        if (fields->count)
            AKIN_TRY(cli_split_field(fields, operands[i], &field, &path, err));
        AKIN_TRY(open_file(input, path,
                           cli_reader_options_of(args, fields->count ? fields->of[field].dim : dim),
                           err));
        input->named[i].name = fields->of[field].name;
        if (fields->count)
            AKIN_TRY(check_dim(input, i, field, err));
    }
    return AKIN_OK;
}

akin_status cli_input_open_new_fields(cli_input *input, const cli_args *args, char *const *operands,
                                      size_t count, akin_error *err) {
    for (size_t i = 0; i < count; i++) {
        size_t length = strcspn(operands[i], "=");
        char name[2 * AKIN_FIELD_NAME_BYTES];
        snprintf(name, sizeof name, "%.*s", (int)length, operands[i]);
        AKIN_TRY(open_file(input, operands[i] + length + 1, cli_reader_options_of(args, 0), err));
        const cli_contents *file = cli_reader_contents(input->readers[i]);
        akin_type type = args->type || file->type == AKIN_F64 ? args->type : file->type;
        AKIN_TRY(akin_fields_add(&input->fields, name, file->dim, AKIN_METRIC_DEFAULT, type, err));
        input->named[i].name = input->fields.of[i].name;
    }
    return AKIN_OK;
}

akin_status cli_input_make_room(cli_input *input, akin_client *client, size_t max_rows,
                                akin_error *err) {
    size_t row_bytes = 0;
    for (size_t i = 0; i < input->files; i++) {
        const cli_contents *file = cli_reader_contents(input->readers[i]);
        row_bytes += file->dim * akin_type_size(file->type);
    }
    input->capacity =
        akin_min(akin_min(max_rows, input->contents->rows), cli_streaming_rows(row_bytes));
    if (input->contents->labels)
        input->capacity = akin_min(input->capacity, CLI_LABEL_ROWS);
    input->capacity = akin_max(input->capacity, 1);
    for (size_t i = 0; i < input->files; i++) {
        const cli_contents *file = cli_reader_contents(input->readers[i]);
        const size_t bytes = input->capacity * file->dim * akin_type_size(file->type);
        AKIN_TRY(cli_batch_new(client, bytes, &input->batches[i], err));
        input->matrices[i] = (akin_matrix){file->type, 0, file->dim, input->batches[i].data};
    }
    input->by_field = input->present ? calloc(input->capacity, row_bytes + 1) : NULL;
    return input->present && !input->by_field
               ? akin_fail(err, AKIN_EXHAUSTED, "no memory for fields")
               : AKIN_OK;
}

static void split_by_field(cli_input *self) {
    const double *from = self->batches[0].data;
    double *to = self->by_field;
    for (size_t field = 0; field < self->count; field++) {
        size_t dim = self->fields.of[field].dim;
        uint8_t *present = self->present + field * self->rows;
        self->matrices[field] = (akin_matrix){AKIN_F64, self->rows, dim, to};
        self->named[field].present = present;
        for (size_t row = 0; row < self->rows; row++, to += dim)
            if ((present[row] = self->contents->labels->rows[row].fields >> field & 1))
                memcpy(to, from + row * self->contents->dim, dim * sizeof *to);
        from += dim;
    }
}

/* Only the first file's ids and attributes are used, so another's may at most repeat the ids. */
static akin_status check_labels(const cli_input *self, const cli_labels *labels, size_t first,
                                akin_error *err) {
    const cli_labels *leading = self->contents->labels;
    for (size_t i = 0; labels && i < labels->count; i++) {
        const cli_label *own = &labels->rows[i];
        const cli_label *lead =
            leading && first + i < self->rows ? &leading->rows[first + i] : NULL;
        bool agrees = !own->kind || (lead && lead->kind == own->kind &&
                                     (own->string ? strcmp(own->string, lead->string) == 0
                                                  : own->integer == lead->integer));
        if (!agrees || own->attributes)
            return akin_fail(err, AKIN_INVALID,
                             "%s, line %zu has an id or attributes that %s lacks; only the first "
                             "file gives those",
                             labels->file, own->line, self->contents->name);
    }
    return AKIN_OK;
}

akin_status cli_unmatched(const char *shorter, const char *longer, size_t rows, akin_error *err) {
    return akin_fail(err, AKIN_INVALID,
                     "%s ends after %zu row%s, but %s has more; they must match row for row",
                     shorter, rows, cli_plural(rows), longer);
}

static akin_status read_beside(cli_input *self, size_t file, akin_error *err) {
    const cli_contents *contents = cli_reader_contents(self->readers[file]);
    cli_batch *batch = &self->batches[file];
    size_t wanted = akin_max(self->rows, 1), rows = 0,
           bytes = contents->dim * akin_type_size(contents->type);
    for (size_t got = 1; got && rows < wanted; rows += got) {
        AKIN_TRY(cli_reader_read(self->readers[file], (char *)batch->data + rows * bytes,
                                 wanted - rows, &got, err));
        if (self->rows)
            AKIN_TRY(check_labels(self, contents->labels, rows, err));
    }
    if (rows == self->rows)
        return AKIN_OK;
    return cli_unmatched((rows < self->rows ? contents : self->contents)->name,
                         (rows < self->rows ? self->contents : contents)->name,
                         self->rows_before + akin_min(rows, self->rows), err);
}

akin_status cli_input_read(cli_input *input, size_t max_rows, akin_error *err) {
    input->rows_before += input->rows;
    AKIN_TRY(cli_reader_read(input->readers[0], input->batches->data,
                             akin_min(input->capacity, max_rows), &input->rows, err));
    for (size_t i = 1; i < input->files; i++)
        AKIN_TRY(read_beside(input, i, err));
    if (input->present)
        split_by_field(input);
    for (size_t i = 0; i < input->count; i++) {
        input->matrices[i].rows = input->rows;
        input->named[i].vectors = input->matrices[i];
    }
    return AKIN_OK;
}

cli_id cli_input_label(const cli_input *input, size_t row) {
    const cli_labels *labels = input->contents->labels;
    return labels && labels->rows[row].kind
               ? (cli_id){labels->rows[row].string, labels->rows[row].integer}
               : (cli_id){.integer = (int64_t)(input->rows_before + row)};
}

void cli_input_close(cli_input *input) {
    for (size_t i = 0; i < input->files; i++) {
        cli_batch_free(&input->batches[i]);
        cli_reader_close(input->readers[i]);
    }
    free(input->by_field);
    free(input->present);
}

const cli_contents *cli_input_failed_file(const cli_input *input, const akin_error *err) {
    for (size_t i = 1; i < input->files; i++) {
        char start[2 * AKIN_FIELD_NAME_BYTES];
        int length = input->fields.count
                         ? snprintf(start, sizeof start, "field \"%s\":", input->named[i].name)
                         : snprintf(start, sizeof start, "input %zu:", i);
        if (strncmp(err->message, start, (size_t)length) == 0)
            return cli_reader_contents(input->readers[i]);
    }
    return input->contents;
}

akin_status cli_input_locate_error(const cli_input *input, const char *noun, akin_error *err) {
    const char *name = cli_input_failed_file(input, err)->name;
    const cli_labels *labels = input->contents->labels;
    for (const char *at = err->message; (at = strstr(at, noun)) != NULL;) {
        at += strlen(noun);
        char *end;
        if (*at != ' ' || !isdigit((unsigned char)*++at))
            continue;
        size_t row = strtoull(at, &end, 10);
        if (labels && !labels->has_no_lines && row < labels->count && *end == ':')
            return akin_fail(err, err->status, "%s, line %zu%s", name, labels->rows[row].line, end);
        if (strstr(end, ", column") == end)
            return akin_fail(err, err->status, "%s: %.*s%zu%s", name, (int)(at - err->message),
                             err->message, input->rows_before + row, end);
    }
    return err->status;
}

akin_status cli_refuse_query_filters(const cli_labels *labels, akin_error *err) {
    const char *key;
    const cli_label *row = labels ? cli_labels_find_filter(labels, &key) : NULL;
    if (!row)
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID, "%s, line %zu: only akin search takes a query's own \"%s\"",
                     labels->file, row->line, key);
}
