/* Queries are streamed in batches, so neither they nor their hits are ever in memory together. */
#include "client/cli/command.h"
#include "client/cli/input.h"
#include "client/cli/read/numbers.h"
#include "client/cli/searcher.h"

#include <stdlib.h>
#include <strings.h>

/* The "where", "only" and "exclude" that queries in JSON Lines carry. */
typedef struct {
    const akin_filter **filters; /* One or NULL for each query; NULL if none has any. */
    struct query_filter *storage;
    size_t count;
    char ignored[64][64]; /* The other keys that have been warned of. */
    size_t ignored_count;
} query_filters;

#define QUERY_KEYS "its keys are id, vector or the fields' names, where, only and exclude"

typedef struct query_filter {
    akin_filter filter;
    akin_ids only, exclude;
    json_t *query; /* Holds the text of string ids. */
} query_filter;

static akin_status no_memory(akin_error *err) {
    return akin_fail(err, AKIN_EXHAUSTED, "no memory for its filter");
}

static akin_status read_ids(const json_t *list, akin_ids *out, akin_error *err) {
    const size_t count = json_array_size(list);
    const bool are_strings = json_is_string(json_array_get(list, 0));
    const char **strings = are_strings ? calloc(count + 1, sizeof *strings) : NULL;
    int64_t *integers = are_strings ? NULL : calloc(count + 1, sizeof *integers);
    *out = (akin_ids){count, integers, strings};
    if (!strings && !integers)
        return no_memory(err);
    bool is_sound = json_is_array(list);
    for (size_t i = 0; is_sound && i < count; i++) {
        const json_t *id = json_array_get(list, i);
        is_sound = are_strings ? json_is_string(id) : json_is_integer(id);
        if (!are_strings)
            integers[i] = json_integer_value(id);
        else if (is_sound && strlen(strings[i] = json_string_value(id)) != json_string_length(id))
            return akin_fail(err, AKIN_INVALID, "an id must not hold a NUL");
    }
    return is_sound ? AKIN_OK
                    : akin_fail(err, AKIN_INVALID,
                                "\"only\" and \"exclude\" take a list of ids: all integers, or all "
                                "strings");
}

/* A file of rows serves as queries too, so most other keys only get a warning. A key that looks
 * like an option is refused, since the user would think that it was obeyed. */
static akin_status ignore_key(query_filters *all, const char *key, akin_error *err) {
    static const char *const misleading[] = {"where",   "only", "exclude",  "filter",
                                             "filters", "k",    "group_by", "threshold"};
    char name[sizeof all->ignored[0]];
    snprintf(name, sizeof name, "%s", key);
    for (size_t i = 0; i < AKIN_COUNT(misleading); i++)
        if (strcasecmp(name, misleading[i]) == 0)
            return akin_fail(err, AKIN_INVALID, "a query cannot have \"%s\"; " QUERY_KEYS, name);
    for (size_t i = 0; i < all->ignored_count; i++)
        if (strcmp(name, all->ignored[i]) == 0)
            return AKIN_OK;
    if (all->ignored_count < AKIN_COUNT(all->ignored)) {
        memcpy(all->ignored[all->ignored_count++], name, sizeof name);
        fprintf(stderr, "akin: ignoring a query's \"%s\"; " QUERY_KEYS "\n", cli_safe(name).text);
    }
    return AKIN_OK;
}

static akin_status read_member(const char *key, const json_t *value, query_filters *all,
                               query_filter *own, akin_error *err) {
    const bool is_where = strcmp(key, "where") == 0, is_only = strcmp(key, "only") == 0;
    if (!is_where && !is_only && strcmp(key, "exclude") != 0)
        return ignore_key(all, key, err);
    if (json_is_null(value))
        return AKIN_OK;
    if (is_where)
        return (own->filter.where = json_dumps(value, JSON_ENCODE_ANY)) ? AKIN_OK : no_memory(err);
    akin_ids *ids = is_only ? &own->only : &own->exclude;
    *(is_only ? &own->filter.only : &own->filter.exclude) = ids;
    return read_ids(value, ids, err);
}

static akin_status read_filter(akin_json json, query_filters *all, query_filter *own,
                               akin_error *err) {
    const char *key;
    json_t *value;
    own->filter.size = sizeof own->filter;
    AKIN_TRY(akin_json_parse(&json, &own->query, err));
    json_object_foreach(own->query, key, value) {
        AKIN_TRY(read_member(key, value, all, own, err));
    }
    return AKIN_OK;
}

static void free_ids(const akin_ids *ids) {
    free((void *)ids->strings);
    free((void *)ids->integers);
}

static void clear_query_filters(query_filters *all) {
    for (size_t i = 0; i < all->count; i++) {
        free((void *)all->storage[i].filter.where);
        json_decref(all->storage[i].query);
        free_ids(&all->storage[i].only);
        free_ids(&all->storage[i].exclude);
    }
    free(all->storage);
    free(all->filters);
    all->storage = NULL;
    all->filters = NULL;
    all->count = 0;
}

/* Clear the filters afterwards, after a failure too. */
static akin_status read_query_filters(query_filters *all, const cli_labels *labels,
                                      akin_error *err) {
    if (labels->bytes == 0)
        return AKIN_OK;
    all->filters = calloc(labels->count, sizeof(akin_filter *));
    all->storage = calloc(labels->count, sizeof *all->storage);
    if (!all->filters || !all->storage)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for %zu filters", labels->count);
    all->count = labels->count;
    for (size_t i = 0; i < labels->count; i++) {
        const cli_label *query = &labels->rows[i];
        if (!query->attributes)
            continue;
        if (read_filter((akin_json){query->attributes}, all, &all->storage[i], err) != AKIN_OK)
            return akin_fail(err, err->status, "%s, line %zu: %s", labels->file, query->line,
                             err->message);
        all->filters[i] = &all->storage[i].filter;
    }
    return AKIN_OK;
}

#define BATCH_HITS ((size_t)4 << 20)
#define BATCH_QUERIES 4096 /* This many queries keep a GPU busy. */
#define FIRST_WATCHED_QUERIES 64
#define QUICK_SECONDS 0.2

typedef struct {
    cli_searcher searcher;
    cli_input input;
    query_filters query_filters;
    cli_string_list ids; /* The stored rows that are the queries, if no file is. */
    cli_id labels[BATCH_QUERIES];
} search;

static akin_status parse_vector(const char *text, double *values, size_t *dim, akin_error *err) {
    if (strpbrk(text, ";|") || (*text && text[strlen(text) - 1] == ','))
        return akin_fail(err, AKIN_INVALID,
                         "--vector takes one vector, with commas between values");
    if (cli_read_list(text, values, values ? AKIN_MAX_DIM : 0, dim, err) != AKIN_OK)
        return akin_fail(err, AKIN_INVALID, "--vector takes numbers such as 0.5,-1,2e-3, but %s",
                         err->message);
    return *dim <= AKIN_MAX_DIM
               ? AKIN_OK
               : akin_fail(err, AKIN_INVALID, "--vector takes at most %d numbers", AKIN_MAX_DIM);
}

static akin_status check(const cli_args *args, akin_error *err) {
    if ((args->operand_count > 1) + args->given[CLI_VECTOR] + args->given[CLI_ID] != 1)
        return akin_fail(err, AKIN_INVALID,
                         "search needs either a FILE of queries, --vector or --id");
    if (args->given[CLI_SKIP_UNKNOWN] && !args->given[CLI_ID])
        return akin_fail(err, AKIN_INVALID, "--skip-unknown goes with --id");
    for (size_t i = 0, dim; i < args->vectors.count; i++) {
        const char *text = args->vectors.texts[i], *sign = strchr(text, '=');
        if ((!sign && args->vectors.count > 1) || i == AKIN_MAX_FIELDS)
            return akin_fail(err, AKIN_INVALID,
                             "--vector may be given only once, or once for each FIELD=");
        AKIN_TRY(parse_vector(sign ? sign + 1 : text, NULL, &dim, err));
    }
    static const cli_option_use of_a_file[] = {CLI_INPUT_OPTIONS};
    for (size_t i = 0; args->operand_count == 1 && i < AKIN_COUNT(of_a_file); i++)
        if (args->given[of_a_file[i].id])
            return akin_fail(err, AKIN_INVALID,
                             "options such as %s describe a FILE; leave them out with --vector "
                             "and --id",
                             cli_options[of_a_file[i].id].name);
    AKIN_TRY(cli_check_files(args, 1, err));
    AKIN_TRY(cli_check_not_an_input("-o", args->output, args->operands + 1, args->operand_count - 1,
                                    "queries", err));
    return cli_results_check_path(args->output, err);
}

static akin_status answer(search *s, const akin_matrix *queries, akin_error *err) {
    akin_status status = cli_searcher_search(
        &s->searcher, s->searcher.options.fields ? NULL : queries, s->labels, err);
    if (status != AKIN_OK)
        return s->input.files ? cli_input_locate_error(&s->input, "query", err) : status;
    return cli_results_end_query(&s->searcher.results, err);
}

static akin_status answer_vectors(search *s, const cli_text_list *texts, akin_error *err) {
    static double values[AKIN_MAX_FIELDS][AKIN_MAX_DIM];
    static akin_field_vectors given[AKIN_MAX_FIELDS];
    const akin_field_list *fields = &s->searcher.fields;
    for (size_t i = 0, field = 0; i < texts->count; i++) {
        const char *text = texts->texts[i];
        if (fields->count || strchr(text, '='))
            AKIN_TRY(cli_split_field(fields, text, &field, &text, err));
        given[i] = (akin_field_vectors){fields->of[field].name, {AKIN_F64, 1, 0, values[i]}, NULL};
        AKIN_TRY(parse_vector(text, values[i], &given[i].vectors.dim, err));
    }
    if (fields->count) {
        s->searcher.options.fields = given;
        s->searcher.options.field_count = texts->count;
    } else {
        AKIN_TRY(cli_check_dim(s->searcher.selection.collection,
                               &(cli_contents){"--vector", .dim = given->vectors.dim, .rows = 1},
                               err));
    }
    s->searcher.results.expected_queries = 1;
    return answer(s, &given->vectors, err);
}

static akin_status answer_next_ids(search *s, size_t most, akin_error *err) {
    akin_ids ids = akin_ids_slice(&s->ids.ids, s->searcher.results.queries, most);
    for (size_t i = 0; i < ids.count; i++)
        s->labels[i] = cli_id_at(&ids, i);
    s->searcher.options.query_ids = &ids;
    akin_status status = ids.count ? answer(s, NULL, err) : AKIN_OK;
    s->searcher.options.query_ids = NULL;
    return status;
}

static akin_status answer_next_vectors(search *s, size_t most, akin_error *err) {
    const cli_labels *labels = s->input.contents->labels;
    AKIN_TRY(cli_input_read(&s->input, most, err));
    for (size_t i = 0; i < s->input.rows; i++)
        s->labels[i] = cli_input_label(&s->input, i);
    akin_status status = labels ? read_query_filters(&s->query_filters, labels, err) : AKIN_OK;
    s->searcher.options.filters = s->query_filters.filters;
    if (status == AKIN_OK && s->input.rows)
        status = answer(s, s->input.matrices, err);
    s->searcher.options.filters = NULL;
    clear_query_filters(&s->query_filters);
    return status;
}

static size_t most_queries(const search *s) {
    const akin_search_options *options = &s->searcher.options;
    size_t hits = akin_max(options->k, 1) * akin_max(options->per_group, 1);
    if (options->flags & AKIN_WITH_VECTORS)
        hits *= cli_size_of(s->searcher.selection.collection, "dim");
    return akin_min(BATCH_QUERIES, akin_ceil_div(BATCH_HITS, hits));
}

/* The bar moves only between batches, and a full one may take a CPU minutes. So if someone is
 * watching, batches start small and grow for as long as they stay quick. */
static akin_status answer_batches(search *s, size_t total, akin_error *err) {
    cli_results *results = &s->searcher.results;
    results->expected_queries = total;
    results->progress = cli_progress_start("Searching", "queries", total);
    size_t queries = results->progress.enabled ? FIRST_WATCHED_QUERIES : BATCH_QUERIES;
    for (;;) {
        size_t before = results->queries, most = akin_min(queries, most_queries(s));
        double started = akin_now();
        AKIN_TRY((s->input.files ? answer_next_vectors : answer_next_ids)(s, most, err));
        if (results->queries == before)
            return AKIN_OK;
        if (queries < BATCH_QUERIES && akin_now() - started < QUICK_SECONDS)
            queries *= 4;
        cli_progress_update(&results->progress, results->queries);
    }
}

static akin_status answer_ids(search *s, const cli_args *args, akin_error *err) {
    AKIN_TRY(cli_string_list_add_lists(&s->ids, &args->ids, err));
    AKIN_TRY(cli_string_list_as_ids(&s->ids, s->searcher.selection.collection, err));
    return answer_batches(s, s->ids.count, err);
}

static akin_status answer_files(search *s, const cli_args *args, akin_error *err) {
    const akin_value *collection = s->searcher.selection.collection;
    cli_input *input = &s->input;
    input->fields = s->searcher.fields;
    if (!input->fields.count && args->operand_count > 2)
        return akin_fail(err, AKIN_INVALID, "\"%s\" has no fields, so it takes one FILE",
                         s->searcher.name);
    AKIN_TRY(cli_input_open(input, args, args->operands + 1, args->operand_count - 1,
                            cli_size_of(collection, "dim"), err));
    if (input->fields.count) {
        s->searcher.options.fields = input->named;
        s->searcher.options.field_count = input->count;
    } else {
        AKIN_TRY(cli_check_dim(collection, input->contents, err));
    }
    AKIN_TRY(cli_input_make_room(input, s->searcher.client, most_queries(s), err));
    return answer_batches(s, input->contents->rows, err);
}

static void release(search *s) {
    cli_input_close(&s->input);
    cli_string_list_free(&s->ids);
    cli_searcher_close(&s->searcher);
}

static akin_status run(akin_client *client, const cli_args *args, akin_error *err) {
    CLI_SCOPED(release) search s = {0};
    AKIN_TRY(cli_searcher_open(&s.searcher, client, args->operands[0], args, err));
    AKIN_TRY(args->given[CLI_VECTOR] ? answer_vectors(&s, &args->vectors, err)
             : args->given[CLI_ID]   ? answer_ids(&s, args, err)
                                     : answer_files(&s, args, err));
    return cli_searcher_finish(&s.searcher, err);
}

static const cli_option_use options[] = {
    {CLI_VECTOR, "one query, in place of a FILE"},
    {CLI_ID, "stored rows as the queries, each left out of its own hits"},
    CLI_SKIP_UNKNOWN_OPTION,
    CLI_HIT_OPTIONS,
    CLI_HIT_OUTPUT_OPTION,
    CLI_INPUT_OPTIONS,
    {0},
};

const cli_command cli_search = {
    .name = "search",
    .synopsis = "NAME (FILE | --vector 1,2,3 | --id ID)",
    .summary = "Find each query's nearest rows, exactly",
    .details = "FILE is read as by akin add. Hits come best first, and ties go to the row that\n"
               "was added first. With l2 the score is the distance, so lower is better.\n"
               "Filters apply before the best k are chosen. A query in JSON Lines may have its\n"
               "own \"id\", \"where\", \"only\" and \"exclude\".\n"
               "For a collection with fields, give FIELD=FILE or --vector FIELD=1,2,3 for each\n"
               "field that the queries have, or JSON Lines with a key for each.\n",
    .examples = "  akin search docs --vector 0.1,-0.4,0.9 -k 3\n"
                "  akin search docs queries.npy --where '{\"lang\": \"en\"}' --json\n"
                "  akin search docs --id 17 --group-by doc --attributes title\n"
                "  akin search docs --id 17 --threshold 0.9\n"
                "  akin search clips image=frames.npy text=words.npy --weight text=0.3\n"
                "  akin search sift queries.fvecs -k 100 -o neighbours.ivecs\n",
    .options = options,
    .min_operands = 1,
    .max_operands = 1 + AKIN_MAX_FIELDS,
    .check = check,
    .run = run,
};
