#include "client/cli/searcher.h"

#include "client/cli/iterate.h"
#include "protocol/query_options.h"

#include <stdlib.h>
#include <unistd.h>

static void choose_options(cli_searcher *self, const cli_args *args) {
    akin_search_options *options = &self->options;
    *options = args->search_options;
    options->size = sizeof *options;
    options->threshold = args->given[CLI_THRESHOLD] ? &args->threshold : NULL;
    options->k = args->k || options->threshold ? args->k : AKIN_DEFAULT_K;
    options->filter = &self->selection.filter;
    options->weights = self->weights.weights;
    options->weight_count = self->weights.count;
    cli_results *results = &self->results;
    results->score_name = cli_score_name(self->selection.collection, AKIN_METRIC_DEFAULT);
    results->grouped = options->group_by != NULL;
    results->fields = args->given[CLI_FIELD_SCORES] ? &self->weights.fields : NULL;
    results->format = cli_results_format_of(args->output, args->given[CLI_JSON]);
    if (!(self->selection.reading.flags & AKIN_WITHOUT_ATTRIBUTES) &&
        (results->format == CLI_AS_JSON ||
         (args->given[CLI_ATTRIBUTES] && results->format < CLI_AS_IVECS))) {
        results->all_attributes = args->given[CLI_ATTRIBUTES];
        self->options.flags |= AKIN_WITH_ATTRIBUTES;
        self->options.keys = self->selection.reading.keys;
    }
}

akin_status cli_searcher_open(cli_searcher *searcher, akin_client *client, const char *name,
                              const cli_args *args, akin_error *err) {
    *searcher = (cli_searcher){client, name, .results.output = &searcher->output};
    AKIN_TRY(cli_output_open(&searcher->output, args->output, err));
    AKIN_TRY(cli_selection_read(client, name, args, &searcher->selection, err));
    AKIN_TRY(cli_weights_read(args, searcher->selection.collection, &searcher->weights, err));
    choose_options(searcher, args);
    bool has_string_ids = cli_id_kind_of(searcher->selection.collection) == AKIN_IDS_STRING;
    return cli_results_check(&searcher->results, has_string_ids, searcher->options.k == 0, err);
}

akin_status cli_searcher_write(cli_searcher *searcher, const akin_hits *hits, size_t first,
                               const cli_id *queries, akin_error *err) {
    if (searcher->output.stream == stdout && isatty(STDOUT_FILENO))
        cli_progress_clear(&searcher->progress);
    return cli_results_write(&searcher->results, hits, first, queries, err);
}

typedef struct {
    cli_searcher *searcher;
    size_t first;
    const cli_id *labels;
} batch;

static akin_status write_part(void *context, const akin_part *part, akin_error *err) {
    const batch *self = context;
    return cli_searcher_write(self->searcher, part->hits, self->first + part->first,
                              self->labels + part->first, err);
}

/* Only an answer without a limit on k is streamed, since libakin can repeat a whole search if the
 * daemon is lost. */
akin_status cli_searcher_search(cli_searcher *searcher, const akin_matrix *queries,
                                const cli_id *labels, akin_error *err) {
    const akin_search_options *options = &searcher->options;
    batch self = {searcher, searcher->results.queries, labels};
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

static void explain_no_hits(const cli_searcher *self) {
    if (cli_size_of(self->selection.collection, "rows") == 0)
        fprintf(stderr, "%s has no rows, so there are no hits.\n",
                cli_text_of(self->selection.collection, "name").text);
    else if (self->results.queries && !self->results.hits)
        fprintf(stderr, "No row passes%s, so there are no hits.\n",
                self->options.group_by    ? " and has the attribute to group by"
                : self->options.threshold ? " and reaches the threshold"
                                          : "");
}

akin_status cli_searcher_close(cli_searcher *searcher, akin_status outcome, akin_error *err) {
    cli_progress_clear(&searcher->progress);
    if (outcome == AKIN_OK) {
        explain_no_hits(searcher);
        outcome = cli_results_finish(&searcher->results, err);
    }
    free(searcher->results.own_ids);
    cli_selection_free(&searcher->selection);
    return cli_output_close(&searcher->output, outcome, err);
}
