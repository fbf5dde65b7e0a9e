/* Writes rows in the forms that `akin add` reads. */
#include "client/cli/write/export.h"
#include "client/cli/command.h"
#include "client/cli/fields.h"
#include "client/cli/selection.h"
#include "client/cli/write/output.h"
#include "client/cli/write/progress.h"

#include <strings.h>
#include <unistd.h>

typedef struct {
    /* Either output may be NULL. The vectors go to the first that is not. */
    cli_output *array, *lines;
    cli_array_kind kind;
    cli_results_format format; /* The format of the lines. */
    const char *field;         /* The field whose vectors go to the array. */
    bool loses_labels;
    size_t rows; /* The rows of earlier parts. */
} exporter;

static bool has_extension(const char *path, const char *extension) {
    return strcasecmp(cli_path_extension(path), extension) == 0;
}

static akin_status check_lines_path(const char *path, bool is_meta, akin_error *err) {
    const char *extension = cli_path_extension(path);
    if (cli_is_json_lines_extension(extension) || has_extension(path, "json") || !*extension)
        return AKIN_OK;
    if (is_meta)
        return akin_fail(err, AKIN_INVALID, "--meta writes JSON Lines, not .%s", extension);
    return akin_fail(err, AKIN_UNSUPPORTED,
                     "akin cannot export to .%s; use .jsonl or .csv, or with --meta FILE.jsonl "
                     "one of .npy, .fvecs, .bvecs and .ivecs",
                     extension);
}

static akin_status check(const cli_args *args, akin_error *err) {
    const char *path = args->operands[1];
    bool array = cli_array_kind_of(path) != CLI_NO_ARRAY;
    if (array ? args->given[CLI_NO_VECTORS] : args->given[CLI_META])
        return akin_fail(err, AKIN_INVALID, "%s",
                         array ? "--no-vectors is for JSON Lines and CSV, not an array"
                               : "--meta goes beside a .npy or the like; JSON Lines and CSV hold "
                                 "ids and attributes");
    if (!array && args->given[CLI_FIELD])
        return akin_fail(err, AKIN_INVALID,
                         "--field is for a .npy or the like; JSON Lines and CSV hold all fields");
    const char *lines = array ? args->meta : has_extension(path, "csv") ? NULL : path;
    return lines ? check_lines_path(lines, array, err) : AKIN_OK;
}

/* An array has no way to leave a row's vector out, and zeros would pass for one. */
static akin_status find_vectors(const exporter *self, const akin_records *part, akin_matrix *out,
                                akin_error *err) {
    akin_field_vectors field = akin_records_field(part, 0);
    for (size_t i = 1; self->field && field.name && strcmp(field.name, self->field) != 0; i++)
        field = akin_records_field(part, i);
    for (size_t row = 0; row < field.vectors.rows; row++)
        if (!field.present[row])
            return akin_fail(
                err, AKIN_INVALID,
                "the row %.100s lacks the field \"%s\", which an array cannot show; export "
                "to .jsonl or .csv, or leave such rows out with --where or --exclude",
                cli_id_text(cli_id_of_record(part, row)).text, field.name);
    *out = field.name ? field.vectors : akin_records_vectors(part);
    return AKIN_OK;
}

static bool is_labelled(const akin_records *part, size_t row, size_t position) {
    cli_id id = cli_id_of_record(part, row);
    return id.string || id.integer != (int64_t)position ||
           akin_value_count(akin_records_attributes(part, row));
}

static akin_status write_part(exporter *self, const akin_records *part, akin_error *err) {
    for (size_t row = 0; row < akin_records_count(part); row++) {
        if (self->lines)
            AKIN_TRY(cli_export_line((cli_line){self->lines->stream, .format = self->format}, part,
                                     row, !self->array, err));
        else
            self->loses_labels |= is_labelled(part, row, self->rows + row);
    }
    if (self->array) {
        akin_matrix vectors = {0};
        AKIN_TRY(find_vectors(self, part, &vectors, err));
        AKIN_TRY(cli_export_array(self->array->stream, self->kind, vectors, part, self->rows, err));
        AKIN_TRY(cli_flush(self->array->stream, self->array->name, err));
    }
    return self->lines ? cli_flush(self->lines->stream, self->lines->name, err) : AKIN_OK;
}

static akin_status write_all(exporter *self, akin_export *cursor, akin_error *err) {
    CLI_SCOPED(cli_progress_clear)
    cli_progress progress = cli_progress_start("Exporting", "rows", SIZE_MAX);
    progress.enabled &= !(self->lines && self->lines->stream == stdout && isatty(STDOUT_FILENO));
    for (;; cli_progress_update(&progress, self->rows)) {
        CLI_OWNED(akin_records) *part = NULL;
        AKIN_TRY(akin_export_next(cursor, &part, err));
        if (!part)
            return AKIN_OK;
        AKIN_TRY(write_part(self, part, err));
        progress.total = akin_records_total(part);
        self->rows += akin_records_count(part);
    }
}

static void report(const cli_args *args, const exporter *self, const akin_value *collection) {
    const size_t rows = self->rows;
    if (self->loses_labels)
        fprintf(stderr, "akin: a .%s has no ids or attributes; --meta FILE.jsonl would keep them\n",
                cli_path_extension(args->operands[1]));
    if (self->lines && self->lines->stream == stdout)
        return;
    if (args->given[CLI_JSON]) {
        cli_json_report(args->operands[0], "\"exported\": %zu", rows);
        return;
    }
    akin_field_list fields = cli_fields_of(collection);
    if (fields.count)
        fprintf(stderr, "Exported %s row%s of %s, which has the fields %s.\n", cli_count(rows).text,
                cli_plural(rows), cli_safe(args->operands[0]).text,
                akin_fields_describe(&fields).text);
    else
        fprintf(stderr, "Exported %s row%s of %s (--metric %s --type %s).\n", cli_count(rows).text,
                cli_plural(rows), cli_safe(args->operands[0]).text,
                cli_text_of(collection, "metric").text, cli_text_of(collection, "type").text);
}

static akin_status run(akin_client *client, const cli_args *args, akin_error *err) {
    const char *name = args->operands[0], *path = args->operands[1];
    CLI_SCOPED(cli_output_close) cli_output file = {0}, meta = {0};
    exporter self = {.kind = cli_array_kind_of(path),
                     .format = has_extension(path, "csv") ? CLI_AS_CSV : CLI_AS_JSON};
    self.array = self.kind != CLI_NO_ARRAY ? &file : NULL;
    self.lines = args->meta ? &meta : self.array ? NULL : &file;
    CLI_SCOPED(cli_selection_free) cli_selection selection = {0};
    CLI_OWNED(akin_export) *cursor = NULL;
    AKIN_TRY(cli_selection_read(client, name, args, &selection, err));
    if (self.array)
        AKIN_TRY(cli_chosen_field(args, selection.collection, &self.field, &(size_t){0}, err));
    AKIN_TRY(cli_output_open(&file, path, err));
    if (args->meta)
        AKIN_TRY(cli_output_open(&meta, args->meta, err));
    if (self.format == CLI_AS_CSV)
        cli_export_csv_header(file.stream, selection.collection, !args->given[CLI_NO_VECTORS]);
    AKIN_TRY(akin_export_begin(client, name, &selection.filter, &selection.reading, &cursor, err));
    AKIN_TRY(write_all(&self, cursor, err));
    AKIN_TRY(cli_output_commit(&meta, err));
    AKIN_TRY(cli_output_commit(&file, err));
    report(args, &self, selection.collection);
    return AKIN_OK;
}

static const cli_option_use options[] = {
    CLI_FILTER_OPTIONS,
    {CLI_FIELD, "which field an array takes"},
    {CLI_META, "beside an array, write the ids and attributes here"},
    {CLI_ATTRIBUTES, "write only these attributes"},
    {CLI_NO_ATTRIBUTES, "write none"},
    {CLI_NO_VECTORS, "leave the vectors out"},
    {0},
};

const cli_command cli_export = {
    .name = "export",
    .synopsis = "NAME FILE",
    .summary = "Write rows to a file that akin add can read",
    .details = "FILE is .jsonl, .csv, - for JSON Lines on standard output, or an array: .npy,\n"
               ".fvecs, .bvecs or .ivecs. The rows are exact, all of one moment, and in the\n"
               "order in which they were added.\n",
    .examples = "  akin export docs docs.jsonl --where '{\"lang\": \"en\"}'\n"
                "  akin export docs vectors.npy --meta rows.jsonl\n",
    .options = options,
    .min_operands = 2,
    .max_operands = 2,
    .run = run,
    .check = check,
};
