/* Queries are streamed in batches, so neither they nor their hits are ever in memory together. */
#include "client/cli/batch.h"
#include "client/cli/command.h"
#include "client/cli/print.h"
#include "client/cli/progress.h"
#include "client/cli/results.h"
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
#define SPACE " \t\r\n"

typedef struct {
    akin_client *client;
    const char *name;
    akin_search_options options;
    akin_value *collection;
    cli_reader *reader;
    cli_batch batch;
    cli_progress progress;
    cli_results results;
} search;

/* "1,2,3", also as JSON, pgvector and NumPy print it: "[1, 2, 3]", "[1. 2. 3.]". `values` may be
 * NULL. Commas and bare spaces do not mix, because "1,5 2,5" may mean one and a half. */
static akin_status parse_vector(const char *text, double *values, size_t *dim, akin_error *err) {
    const bool commas = strchr(text, ',');
    const char *at = text + strspn(text, SPACE);
    const char *closing = *at == '[' ? "]" : "";
    at += strlen(closing);
    for (size_t column = 0; column < AKIN_MAX_DIM; column++) {
        char *end;
        double value = strtod(at, &end);
        const char *next = end + strspn(end, SPACE);
        bool last = *next == *closing && (!*next || !next[1 + strspn(next + 1, SPACE)]);
        if (end == at || !(last || (commas ? *next == ',' : next > end)))
            return akin_fail(err, AKIN_INVALID,
                             "--vector takes numbers between commas, as in 0.5,-1,2e-3, but "
                             "column %zu is \"%.*s\"",
                             column, (int)akin_min(strcspn(at, ","), 40), at);
        if (values)
            values[column] = value;
        *dim = column + 1;
        if (last)
            return AKIN_OK;
        at = next + commas;
    }
    return akin_fail(err, AKIN_INVALID, "--vector takes at most %d numbers", AKIN_MAX_DIM);
}

static bool are_one_file(const char *a, const char *b) {
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

static akin_status check(const cli_args *args, akin_error *err) {
    if ((args->operand_count == 2) == args->given[CLI_VECTOR])
        return akin_fail(err, AKIN_INVALID, "search needs either a FILE of queries or --vector");
    size_t dim;
    if (args->vector)
        AKIN_TRY(parse_vector(args->vector, NULL, &dim, err));
    if (args->vector && (args->format || args->input_type || args->dim))
        return akin_fail(err, AKIN_INVALID,
                         "--format, --input-type and --dim describe a FILE; leave them out with "
                         "--vector");
    if (args->output && !args->vector && are_one_file(args->operands[1], args->output))
        return akin_fail(err, AKIN_INVALID, "-o %s would overwrite the queries; name another file",
                         args->output);
    const cli_results_format *format;
    return cli_results_format_for(args->output, false, &format, err);
}

/* The daemon counts queries within one request; the user counts from the start of the file. */
static akin_status blame_file(const search *s, akin_status status, akin_error *err) {
    const char *name = cli_reader_contents(s->reader)->name;
    for (const char *at = err->message; (at = strstr(at, "query ")) != NULL;) {
        at += strlen("query ");
        char *end;
        size_t query = strtoull(at, &end, 10);
        if (isdigit((unsigned char)*at) && strstr(end, ", column") == end)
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
    status = cli_results_write(&s->results, hits, err);
    akin_hits_free(hits);
    return status;
}

static akin_status answer_vector(search *s, const char *text, akin_error *err) {
    static double values[AKIN_MAX_DIM];
    akin_matrix query = {.type = AKIN_F64, .rows = 1, .data = values};
    AKIN_TRY(parse_vector(text, values, &query.dim, err));
    AKIN_TRY(
        cli_check_dim(s->collection, &(cli_contents){"--vector", AKIN_F64, query.dim, 1}, err));
    s->results.expected_queries = 1;
    return answer(s, &query, err);
}

/* The bar moves only between batches, and a full one may take a CPU minutes. So if someone is
 * watching, batches start small and grow for as long as they stay quick. */
static akin_status answer_batches(search *s, size_t total, akin_error *err) {
    s->progress = cli_progress_start("Searching", "queries", total);
    size_t queries = s->progress.enabled ? FIRST_WATCHED_QUERIES : BATCH_QUERIES;
    for (;;) {
        AKIN_TRY(cli_batch_read(&s->batch, s->reader, queries, err));
        if (s->batch.filled.rows == 0)
            return AKIN_OK;
        double started = akin_now();
        AKIN_TRY(answer(s, &s->batch.filled, err));
        if (queries < BATCH_QUERIES && akin_now() - started < QUICK_SECONDS)
            queries *= 4;
        cli_progress_update(&s->progress, s->results.queries);
    }
}

static akin_status answer_file(search *s, const cli_args *args, akin_error *err) {
    const cli_reader_options input = cli_input_options(args, cli_size_of(s->collection, "dim"));
    AKIN_TRY(cli_reader_open(args->operands[1], &input, &s->reader, err));
    const cli_contents *contents = cli_reader_contents(s->reader);
    AKIN_TRY(cli_check_dim(s->collection, contents, err));
    size_t max_queries = akin_min(BATCH_QUERIES, BATCH_HITS / s->options.k);
    AKIN_TRY(cli_batch_for(s->client, contents, max_queries, &s->batch, err));

    s->results.expected_queries = contents->rows;
    return answer_batches(s, contents->rows, err);
}

static akin_status answer_all(search *s, const cli_args *args, akin_error *err) {
    AKIN_TRY(cli_results_format_for(args->output, args->given[CLI_JSON], &s->results.format, err));
    AKIN_TRY(akin_info(s->client, s->name, &s->collection, err));
    s->results.distances = strcmp(cli_text_of(s->collection, "metric").text, "l2") == 0;
    AKIN_TRY(args->vector ? answer_vector(s, args->vector, err) : answer_file(s, args, err));
    if (cli_size_of(s->collection, "rows") == 0)
        fprintf(stderr, "%s has no rows, so there are no hits.\n", cli_safe(s->name).text);
    return cli_results_finish(&s->results, err);
}

static akin_status run(akin_client *client, const cli_args *args, akin_error *err) {
    cli_output output;
    search s = {
        .client = client,
        .name = args->operands[0],
        .options = AKIN_INIT(akin_search_options, .k = args->k ? args->k : DEFAULT_K),
        .results = {.output = &output},
    };
    akin_status status = cli_output_open(&output, args->output, err);
    if (status == AKIN_OK)
        status = answer_all(&s, args, err);
    cli_progress_clear(&s.progress);
    cli_batch_free(&s.batch);
    cli_reader_close(s.reader);
    akin_value_free(s.collection);
    return cli_output_close(&output, status, err);
}

static const cli_option_use options[] = {
    {CLI_VECTOR, "one query, in place of a FILE"},
    {CLI_K, "hits for each query, 1 to 100000 (default: 10)"},
    {CLI_OUTPUT, "write to FILE: ids alone as .npy or .ivecs, JSON Lines\nas .jsonl or .json, else "
                 "what would be printed"},
    {CLI_FORMAT, CLI_FORMAT_HELP},
    {CLI_INPUT_TYPE, CLI_INPUT_TYPE_HELP},
    {CLI_DIM, "values in a row of a raw array (default: the collection's)"},
    {0},
};

const cli_command cli_search = {
    .name = "search",
    .synopsis = "NAME (FILE | --vector 1,2,3)",
    .summary = "Find each query's nearest rows, exactly",
    .details = "FILE is read as by akin add. Hits come best first, and ties go to the row that\n"
               "was added first. With l2 the score is the distance, so lower is better.\n",
    .examples = "  akin search docs --vector 0.1,-0.4,0.9 -k 3\n"
                "  akin search docs queries.npy --json\n"
                "  akin search sift queries.fvecs -k 100 -o neighbours.ivecs\n",
    .options = options,
    .min_operands = 1,
    .max_operands = 2,
    .check = check,
    .run = run,
};
