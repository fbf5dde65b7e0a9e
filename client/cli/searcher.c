#include "client/cli/searcher.h"

#include "client/cli/command.h"
#include "client/cli/read/names.h"
#include "protocol/query_options.h"

#include <stdlib.h>

static akin_status read_weights(cli_searcher *self, const cli_text_list *texts, akin_error *err) {
    for (size_t i = 0, seen = 0, field; i < texts->count; i++) {
        const char *number;
        AKIN_TRY(cli_split_field(&self->fields, texts->texts[i], &field, &number, err));
        const char *name = self->fields.of[field].name;
        if (seen >> field & 1)
            return akin_fail(err, AKIN_INVALID, "the field \"%s\" has two weights", name);
        seen |= (size_t)1 << field;
        self->weights[i] = (akin_field_weight){name, strtod(number, NULL)};
    }
    return AKIN_OK;
}

static void choose_options(cli_searcher *self, const cli_args *args) {
    akin_search_options *options = &self->options;
    *options = args->search_options;
    options->size = sizeof *options;
    options->threshold = args->given[CLI_THRESHOLD] ? &args->threshold : NULL;
    options->k = args->k || options->threshold ? args->k : AKIN_DEFAULT_K;
    options->offset = args->offset;
    options->filter = &self->selection.filter;
    options->weights = self->weights;
    options->weight_count = args->weights.count;
    cli_results *results = &self->results;
    results->score_name = cli_score_name(self->selection.collection, args->metric);
    results->grouped = options->group_by != NULL;
    results->fields = args->given[CLI_FIELD_SCORES] ? &self->fields : NULL;
    results->vectors = args->given[CLI_VECTORS] ? &self->fields : NULL;
    results->ranks_before = options->per_group > 1 ? 0 : options->offset;
    results->format = cli_results_format_of(args->output, args->given[CLI_JSON]);
    if (!(self->selection.reading.flags & AKIN_WITHOUT_ATTRIBUTES) &&
        (results->format == CLI_AS_JSON ||
         (args->given[CLI_ATTRIBUTES] && results->format < CLI_AS_IVECS))) {
        results->all_attributes = args->given[CLI_ATTRIBUTES];
        self->options.flags |= AKIN_WITH_ATTRIBUTES;
        self->options.keys = self->selection.reading.keys;
    }
}

static akin_status check_vectors(const cli_results *results, akin_error *err) {
    if (results->vectors && results->format >= CLI_AS_IVECS)
        return akin_fail(err, AKIN_INVALID, "%s holds only ids; for --vectors write .jsonl or .csv",
                         results->output.name);
    for (size_t i = 0; results->vectors && i < results->vectors->count; i++)
        if (cli_is_listed(results->vectors->of[i].name, "query,rank,score,group,field_scores"))
            return akin_fail(err, AKIN_INVALID,
                             "a hit has a \"%s\" of its own, so --vectors cannot show the field of "
                             "that name; read the rows with akin get",
                             results->vectors->of[i].name);
    return AKIN_OK;
}

akin_status cli_searcher_open(cli_searcher *searcher, akin_client *client, const char *name,
                              const cli_args *args, akin_error *err) {
    searcher->client = client;
    searcher->name = name;
    AKIN_TRY(cli_output_open(&searcher->results.output, args->output, err));
    AKIN_TRY(cli_selection_read(client, name, args, &searcher->selection, err));
    searcher->fields = cli_fields_of(searcher->selection.collection);
    if (args->given[CLI_FIELD_SCORES] && !searcher->fields.count)
        return akin_fail(err, AKIN_INVALID, "--field-scores is for a collection with fields");
    AKIN_TRY(read_weights(searcher, &args->weights, err));
    choose_options(searcher, args);
    AKIN_TRY(check_vectors(&searcher->results, err));
    bool has_string_ids = cli_id_kind_of(searcher->selection.collection) == AKIN_IDS_STRING;
    return cli_results_check(&searcher->results, has_string_ids, searcher->options.k == 0, err);
}

typedef struct {
    cli_results *results;
    size_t first;
    const cli_id *labels;
} batch;

static akin_status write_part(void *context, const akin_part *part, akin_error *err) {
    const batch *self = context;
    return cli_results_write(self->results, part->hits, self->first + part->first,
                             self->labels + part->first, err);
}

/* Only an answer without a limit on k is streamed, since libakin can repeat a whole search if the
 * daemon is lost. */
akin_status cli_searcher_search(cli_searcher *searcher, const akin_matrix *queries,
                                const cli_id *labels, akin_error *err) {
    const akin_search_options *options = &searcher->options;
    batch self = {&searcher->results, searcher->results.queries, labels};
    akin_stream *stream;
    CLI_OWNED(akin_hits) *hits = NULL;
    if (options->k == 0) {
        AKIN_TRY(
            akin_search_begin(searcher->client, searcher->name, queries, options, &stream, err));
        return cli_for_each_stream_part(stream, write_part, &self, err);
    }
    AKIN_TRY(akin_search(searcher->client, searcher->name, queries, options, &hits, err));
    return write_part(&self, &(akin_part){.hits = hits}, err);
}

akin_status cli_searcher_finish(cli_searcher *searcher, akin_error *err) {
    cli_progress_clear(&searcher->results.progress);
    if (cli_size_of(searcher->selection.collection, "rows") == 0)
        fprintf(stderr, "%s has no rows, so there are no hits.\n",
                cli_text_of(searcher->selection.collection, "name").text);
    else if (searcher->results.queries > searcher->results.skipped && !searcher->results.hits &&
             !searcher->options.offset)
        fprintf(stderr, "No row passes%s, so there are no hits.\n",
                searcher->options.group_by    ? " and has the attribute to group by"
                : searcher->options.threshold ? " and reaches the threshold"
                                              : "");
    return cli_results_finish(&searcher->results, err);
}

void cli_searcher_close(cli_searcher *searcher) {
    cli_results_close(&searcher->results);
    cli_selection_free(&searcher->selection);
}

akin_status cli_check_text_output(const cli_args *args, akin_error *err) {
    const cli_results_format format = cli_results_format_of(args->output, false);
    if (format != CLI_UNWRITABLE && format < CLI_AS_IVECS)
        return AKIN_OK;
    return akin_fail(err, AKIN_UNSUPPORTED,
                     "%s cannot write .%s; use .jsonl, .csv or, for text, .txt", args->command,
                     cli_path_extension(args->output));
}
