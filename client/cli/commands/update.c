#include "client/cli/command.h"
#include "client/cli/fields.h"
#include "client/cli/ingest.h"
#include "client/cli/read/names.h"
#include "client/cli/read/numbers.h"
#include "client/cli/write/progress.h"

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
            return akin_fail(
                err, AKIN_INVALID, "%s, line %zu: \"%s\" is a %s; to change it, give --field %s",
                labels->file, row->line, search.name, fields->count ? "field" : "vector",
                fields->count ? search.name : "vector");
        if (!rows.ids)
            return akin_fail(err, AKIN_INVALID,
                             "%s, line %zu has no \"id\" to say which row to update%s",
                             labels->file, labels->first.line,
                             cli_reader_contents(meta)->columns ? "" : cli_labels_advice(labels));
        if (akin_write_update(write, rows.ids, rows.attributes, flags, err) != AKIN_OK)
            return cli_labels_locate_error(labels, sent, err);
    }
}

static akin_status update_attributes(akin_client *client, const cli_args *args, akin_error *err) {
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
    cli_report_update(args, name, &result);
    return AKIN_OK;
}

/* Finds the fields that --field names. The one vector of a plain collection is called "vector". */
static akin_status choose_fields(const cli_args *args, const akin_value *collection,
                                 akin_field_list *out, akin_error *err) {
    const akin_field_list all = cli_fields_of(collection);
    for (size_t i = 0, field; i < args->fields.count; i++) {
        const char *name = args->fields.texts[i];
        if (!all.count && strcmp(name, "vector") == 0)
            continue;
        if (cli_find_field(&all, name, strlen(name), &field, err) != AKIN_OK)
            return akin_fail(err, AKIN_INVALID, "%s%s", err->message,
                             all.count ? "" : ", so give --field vector");
        if (akin_fields_find(out, name, strlen(name)) == out->count)
            out->of[out->count++] = all.of[field];
    }
    return AKIN_OK;
}

static akin_status update_fields(akin_client *client, const cli_args *args, akin_error *err) {
    CLI_OWNED(akin_value) *collection = NULL;
    CLI_SCOPED(cli_input_close) cli_input input = {0};
    AKIN_TRY(akin_info(client, args->operands[0], &collection, err));
    AKIN_TRY(choose_fields(args, collection, &input.fields, err));
    input.has_string_ids = cli_id_kind_of(collection) == AKIN_IDS_STRING;
    AKIN_TRY(
        cli_input_open(&input, args, args->operands + 1, 1, cli_size_of(collection, "dim"), err));
    if (!input.fields.count)
        AKIN_TRY(cli_check_dim(collection, input.contents, err));
    const cli_destination to = {args->operands[0], collection, .updates = true};
    return cli_ingest(client, args, &input, &to, err);
}

static akin_status run(akin_client *client, const cli_args *args, akin_error *err) {
    if (!args->where)
        return (args->fields.count ? update_fields : update_attributes)(client, args, err);
    akin_write_result result = {.size = sizeof result};
    AKIN_TRY(akin_update_where(client, args->operands[0], args->where, args->set, args->flags,
                               &result, err));
    cli_report_update(args, args->operands[0], &result);
    return AKIN_OK;
}

static akin_status check(const cli_args *args, akin_error *err) {
    static const cli_option_id opposites[][2] = {{CLI_FIELD, CLI_REPLACE}, {CLI_FIELD, CLI_WHERE}};
    static const cli_option_id for_vectors[] = {
        CLI_META,       CLI_META_NO_HEADER, CLI_ALLOW_REPEATS, CLI_VECTOR_COLUMN,
        CLI_INPUT_TYPE, CLI_HEADER,         CLI_NO_HEADER};
    bool has_file = args->operand_count == 2;
    if (args->given[CLI_WHERE] == has_file || args->given[CLI_SET] == has_file)
        return akin_fail(err, AKIN_INVALID,
                         "update needs either a FILE, or both --where and --set; --where '{}' "
                         "passes every row");
    for (size_t i = 0; i < AKIN_COUNT(for_vectors); i++)
        if (args->given[for_vectors[i]] && !args->fields.count)
            return akin_fail(err, AKIN_INVALID, "%s goes with --field",
                             cli_options[for_vectors[i]].name);
    return cli_check_opposites(args, opposites, AKIN_COUNT(opposites), err);
}

static const cli_option_use options[] = {
    {CLI_WHERE, "update the rows that pass this filter"},
    {CLI_SET, "the attributes to set in each of those"},
    {CLI_REPLACE, "remove the attributes that are not given"},
    {CLI_FIELD, "replace this field, or `vector` where there are none"},
    {CLI_META, "the ids of an array's rows: JSON or CSV, row for row"},
    {CLI_META_NO_HEADER, "the CSV of --meta has no header"},
    {CLI_ALLOW_REPEATS, "where ids repeat among the vectors, keep the last"},
    {CLI_FORMAT, CLI_FORMAT_NAMES " (default: detected)"},
    {CLI_VECTOR_COLUMN, "the column, key or array that has the vectors"},
    {CLI_INPUT_TYPE, CLI_INPUT_TYPE_HELP},
    {CLI_HEADER, "a CSV file of vectors has a header"},
    {CLI_NO_HEADER, "it has none (default: detected)"},
    {CLI_ID_COLUMN, "the column or key that has the ids"},
    {CLI_STRING_IDS, "keep ids as text, even if they are numbers"},
    CLI_TEXT_OPTIONS,
    {0},
};

const cli_command cli_update = {
    .name = "update",
    .synopsis = "NAME (FILE | --where JSON --set JSON)",
    .summary = "Change rows' attributes, or one of their fields",
    .details = "FILE is JSON or CSV. A row has an \"id\" and the attributes to set; JSON's null\n"
               "removes one. All the rows change, or none. An unknown id is an error.\n"
               "With --field, FILE is read as by add, but only the ids and that field are taken\n"
               "from it. The rows keep their attributes and their other fields.\n",
    .examples = "  echo '{\"id\": 17, \"lang\": \"de\", \"draft\": null}' | akin update docs -\n"
                "  akin update docs --where '{\"doc\": 7}' --set '{\"public\": true}'\n"
                "  akin update clips captions.jsonl --field text\n",
    .options = options,
    .min_operands = 1,
    .max_operands = 2,
    .check = check,
    .run = run,
};
