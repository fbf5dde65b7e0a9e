/* Writes rows in the forms that `akin add` reads. */
#include "client/cli/choice.h"
#include "client/cli/command.h"
#include "client/cli/fields.h"
#include "client/cli/formats/element.h"
#include "client/cli/formats/npy_header.h"
#include "client/cli/output.h"
#include "client/cli/print.h"
#include "client/cli/walk.h"
#include "client/json/print.h"

#include <strings.h>
#include <unistd.h>

typedef struct {
    cli_output *array, *lines; /* Either may be NULL. The vectors go to the first that is not. */
    const char *field;         /* That the array takes. */
    bool loses_labels;
    size_t missing; /* Rows that lack that field. */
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
                     "akin cannot export to .%s yet; use .jsonl, or .npy with --meta FILE.jsonl",
                     extension);
}

static akin_status check(const cli_args *args, akin_error *err) {
    bool array = has_extension(args->operands[1], "npy");
    if (array ? args->given[CLI_NO_VECTORS] : args->given[CLI_META])
        return akin_fail(err, AKIN_INVALID, "%s",
                         array ? "--no-vectors is for JSON Lines, not .npy"
                               : "--meta goes beside a .npy; JSON Lines hold ids and attributes");
    if (!array && args->given[CLI_FIELD])
        return akin_fail(err, AKIN_INVALID, "--field is for a .npy; JSON Lines hold all fields");
    const char *lines = array ? args->meta : args->operands[1];
    return lines ? check_lines_path(lines, array, err) : AKIN_OK;
}

/* NULL for the types that NumPy lacks, which f32 holds exactly. */
static const char *numpy_name(akin_type type) {
    return type == AKIN_F32   ? "<f4"
           : type == AKIN_F16 ? "<f2"
           : type == AKIN_I8  ? "|i1"
           : type == AKIN_U8  ? "|u1"
                              : NULL;
}

static akin_matrix vectors_of(exporter *self, const akin_records *part) {
    akin_field_vectors field = akin_records_field(part, 0);
    for (size_t i = 1; self->field && field.name && strcmp(field.name, self->field) != 0; i++)
        field = akin_records_field(part, i);
    for (size_t row = 0; row < field.vectors.rows; row++)
        self->missing += !field.present[row];
    return field.name ? field.vectors : akin_records_vectors(part);
}

static void write_array(FILE *stream, akin_matrix vectors, const akin_records *part, size_t done) {
    const char *descr = numpy_name(vectors.type);
    size_t size = akin_type_size(vectors.type), count = vectors.rows * vectors.dim;
    if (done == 0)
        cli_npy_header_put(stream, descr ? descr : "<f4", akin_records_total(part), vectors.dim);
    if (descr)
        fwrite(vectors.data, size, count, stream);
    for (size_t i = 0; !descr && i < count; i++) {
        float value;
        cli_values_to_f32(vectors.type, (const char *)vectors.data + i * size, 1, &value);
        fwrite_unlocked(&value, sizeof value, 1, stream);
    }
}

static void write_line(FILE *stream, const akin_records *part, size_t row, bool with_vector) {
    const akin_value *attributes = akin_records_attributes(part, row);
    fputs("{\"id\": ", stream);
    cli_json_id(stream, cli_id_of_record(part, row));
    if (with_vector && akin_records_vectors(part).dim) {
        fputs(", \"vector\": ", stream);
        cli_print_vector(stream, akin_records_vectors(part), row, SIZE_MAX);
    }
    if (with_vector)
        cli_print_fields(stream, part, row, ", \"", "\": ", SIZE_MAX);
    if (akin_value_count(attributes))
        fputs(", ", stream);
    akin_json_print_items(stream, attributes);
    fputs("}\n", stream);
}

static bool is_labelled(const akin_records *part, size_t row, size_t position) {
    cli_id id = cli_id_of_record(part, row);
    return id.string || id.integer != (int64_t)position ||
           akin_value_count(akin_records_attributes(part, row));
}

/* It would be read back as that field. */
static akin_status check_attributes(const akin_records *part, size_t row, akin_error *err) {
    const char *name;
    for (size_t i = 0; (name = akin_records_field(part, i).name); i++)
        if (akin_value_get(akin_records_attributes(part, row), name))
            return akin_fail(
                err, AKIN_INVALID,
                "the row %s has both a field and an attribute \"%s\", which a line cannot hold; "
                "remove the attribute with akin update, or leave it out with --attributes",
                cli_id_text(cli_id_of_record(part, row)).text, name);
    return AKIN_OK;
}

static akin_status write_part(void *context, const akin_records *part, size_t done,
                              akin_error *err) {
    exporter *self = context;
    for (size_t row = 0; row < akin_records_count(part); row++) {
        if (!self->array)
            AKIN_TRY(check_attributes(part, row, err));
        if (self->lines)
            write_line(self->lines->stream, part, row, !self->array);
        else
            self->loses_labels |= is_labelled(part, row, done + row);
    }
    if (self->array) {
        write_array(self->array->stream, vectors_of(self, part), part, done);
        AKIN_TRY(cli_flush(self->array->stream, self->array->name, err));
    }
    return self->lines ? cli_flush(self->lines->stream, self->lines->name, err) : AKIN_OK;
}

static void report(const cli_args *args, const exporter *self, const akin_value *collection,
                   size_t rows) {
    if (self->loses_labels)
        fputs("akin: a .npy has no ids or attributes; --meta FILE.jsonl would keep them\n", stderr);
    if (self->missing)
        fprintf(stderr, "akin: the array has zeros for the %s that lack%s the field\n",
                cli_count(self->missing).text, self->missing == 1 ? "s" : "");
    if (self->lines && self->lines->stream == stdout)
        return;
    if (args->given[CLI_JSON]) {
        cli_json_report(args->operands[0]);
        printf(", \"exported\": %zu}\n", rows);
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
    cli_output file = {0}, meta = {0};
    bool array = has_extension(args->operands[1], "npy");
    exporter self = {array ? &file : NULL, .lines = args->meta ? &meta : array ? NULL : &file};
    cli_choice choice;
    size_t rows = 0;
    akin_status status = cli_choice_read(client, args->operands[0], args, &choice, err);
    if (status == AKIN_OK && array)
        status = cli_chosen_field(args, choice.collection, &self.field, &(size_t){0}, err);
    if (status == AKIN_OK)
        status = cli_output_open(&file, args->operands[1], err);
    if (status == AKIN_OK && args->meta)
        status = cli_output_open(&meta, args->meta, err);
    bool shown = self.lines && self.lines->stream == stdout && isatty(STDOUT_FILENO);
    const cli_walk walk = {args->operands[0], shown ? NULL : "Exporting",
                           &choice.filter,    &choice.reading,
                           write_part,        &self};
    if (status == AKIN_OK)
        status = cli_walk_rows(client, &walk, &rows, err);
    if (args->meta)
        status = cli_output_close(&meta, status, err);
    status = cli_output_close(&file, status, err);
    if (status == AKIN_OK)
        report(args, &self, choice.collection, rows);
    cli_choice_free(&choice);
    return status;
}

static const cli_option_use options[] = {
    CLI_FILTER_OPTIONS,
    {CLI_FIELD, "which field a .npy takes"},
    {CLI_META, "beside a .npy, write the ids and attributes here"},
    {CLI_ATTRIBUTES, "write only these attributes"},
    {CLI_NO_ATTRIBUTES, "write none"},
    {CLI_NO_VECTORS, "leave the vectors out"},
    {0},
};

const cli_command cli_export = {
    .name = "export",
    .synopsis = "NAME FILE",
    .summary = "Write rows to a file that akin add can read",
    .details = "FILE is .jsonl, - for JSON Lines on standard output, or .npy. The rows are\n"
               "exact, all of one moment, and in the order in which they were added.\n",
    .examples = "  akin export docs docs.jsonl --where '{\"lang\": \"en\"}'\n"
                "  akin export docs vectors.npy --meta rows.jsonl\n",
    .options = options,
    .min_operands = 2,
    .max_operands = 2,
    .run = run,
    .check = check,
};
