#include "client/cli/ingest.h"

#include "client/cli/command.h"
#include "client/cli/fields.h"
#include "client/cli/meta_ahead.h"
#include "client/cli/write/progress.h"
#include "client/cli/write_checks.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

typedef struct {
    cli_destination to;
    cli_input *input;
    cli_meta_ahead meta;
    cli_labels *labels; /* The ids and attributes of the batch, if it has any. */
    bool has_ids;
    cli_seen_ids seen;
    akin_write *write;
    cli_progress progress;
} ingest;

akin_status cli_info_if_any(akin_client *client, const char *name, akin_value **out,
                            akin_error *err) {
    akin_status status = akin_info(client, name, out, err);
    return status == AKIN_NOT_FOUND ? AKIN_OK : status;
}

akin_status cli_note_nothing_stored(akin_error *err) {
    return akin_fail(err, err->status, "%.470s. No rows were stored", err->message);
}

akin_status cli_destination_choose_field(cli_destination *to, const cli_args *args,
                                         akin_error *err) {
    if (to->existing || args->fields.count != 1)
        return cli_chosen_field(args, to->existing, &to->field, &(size_t){0}, err);
    to->field = args->fields.texts[0];
    return AKIN_OK;
}

void cli_destination_fit(cli_destination *to, const cli_args *args, size_t dim, akin_type type) {
    if (to->existing)
        return;
    to->new_field = (akin_field_options){to->field, dim, .type = args->type ? args->type : type};
    to->create = to->field ? (akin_create_options){.fields = &to->new_field, .field_count = 1}
                           : (akin_create_options){.dim = dim, .type = type};
}

akin_write_options cli_write_options(const cli_args *args, cli_destination *to) {
    akin_create_options *create = &to->create;
    create->size = sizeof *create;
    create->metric = args->metric;
    create->type = args->type ? args->type : create->type;
    create->flags = args->create_flags;
    return (akin_write_options)AKIN_INIT(akin_write_options, .create = create,
                                         .replace_where = args->replace_where);
}

akin_status cli_open_meta(akin_client *client, const cli_args *args, const char *path,
                          const akin_value *existing, cli_reader **out, akin_error *err) {
    cli_reader_options options = {.format = args->meta ? cli_meta_format(args) : args->format,
                                  .no_vectors = true,
                                  .id_name = args->id_column,
                                  .no_ids = args->given[CLI_NO_IDS],
                                  .string_ids = args->given[CLI_STRING_IDS],
                                  .expects_string_ids = cli_id_kind_of(existing) == AKIN_IDS_STRING,
                                  .has_no_header = args->given[CLI_META_NO_HEADER],
                                  .text = args->text};
    /* One column of labels, as TensorFlow's projector has it, may have a comma in every line. */
    if (options.has_no_header && !options.text.delimiter &&
        strcasecmp(cli_path_extension(path), "tsv") == 0)
        options.text.delimiter = '\t';
    AKIN_TRY(cli_reader_open(path, &options, out, err));
    cli_report_format(cli_reader_contents(*out), false);
    return cli_check_column_types(client, existing, cli_reader_contents(*out), err);
}

static akin_status begin(ingest *add, akin_client *client, const cli_args *args, akin_error *err) {
    const cli_contents *contents = add->input->contents;
    if (args->meta && contents->labels)
        return akin_fail(
            err, AKIN_INVALID,
            "%s is of a kind that holds its own ids and attributes; --meta is for bare arrays",
            contents->name);
    if (args->meta && strcmp(args->meta, "-") == 0 && strcmp(contents->name, "standard input") == 0)
        return akin_fail(err, AKIN_INVALID, "only one of the files can be standard input");
    const akin_value *existing = add->to.existing;
    if (args->meta)
        AKIN_TRY(cli_open_meta(client, args, args->meta, existing, &add->meta.reader, err));
    else if (!add->to.updates)
        AKIN_TRY(cli_check_column_types(client, existing, contents, err));
    AKIN_TRY(cli_input_make_room(add->input, client, SIZE_MAX, err));
    add->meta.batch_rows = add->input->capacity;
    const akin_write_options options = cli_write_options(args, &add->to);
    return akin_write_begin(client, add->to.name, add->to.updates ? NULL : &options, &add->write,
                            err);
}

static akin_rows rows_of(const ingest *add) {
    const cli_input *input = add->input;
    if (add->to.model)
        return (akin_rows)AKIN_INIT(akin_rows, .model = add->to.model, .inputs = input->matrices,
                                    .input_count = input->count, .field = add->to.field);
    if (input->fields.count)
        return (akin_rows)AKIN_INIT(akin_rows, .fields = input->named, .field_count = input->count);
    return (akin_rows)AKIN_INIT(akin_rows, .vectors = input->matrices[0]);
}

static akin_status read_rows(ingest *add, akin_rows *rows, akin_error *err) {
    cli_input *input = add->input;
    add->labels = input->contents->labels;
    if (add->meta.reader)
        AKIN_TRY(cli_meta_ahead_read(&add->meta, &add->labels, err));
    cli_labels *labels = add->labels;
    AKIN_TRY(cli_input_read(input, add->meta.reader ? akin_max(labels->count, 1) : SIZE_MAX, err));
    *rows = rows_of(add);
    if (!labels)
        return AKIN_OK;
    bool more_vectors = labels->count == 0;
    if (labels->count == input->rows)
        return cli_labels_gather(labels, rows, err);
    cli_unmatched(more_vectors ? labels->file : input->contents->name,
                  more_vectors ? input->contents->name : labels->file,
                  input->rows_before + akin_min(labels->count, input->rows), err);
    return akin_fail(err, err->status, "%s%s", err->message,
                     more_vectors ? cli_labels_advice(labels) : "");
}

static akin_status blame(const ingest *add, akin_error *err) {
    const cli_contents *file = cli_input_failed_file(add->input, err);
    if (add->to.model && !strstr(err->message, "input ") && !strstr(err->message, "attributes of"))
        return akin_fail(err, err->status, "the fused rows: %s", err->message);
    if (add->labels && file == add->input->contents &&
        (!add->meta.reader || strstr(err->message, "attributes of")))
        return cli_labels_locate_error(add->labels, add->input->rows_before, err);
    return akin_fail(err, err->status, "%s: %s", file->name, err->message);
}

/* A row that names a field without a value may take it from the row that it replaces, but one that
 * does not name it may not. A request says one or the other for all its rows, so the batch is cut
 * where rows differ in that. */
static akin_status upsert_fields(const ingest *add, const akin_rows *batch, akin_error *err) {
    const cli_label *labels = add->labels->rows;
    for (size_t first = 0, end = 0; first < batch->ids->count; first = end) {
        unsigned kept = 0, dropped = 0;
        for (; end < batch->ids->count; end++) {
            dropped |= labels[end].named & ~labels[end].fields;
            if (dropped & (kept | ~labels[end].named))
                break;
            kept |= ~labels[end].named;
        }
        akin_field_vectors fields[AKIN_MAX_FIELDS];
        for (size_t i = 0; i < batch->field_count; i++) {
            akin_matrix *own = &fields[i].vectors;
            fields[i] = batch->fields[i];
            fields[i].present += first;
            own->data = (const double *)own->data + first * own->dim;
            own->rows = end - first;
        }
        const akin_ids ids = akin_ids_slice(batch->ids, first, end - first);
        const akin_rows run =
            AKIN_INIT(akin_rows, .ids = &ids,
                      .attributes = batch->attributes ? batch->attributes + first : NULL,
                      .fields = fields, .field_count = batch->field_count, .kept_fields = kept);
        AKIN_TRY(akin_write_upsert(add->write, &run, err));
    }
    return AKIN_OK;
}

/* A row that does not name a field is refused, since it might mean to keep that or to lose it. */
static akin_status check_update(const ingest *add, const akin_rows *rows, akin_error *err) {
    const cli_input *input = add->input;
    if (!rows->ids)
        return akin_fail(err, AKIN_INVALID,
                         "%s has no ids to say which rows to update; give each row an \"id\", or "
                         "for an array give --meta",
                         add->labels ? add->labels->file : input->contents->name);
    for (size_t i = 0; input->present && i < input->rows; i++) {
        const cli_label *row = &add->labels->rows[i];
        size_t field = (size_t)__builtin_ctz(~row->named);
        if (field < input->fields.count)
            return akin_fail(err, AKIN_INVALID,
                             "%s, line %zu has no \"%s\"; give its vector, or null to remove it",
                             add->labels->file, row->line, input->fields.of[field].name);
    }
    return AKIN_OK;
}

static akin_status send_batch(const ingest *add, akin_rows *rows, akin_error *err) {
    if (add->to.updates) {
        rows->attributes = NULL;
        return akin_write_update_vectors(add->write, rows, err);
    }
    return rows->ids && add->input->present ? upsert_fields(add, rows, err)
                                            : akin_write_upsert(add->write, rows, err);
}

static akin_status send_rows(ingest *add, const cli_args *args, akin_error *err) {
    add->progress = cli_progress_start(add->to.updates ? "Updating" : "Adding", "rows",
                                       add->input->contents->rows);
    for (;;) {
        akin_rows rows;
        cli_progress_update(&add->progress, add->input->rows_before + add->input->rows);
        AKIN_TRY(read_rows(add, &rows, err));
        if (add->input->rows == 0)
            return AKIN_OK;
        add->has_ids = rows.ids != NULL;
        AKIN_TRY(rows.ids ? cli_check_repeats(&add->seen, args, add->labels, err) : AKIN_OK);
        AKIN_TRY(add->to.updates ? check_update(add, &rows, err) : AKIN_OK);
        if (send_batch(add, &rows, err) != AKIN_OK)
            return blame(add, err);
    }
}

static void report_json(const char *name, bool has_ids, const akin_write_result *result) {
    cli_json_report_begin(name);
    printf(", \"added\": %" PRIu64, result->added);
    if (!has_ids)
        printf(", \"first_id\": %" PRId64, result->first_id);
    printf(", \"replaced\": %" PRIu64 ", \"deleted\": %" PRIu64 ", \"rows\": %" PRIu64 "}\n",
           result->replaced, result->deleted, result->rows);
}

void cli_report_update(const cli_args *args, const char *name, const akin_write_result *result) {
    if (args->given[CLI_JSON])
        cli_json_report(name, "\"updated\": %" PRIu64 ", \"rows\": %" PRIu64, result->updated,
                        result->rows);
    else
        fprintf(stderr, "Updated %s row%s of %s.\n", cli_count(result->updated).text,
                cli_plural(result->updated), cli_safe(name).text);
}

void cli_report_ingest(const cli_args *args, const cli_destination *to, bool has_ids,
                       const akin_write_result *result) {
    const char *name = to->name;
    if (args->given[CLI_JSON]) {
        report_json(name, has_ids, result);
        return;
    }
    fprintf(stderr, "Added %s row%s to %s", cli_count(result->added).text,
            cli_plural(result->added), cli_safe(name).text);
    if (to->existing && !has_ids)
        fprintf(stderr, ", from id %" PRId64, result->first_id);
    if (result->replaced)
        fprintf(stderr, ", replaced %s%s", cli_count(result->replaced).text,
                to->existing ? "" : " whose ids repeat");
    if (result->deleted)
        fprintf(stderr, ", deleted %s", cli_count(result->deleted).text);
    if (to->existing) {
        fprintf(stderr, "; it now has %s.\n", cli_count(result->rows).text);
        return;
    }
    const akin_create_options *create = &to->create;
    for (size_t i = 0; i < create->field_count; i++)
        fprintf(stderr, "%s%s", i ? ", " : ", a new collection with the fields ",
                create->fields[i].name);
    if (create->field_count)
        fputs(".\n", stderr);
    else
        fprintf(stderr, ", a new collection: dimension %zu, %s, %s.\n", create->dim,
                akin_metric_name(create->metric ? create->metric : AKIN_COSINE),
                akin_type_name(create->type));
}

akin_status cli_ingest(akin_client *client, const cli_args *args, cli_input *input,
                       const cli_destination *to, akin_error *err) {
    ingest add = {*to, .input = input, .meta.path = args->meta};
    akin_write_result result = {.size = sizeof result};
    akin_status status = begin(&add, client, args, err);
    if (status == AKIN_OK)
        status = send_rows(&add, args, err);
    if (status == AKIN_OK) {
        status = akin_write_commit(add.write, &result, err);
    } else {
        if (add.write)
            akin_write_abort(add.write);
        cli_note_nothing_stored(err);
    }
    cli_progress_clear(&add.progress);
    if (status == AKIN_OK && to->updates)
        cli_report_update(args, to->name, &result);
    else if (status == AKIN_OK)
        cli_report_ingest(args, &add.to, add.has_ids, &result);
    cli_meta_ahead_close(&add.meta);
    free(add.seen.hashes);
    return status;
}
