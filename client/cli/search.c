/* Queries are streamed in batches, so neither they nor their hits are ever in memory together. */
#include "client/cli/batch.h"
#include "client/cli/choice.h"
#include "client/cli/command.h"
#include "client/cli/own_filters.h"
#include "client/cli/progress.h"
#include "client/cli/results.h"
#include "client/cli/vector_text.h"
#include "protocol/common.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEFAULT_K 10
#define BATCH_HITS ((size_t)4 << 20)
#define BATCH_QUERIES 4096 /* Enough to keep a GPU busy. */
#define FIRST_WATCHED_QUERIES 64
#define QUICK_SECONDS 0.2

typedef struct {
    akin_client *client;
    const char *name;
    akin_search_options options;
    cli_choice choice;
    cli_reader *reader;
    cli_batch batch;
    cli_own_filters own;
    cli_words ids; /* The queries, if there is no reader. */
    cli_id labels[BATCH_QUERIES];
    cli_progress progress;
    cli_results results;
} search;

static bool are_one_file(const char *a, const char *b) {
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

static akin_status check(const cli_args *args, akin_error *err) {
    if ((args->operand_count == 2) + args->given[CLI_VECTOR] + args->given[CLI_ID] != 1)
        return akin_fail(err, AKIN_INVALID,
                         "search needs either a FILE of queries, --vector or --id");
    size_t dim;
    if (args->vector)
        AKIN_TRY(cli_parse_vector(args->vector, NULL, &dim, err));
    if (args->operand_count == 1 && (args->format || args->input_type || args->dim))
        return akin_fail(err, AKIN_INVALID,
                         "--format, --input-type and --dim describe a FILE; leave them out with "
                         "--vector and --id");
    if (args->output && args->operand_count == 2 && are_one_file(args->operands[1], args->output))
        return akin_fail(err, AKIN_INVALID, "-o %s would overwrite the queries; name another file",
                         args->output);
    const cli_results_format *format;
    return cli_results_format_for(args->output, false, &format, err);
}

/* The daemon counts queries within one request; the user counts from the start of the file. */
static akin_status blame_file(const search *s, akin_status status, akin_error *err) {
    const char *name = cli_reader_contents(s->reader)->name;
    const cli_labels *labels = cli_reader_contents(s->reader)->labels;
    for (const char *at = err->message; (at = strstr(at, "query ")) != NULL;) {
        at += strlen("query ");
        char *end;
        size_t query = strtoull(at, &end, 10);
        if (!isdigit((unsigned char)*at))
            continue;
        if (labels && query < labels->count && *end == ':')
            return akin_fail(err, status, "%s, line %zu%s", name, labels->rows[query].line, end);
        if (strstr(end, ", column") == end)
            return akin_fail(err, status, "%s: %.*s%zu%s", name, (int)(at - err->message),
                             err->message, s->results.queries + query, end);
    }
    return status;
}

static akin_status answer(search *s, const akin_matrix *queries, akin_error *err) {
    akin_hits *hits = NULL;
    akin_status status = akin_search(s->client, s->name, queries, &s->options, &hits, err);
    if (status != AKIN_OK)
        return s->reader ? blame_file(s, status, err) : status;
    if (s->results.output->stream == stdout && isatty(STDOUT_FILENO))
        cli_progress_clear(&s->progress);
    status = cli_results_write(&s->results, hits, s->labels, err);
    akin_hits_free(hits);
    return status;
}

static akin_status answer_vector(search *s, const char *text, akin_error *err) {
    static double values[AKIN_MAX_DIM];
    akin_matrix query = {.type = AKIN_F64, .rows = 1, .data = values};
    AKIN_TRY(cli_parse_vector(text, values, &query.dim, err));
    AKIN_TRY(cli_check_dim(s->choice.collection,
                           &(cli_contents){"--vector", AKIN_F64, query.dim, 1, NULL}, err));
    s->results.expected_queries = 1;
    return answer(s, &query, err);
}

static akin_status answer_next_ids(search *s, size_t most, akin_error *err) {
    akin_ids ids = cli_words_slice(&s->ids, s->results.queries, most);
    for (size_t i = 0; i < ids.count; i++)
        s->labels[i] =
            ids.integers ? (cli_id){.integer = ids.integers[i]} : (cli_id){ids.strings[i], 0};
    s->options.query_ids = &ids;
    akin_status status = ids.count ? answer(s, NULL, err) : AKIN_OK;
    s->options.query_ids = NULL;
    return status;
}

static akin_status answer_next_vectors(search *s, size_t most, akin_error *err) {
    const cli_labels *labels = cli_reader_contents(s->reader)->labels;
    AKIN_TRY(cli_batch_read(&s->batch, s->reader, most, err));
    for (size_t i = 0; i < s->batch.filled.rows; i++)
        s->labels[i] = labels && labels->rows[i].kind
                           ? (cli_id){labels->rows[i].string, labels->rows[i].integer}
                           : (cli_id){.integer = (int64_t)(s->results.queries + i)};
    if (labels)
        AKIN_TRY(cli_own_filters_read(&s->own, labels, err));
    s->options.filters = s->own.filters;
    return s->batch.filled.rows ? answer(s, &s->batch.filled, err) : AKIN_OK;
}

static size_t most_queries(const search *s) {
    return akin_min(BATCH_QUERIES, BATCH_HITS / s->options.k);
}

/* The bar moves only between batches, and a full one may take a CPU minutes. So if someone is
 * watching, batches start small and grow for as long as they stay quick. */
static akin_status answer_batches(search *s, size_t total, akin_error *err) {
    s->results.expected_queries = total;
    s->progress = cli_progress_start("Searching", "queries", total);
    size_t queries = s->progress.enabled ? FIRST_WATCHED_QUERIES : BATCH_QUERIES;
    for (;;) {
        size_t before = s->results.queries, most = akin_min(queries, most_queries(s));
        double started = akin_now();
        AKIN_TRY((s->reader ? answer_next_vectors : answer_next_ids)(s, most, err));
        if (s->results.queries == before)
            return AKIN_OK;
        if (queries < BATCH_QUERIES && akin_now() - started < QUICK_SECONDS)
            queries *= 4;
        cli_progress_update(&s->progress, s->results.queries);
    }
}

static akin_status answer_ids(search *s, const cli_args *args, akin_error *err) {
    AKIN_TRY(cli_words_add_lists(&s->ids, &args->ids, err));
    AKIN_TRY(cli_words_as_ids(&s->ids, s->choice.collection, err));
    return answer_batches(s, s->ids.count, err);
}

static akin_status answer_file(search *s, const cli_args *args, akin_error *err) {
    const akin_value *collection = s->choice.collection;
    const cli_reader_options input = cli_input_options(args, cli_size_of(collection, "dim"));
    AKIN_TRY(cli_reader_open(args->operands[1], &input, &s->reader, err));
    const cli_contents *contents = cli_reader_contents(s->reader);
    AKIN_TRY(cli_check_dim(collection, contents, err));
    AKIN_TRY(cli_batch_for(s->client, contents, most_queries(s), &s->batch, err));
    return answer_batches(s, contents->rows, err);
}

static akin_status prepare(search *s, const cli_args *args, akin_error *err) {
    cli_results *results = &s->results;
    AKIN_TRY(cli_results_format_for(args->output, args->given[CLI_JSON], &results->format, err));
    AKIN_TRY(cli_choice_read(s->client, s->name, args, &s->choice, err));
    if (cli_id_kind_of(s->choice.collection) == AKIN_IDS_STRING)
        AKIN_TRY(cli_results_check_string_ids(results, err));
    s->options.filter = &s->choice.filter;
    results->distances = strcmp(cli_text_of(s->choice.collection, "metric").text, "l2") == 0;
    results->grouped = args->group_by != NULL;
    if (!(s->choice.reading.flags & AKIN_WITHOUT_ATTRIBUTES) &&
        cli_results_show_attributes(results->format, args->given[CLI_ATTRIBUTES])) {
        results->all_attributes = args->given[CLI_ATTRIBUTES];
        s->options.flags = AKIN_WITH_ATTRIBUTES;
        s->options.keys = s->choice.reading.keys;
    }
    return AKIN_OK;
}

static akin_status answer_all(search *s, const cli_args *args, akin_error *err) {
    AKIN_TRY(prepare(s, args, err));
    if (args->vector)
        AKIN_TRY(answer_vector(s, args->vector, err));
    else
        AKIN_TRY(args->given[CLI_ID] ? answer_ids(s, args, err) : answer_file(s, args, err));
    if (cli_size_of(s->choice.collection, "rows") == 0)
        fprintf(stderr, "%s has no rows, so there are no hits.\n", cli_safe(s->name).text);
    else if (s->results.queries && !s->results.hits)
        fprintf(stderr, "No row passes%s, so there are no hits.\n",
                args->group_by ? " and has the attribute to group by" : "");
    return cli_results_finish(&s->results, err);
}

static akin_status run(akin_client *client, const cli_args *args, akin_error *err) {
    cli_output output;
    search s = {
        .client = client,
        .name = args->operands[0],
        .options = AKIN_INIT(akin_search_options, .k = args->k ? args->k : DEFAULT_K,
                             .group_by = args->group_by),
        .results = {.output = &output},
    };
    akin_status status = cli_output_open(&output, args->output, err);
    if (status == AKIN_OK)
        status = answer_all(&s, args, err);
    cli_progress_clear(&s.progress);
    cli_batch_free(&s.batch);
    cli_reader_close(s.reader);
    cli_own_filters_clear(&s.own);
    cli_words_free(&s.ids);
    cli_choice_free(&s.choice);
    return cli_output_close(&output, status, err);
}

static const cli_option_use options[] = {
    {CLI_VECTOR, "one query, in place of a FILE"},
    {CLI_ID, "stored rows as the queries, each left out of its own hits"},
    CLI_FILTER_OPTIONS,
    {CLI_GROUP_BY, "the best row of each of the k best values of an attribute"},
    {CLI_ATTRIBUTES, "show these attributes, or all (default: all in JSON)"},
    {CLI_NO_ATTRIBUTES, "show none"},
    {CLI_K, "hits for each query, 1 to 100000 (default: 10)"},
    {CLI_OUTPUT, "write to FILE: ids alone as .npy or .ivecs, JSON Lines as .jsonl or .json, else "
                 "what would be printed"},
    {CLI_FORMAT, CLI_FORMAT_HELP},
    {CLI_INPUT_TYPE, CLI_INPUT_TYPE_HELP},
    {CLI_DIM, "values in a row of a raw array (default: the collection's)"},
    {0},
};

const cli_command cli_search = {
    .name = "search",
    .synopsis = "NAME (FILE | --vector 1,2,3 | --id ID)",
    .summary = "Find each query's nearest rows, exactly",
    .details = "FILE is read as by akin add. Hits come best first, and ties go to the row that\n"
               "was added first. With l2 the score is the distance, so lower is better.\n"
               "Filters apply before the best k are chosen. A query in JSON Lines may have its\n"
               "own \"id\", \"where\", \"only\" and \"exclude\".\n",
    .examples = "  akin search docs --vector 0.1,-0.4,0.9 -k 3\n"
                "  akin search docs queries.npy --where '{\"lang\": \"en\"}' --json\n"
                "  akin search docs --id 17 --group-by doc --attributes title\n"
                "  akin search sift queries.fvecs -k 100 -o neighbours.ivecs\n",
    .options = options,
    .min_operands = 1,
    .max_operands = 2,
    .check = check,
    .run = run,
};
