/* Writes rows in the forms that `akin add` reads. No value changes on the way. */
#include "client/cli/command.h"
#include "client/cli/fields.h"
#include "client/cli/read/element.h"
#include "client/cli/read/npy.h"
#include "client/cli/selection.h"
#include "client/cli/write/line.h"
#include "client/cli/write/output.h"
#include "client/cli/write/progress.h"
#include "client/json/print.h"

#include <math.h>
#include <strings.h>
#include <unistd.h>

typedef enum { NO_ARRAY, TO_NPY, TO_FVECS, TO_BVECS, TO_IVECS } array_kind;

typedef struct {
    /* Either output may be NULL. The vectors go to the first that is not. */
    cli_output *array, *lines;
    array_kind kind;
    cli_results_format format; /* The format of the lines. */
    const char *field;         /* The field whose vectors go to the array. */
    bool loses_labels;
    size_t rows; /* The rows of earlier parts. */
} exporter;

static akin_status check_attributes(const akin_records *part, size_t row, akin_error *err) {
    const akin_value *attributes = akin_records_attributes(part, row);
    const char *field;
    for (size_t f = 0; (field = akin_records_field(part, f).name); f++) {
        for (size_t i = 0; i < akin_value_count(attributes); i++) {
            const char *key = akin_value_key_at(attributes, i);
            /* akin add would read a list as the field, in whatever letter case. */
            bool is_list = akin_value_kind_of(akin_value_at(attributes, i)) == AKIN_VALUE_LIST;
            if ((is_list ? strcasecmp : strcmp)(key, field) == 0)
                return akin_fail(
                    err, AKIN_INVALID,
                    "the row %s has both a field and an attribute \"%s\", which a line cannot "
                    "hold; "
                    "remove the attribute with akin update, or leave it out with --attributes",
                    cli_id_text(cli_id_of_record(part, row)).text, key);
        }
    }
    return AKIN_OK;
}

static bool is_list_of_numbers(const akin_value *value, size_t length) {
    bool is_such =
        akin_value_kind_of(value) == AKIN_VALUE_LIST && akin_value_count(value) == length;
    for (size_t i = 0; is_such && i < length; i++) {
        akin_value_kind kind = akin_value_kind_of(akin_value_at(value, i));
        is_such = kind == AKIN_VALUE_INT || kind == AKIN_VALUE_FLOAT;
    }
    return is_such;
}

/* Writes null for a field that the row lacks if an attribute is a list of that length, which akin
 * add would otherwise refuse as that field misspelt. */
static void put_absent_fields(FILE *stream, const akin_records *part, size_t row) {
    const akin_value *attributes = akin_records_attributes(part, row);
    akin_field_vectors field;
    for (size_t i = 0; (field = akin_records_field(part, i)).name; i++) {
        bool has_lookalike = false;
        for (size_t key = 0; !field.present[row] && key < akin_value_count(attributes); key++) {
            const akin_value *value = akin_value_at(attributes, key);
            has_lookalike |= is_list_of_numbers(value, field.vectors.dim);
        }
        if (has_lookalike)
            fprintf(stream, ", \"%s\": null", field.name);
    }
}

static akin_status write_line(cli_line line, const akin_records *part, size_t row,
                              bool with_vectors, akin_error *err) {
    const akin_value *attributes = akin_records_attributes(part, row);
    const bool json = line.format == CLI_AS_JSON, has_attributes = akin_value_count(attributes);
    if (json && with_vectors)
        AKIN_TRY(check_attributes(part, row, err));
    cli_line_id(&line, "id", cli_id_of_record(part, row), 0);
    if (with_vectors)
        cli_line_vectors(&line, part, row);
    if (json && with_vectors)
        put_absent_fields(line.stream, part, row);
    if (json) {
        fputs(has_attributes ? ", " : "", line.stream);
        akin_json_print_items(line.stream, attributes);
    } else if (has_attributes) {
        AKIN_TRY(cli_line_value(&line, "attributes", attributes, err));
    } else {
        putc(',', line.stream);
    }
    cli_line_end(&line);
    return AKIN_OK;
}

/* The columns are the id, the vector or each field's, and the attributes as one JSON object. */
static void write_csv_header(FILE *stream, const akin_value *collection, bool with_vectors) {
    akin_field_list fields = cli_fields_of(collection);
    fputs("id", stream);
    if (with_vectors)
        cli_csv_vector_columns(stream, &fields);
    fputs(",attributes\n", stream);
}

static const char *const extensions[] = {
    [TO_NPY] = "npy", [TO_FVECS] = "fvecs", [TO_BVECS] = "bvecs", [TO_IVECS] = "ivecs"};

static array_kind array_kind_of(const char *path) {
    for (array_kind kind = TO_NPY; kind < AKIN_COUNT(extensions); kind++)
        if (strcasecmp(cli_path_extension(path), extensions[kind]) == 0)
            return kind;
    return NO_ARRAY;
}

/* Returns how many it could write: all, or those before the first that the file cannot hold. */
static size_t put_integers(FILE *stream, array_kind kind, const float *values, size_t count) {
    const float least = kind == TO_BVECS ? 0 : -0x1p31f, limit = kind == TO_BVECS ? 256 : 0x1p31f;
    for (size_t i = 0; i < count; i++) {
        if (values[i] != truncf(values[i]) || values[i] < least || values[i] >= limit)
            return i;
        int32_t integer = (int32_t)values[i];
        if (kind == TO_BVECS)
            putc_unlocked(integer, stream);
        else
            fwrite_unlocked(&integer, sizeof integer, 1, stream);
    }
    return count;
}

/* `vectors` are those of `part`, which comes after `done` rows. */
static akin_status write_array(FILE *stream, array_kind kind, akin_matrix vectors,
                               const akin_records *part, size_t done, akin_error *err) {
    static float values[AKIN_MAX_DIM];
    /* f32 holds the types that NumPy lacks exactly. */
    const char *descr = cli_npy_descr_of(vectors.type);
    const size_t row_bytes = vectors.dim * akin_type_size(vectors.type);
    if (kind == TO_NPY && done == 0)
        cli_npy_header_put(stream, descr ? descr : "<f4",
                           &(akin_shape){2, {akin_records_total(part), vectors.dim}});
    if (kind == TO_NPY && descr) {
        fwrite(vectors.data, row_bytes, vectors.rows, stream);
        return AKIN_OK;
    }
    for (size_t row = 0; row < vectors.rows; row++) {
        cli_values_to_f32(vectors.type, (const char *)vectors.data + row * row_bytes, vectors.dim,
                          values);
        if (kind != TO_NPY)
            fwrite(&(int32_t){(int32_t)vectors.dim}, sizeof(int32_t), 1, stream);
        if (kind == TO_NPY || kind == TO_FVECS) {
            fwrite(values, sizeof *values, vectors.dim, stream);
            continue;
        }
        size_t written = put_integers(stream, kind, values, vectors.dim);
        if (written < vectors.dim)
            return akin_fail(err, AKIN_INVALID,
                             "the row %s has the value %s, which .%s cannot hold; write .fvecs or "
                             ".npy",
                             cli_id_text(cli_id_of_record(part, row)).text,
                             cli_score(values[written]).text, extensions[kind]);
    }
    return AKIN_OK;
}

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
    bool array = array_kind_of(path) != NO_ARRAY;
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
            AKIN_TRY(write_line((cli_line){self->lines->stream, .format = self->format}, part, row,
                                !self->array, err));
        else
            self->loses_labels |= is_labelled(part, row, self->rows + row);
    }
    if (self->array) {
        akin_matrix vectors = {0};
        AKIN_TRY(find_vectors(self, part, &vectors, err));
        AKIN_TRY(write_array(self->array->stream, self->kind, vectors, part, self->rows, err));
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
    exporter self = {.kind = array_kind_of(path),
                     .format = has_extension(path, "csv") ? CLI_AS_CSV : CLI_AS_JSON};
    self.array = self.kind != NO_ARRAY ? &file : NULL;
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
        write_csv_header(file.stream, selection.collection, !args->given[CLI_NO_VECTORS]);
    selection.reading.order_by = args->by;
    selection.reading.flags |= args->given[CLI_DESCENDING] ? AKIN_DESCENDING : 0;
    selection.reading.offset = args->offset;
    selection.reading.limit = args->limit;
    AKIN_TRY(akin_export_begin(client, name, &selection.filter, &selection.reading, &cursor, err));
    AKIN_TRY(write_all(&self, cursor, err));
    AKIN_TRY(cli_output_commit(&meta, err));
    AKIN_TRY(cli_output_commit(&file, err));
    report(args, &self, selection.collection);
    return AKIN_OK;
}

static const cli_option_use options[] = {
    CLI_FILTER_OPTIONS,
    {CLI_ORDER_BY, "order the rows by this attribute; those without it come last"},
    {CLI_DESCENDING, "put the greatest value first"},
    {CLI_OFFSET, "leave out so many rows at the start"},
    {CLI_LIMIT, "write at most so many rows"},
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
               "order in which they were added, which also breaks the ties of --order-by.\n",
    .examples = "  akin export docs docs.jsonl --where '{\"lang\": \"en\"}'\n"
                "  akin export docs - --order-by time --descending --limit 20 --no-vectors\n"
                "  akin export docs vectors.npy --meta rows.jsonl\n",
    .options = options,
    .min_operands = 2,
    .max_operands = 2,
    .run = run,
    .check = check,
};
