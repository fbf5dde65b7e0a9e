/* Queries are streamed in batches, so neither they nor their hits are ever in memory together. */
#include "client/cli/asking.h"
#include "client/cli/command.h"
#include "client/cli/feed.h"
#include "client/cli/own_filters.h"
#include "client/cli/vector_text.h"
#include "protocol/common.h"

#include <stdlib.h>

#define BATCH_HITS ((size_t)4 << 20)
#define BATCH_QUERIES 4096 /* Enough to keep a GPU busy. */
#define FIRST_WATCHED_QUERIES 64
#define QUICK_SECONDS 0.2

typedef struct {
    akin_client *client;
    const char *name;
    cli_asking asking;
    cli_feed feed;
    cli_own_filters own;
    cli_words ids; /* The queries, if there is no feed. */
    cli_id labels[BATCH_QUERIES];
} search;

static akin_status check(const cli_args *args, akin_error *err) {
    if ((args->operand_count > 1) + args->given[CLI_VECTOR] + args->given[CLI_ID] != 1)
        return akin_fail(err, AKIN_INVALID,
                         "search needs either a FILE of queries, --vector or --id");
    for (size_t i = 0, dim; i < args->vectors.count; i++) {
        const char *text = args->vectors.texts[i], *sign = strchr(text, '=');
        if ((!sign && args->vectors.count > 1) || i == AKIN_MAX_FIELDS)
            return akin_fail(err, AKIN_INVALID,
                             "--vector may be given only once, or once for each FIELD=");
        AKIN_TRY(cli_parse_vector(sign ? sign + 1 : text, NULL, &dim, err));
    }
    static const cli_option_use of_a_file[] = {CLI_INPUT_OPTIONS};
    for (size_t i = 0; args->operand_count == 1 && i < AKIN_COUNT(of_a_file); i++)
        if (args->given[of_a_file[i].id])
            return akin_fail(err, AKIN_INVALID,
                             "options such as %s describe a FILE; leave them out with --vector "
                             "and --id",
                             cli_options[of_a_file[i].id].name);
    AKIN_TRY(cli_check_files(args, 1, err));
    AKIN_TRY(cli_check_spares("-o", args->output, args->operands + 1, args->operand_count - 1,
                              "queries", err));
    const cli_results_format *format;
    return cli_results_format_for(args->output, false, &format, err);
}

static akin_status answer(search *s, const akin_matrix *queries, akin_error *err) {
    akin_status status =
        cli_asking_search(&s->asking, s->asking.options.fields ? NULL : queries, s->labels, err);
    if (status != AKIN_OK)
        return s->feed.files ? cli_feed_blame(&s->feed, "query", err) : status;
    return cli_results_end_query(&s->asking.results, err);
}

static akin_status answer_vectors(search *s, const cli_text_list *texts, akin_error *err) {
    static double values[AKIN_MAX_FIELDS][AKIN_MAX_DIM];
    static akin_field_vectors given[AKIN_MAX_FIELDS];
    const akin_field_list *fields = &s->asking.weights.fields;
    for (size_t i = 0, field = 0; i < texts->count; i++) {
        const char *text = texts->texts[i];
        if (fields->count || strchr(text, '='))
            AKIN_TRY(cli_split_field(fields, text, &field, &text, err));
        given[i] = (akin_field_vectors){fields->of[field].name, {AKIN_F64, 1, 0, values[i]}, NULL};
        AKIN_TRY(cli_parse_vector(text, values[i], &given[i].vectors.dim, err));
    }
    if (fields->count) {
        s->asking.options.fields = given;
        s->asking.options.field_count = texts->count;
    } else {
        AKIN_TRY(cli_check_dim(s->asking.choice.collection,
                               &(cli_contents){"--vector", .dim = given->vectors.dim, .rows = 1},
                               err));
    }
    s->asking.results.expected_queries = 1;
    return answer(s, &given->vectors, err);
}

static akin_status answer_next_ids(search *s, size_t most, akin_error *err) {
    akin_ids ids = cli_words_slice(&s->ids, s->asking.results.queries, most);
    for (size_t i = 0; i < ids.count; i++)
        s->labels[i] = cli_id_at(&ids, i);
    s->asking.options.query_ids = &ids;
    akin_status status = ids.count ? answer(s, NULL, err) : AKIN_OK;
    s->asking.options.query_ids = NULL;
    return status;
}

static akin_status answer_next_vectors(search *s, size_t most, akin_error *err) {
    const cli_labels *labels = s->feed.contents->labels;
    AKIN_TRY(cli_feed_read(&s->feed, most, err));
    for (size_t i = 0; i < s->feed.rows; i++)
        s->labels[i] = cli_feed_label(&s->feed, i);
    if (labels)
        AKIN_TRY(cli_own_filters_read(&s->own, labels, err));
    s->asking.options.filters = s->own.filters;
    return s->feed.rows ? answer(s, s->feed.matrices, err) : AKIN_OK;
}

static size_t most_queries(const search *s) {
    return akin_min(BATCH_QUERIES, BATCH_HITS / akin_max(s->asking.options.k, 1));
}

/* The bar moves only between batches, and a full one may take a CPU minutes. So if someone is
 * watching, batches start small and grow for as long as they stay quick. */
static akin_status answer_batches(search *s, size_t total, akin_error *err) {
    s->asking.results.expected_queries = total;
    s->asking.progress = cli_progress_start("Searching", "queries", total);
    size_t queries = s->asking.progress.enabled ? FIRST_WATCHED_QUERIES : BATCH_QUERIES;
    for (;;) {
        size_t before = s->asking.results.queries, most = akin_min(queries, most_queries(s));
        double started = akin_now();
        AKIN_TRY((s->feed.files ? answer_next_vectors : answer_next_ids)(s, most, err));
        if (s->asking.results.queries == before)
            return AKIN_OK;
        if (queries < BATCH_QUERIES && akin_now() - started < QUICK_SECONDS)
            queries *= 4;
        cli_progress_update(&s->asking.progress, s->asking.results.queries);
    }
}

static akin_status answer_ids(search *s, const cli_args *args, akin_error *err) {
    AKIN_TRY(cli_words_add_lists(&s->ids, &args->ids, err));
    AKIN_TRY(cli_words_as_ids(&s->ids, s->asking.choice.collection, err));
    return answer_batches(s, s->ids.count, err);
}

static akin_status answer_files(search *s, const cli_args *args, akin_error *err) {
    const akin_value *collection = s->asking.choice.collection;
    cli_feed *feed = &s->feed;
    feed->fields = s->asking.weights.fields;
    if (!feed->fields.count && args->operand_count > 2)
        return akin_fail(err, AKIN_INVALID, "\"%s\" has no fields, so it takes one FILE", s->name);
    AKIN_TRY(cli_feed_open(feed, args, args->operands + 1, args->operand_count - 1,
                           cli_size_of(collection, "dim"), err));
    if (feed->fields.count) {
        s->asking.options.fields = feed->named;
        s->asking.options.field_count = feed->count;
    } else {
        AKIN_TRY(cli_check_dim(collection, feed->contents, err));
    }
    AKIN_TRY(cli_feed_make_room(feed, s->client, most_queries(s), err));
    return answer_batches(s, feed->contents->rows, err);
}

static akin_status run(akin_client *client, const cli_args *args, akin_error *err) {
    search s = {.client = client, .name = args->operands[0]};
    akin_status status = cli_asking_open(&s.asking, client, s.name, args, err);
    if (status == AKIN_OK && args->given[CLI_VECTOR])
        status = answer_vectors(&s, &args->vectors, err);
    else if (status == AKIN_OK)
        status = (args->given[CLI_ID] ? answer_ids : answer_files)(&s, args, err);
    cli_feed_close(&s.feed);
    cli_own_filters_clear(&s.own);
    cli_words_free(&s.ids);
    return cli_asking_close(&s.asking, status, err);
}

static const cli_option_use options[] = {
    {CLI_VECTOR, "one query, in place of a FILE"},
    {CLI_ID, "stored rows as the queries, each left out of its own hits"},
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
