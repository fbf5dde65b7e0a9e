#include "client/cli/command.h"
#include "client/cli/ingest.h"
#include "client/cli/read/names.h"
#include "client/cli/read/numbers.h"
#include "client/cli/write/progress.h"

#include <inttypes.h>
#include <strings.h>

typedef struct {
    const akin_field_list *fields;
    char name[128]; /* The name of the last key that was tested. */
} vector_search;

/* Returns whether akin add would take that key for a vector, or for a part of one. */
static bool is_a_vector(const akin_json_string *key, akin_json value, void *context) {
    vector_search *search = context;
    char start[64];
    const char first = akin_json_peek(&value);
    snprintf(search->name, sizeof search->name, "%.*s", (int)key->size, key->bytes);
    /* CSV has a list as text. */
    const char *text = value.at + (first == '"');
    snprintf(start, sizeof start, "%.*s", (int)strcspn(text, "\"\\]"), text);
    const bool is_list = cli_looks_like_a_list(start) ||
                         (*start == '[' && cli_is_number(start + 1, false, &(double){0}));
    for (size_t i = 0; i < search->fields->count; i++)
        if ((is_list ? strcasecmp : strcmp)(search->name, search->fields->of[i].name) == 0)
            return true;
    return !search->fields->count &&
           (is_list ? cli_vector_name_priority(search->name) > 0
                    : first != '"' && cli_is_component_name(search->name));
}

static akin_status send_rows(akin_write *write, const akin_field_list *fields, cli_reader *meta,
                             uint64_t flags, cli_progress *progress, akin_error *err) {
    cli_labels *labels;
    vector_search search = {.fields = fields};
    for (size_t sent = 0;; sent += labels->count) {
        akin_rows rows;
        cli_progress_update(progress, sent);
        AKIN_TRY(cli_meta_read(meta, SIZE_MAX, &labels, err));
        if (labels->count == 0)
            return AKIN_OK;
        AKIN_TRY(cli_labels_gather(labels, &rows, err));
        const cli_label *row = cli_labels_find(labels, is_a_vector, &search);
        if (row)
            return akin_fail(err, AKIN_INVALID,
                             "%s, line %zu: \"%s\" is a %s; akin add changes vectors", labels->file,
                             row->line, search.name, fields->count ? "field" : "vector");
        if (!rows.ids)
            return akin_fail(err, AKIN_INVALID,
                             "%s, line %zu has no \"id\" to say which row to update%s",
                             labels->file, labels->first.line,
                             cli_reader_contents(meta)->columns ? "" : cli_labels_advice(labels));
        if (akin_write_update(write, rows.ids, rows.attributes, flags, err) != AKIN_OK)
            return cli_labels_locate_error(labels, sent, err);
    }
}

static akin_status run(akin_client *client, const cli_args *args, akin_error *err) {
    const char *name = args->operands[0];
    CLI_OWNED(akin_value) *collection = NULL;
    CLI_OWNED(cli_reader) *meta = NULL;
    akin_write *write;
    akin_write_result result = {.size = sizeof result};
    AKIN_TRY(akin_info(client, name, &collection, err));
    const akin_field_list fields = cli_fields_of(collection);
    AKIN_TRY(cli_open_meta(client, args, args->operands[1], collection, &meta, err));
    AKIN_TRY(akin_write_begin(client, name, NULL, &write, err));
    cli_progress progress = cli_progress_start("Updating", "rows", SIZE_MAX);
    akin_status status = send_rows(write, &fields, meta, args->flags, &progress, err);
    if (status == AKIN_OK)
        status = akin_write_commit(write, &result, err);
    else
        akin_write_abort(write);
    cli_progress_clear(&progress);
    AKIN_TRY(status);
    if (args->given[CLI_JSON])
        cli_json_report(name, "\"updated\": %" PRIu64 ", \"rows\": %" PRIu64, result.updated,
                        result.rows);
    else
        fprintf(stderr, "Updated %s row%s of %s.\n", cli_count(result.updated).text,
                cli_plural(result.updated), cli_safe(name).text);
    return AKIN_OK;
}

static const cli_option_use options[] = {
    {CLI_REPLACE, "remove the attributes that a row does not give"},
    {CLI_FORMAT, "jsonl, json, json-map, csv or tsv (default: detected)"},
    {CLI_ID_COLUMN, "the column or key that has the ids"},
    {CLI_STRING_IDS, "keep ids as text, even if they are numbers"},
    CLI_TEXT_OPTIONS,
    {0},
};

const cli_command cli_update = {
    .name = "update",
    .synopsis = "NAME FILE",
    .summary = "Change rows' attributes, and not their vectors",
    .details = "FILE is JSON or CSV. A row has an \"id\" and the attributes to set; JSON's null\n"
               "removes one. All the rows change, or none. An unknown id is an error.\n",
    .examples = "  echo '{\"id\": 17, \"lang\": \"de\", \"draft\": null}' | akin update docs -\n",
    .options = options,
    .min_operands = 2,
    .max_operands = 2,
    .run = run,
};
