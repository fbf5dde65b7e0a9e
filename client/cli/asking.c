#include "client/cli/asking.h"

#include "client/cli/walk.h"

#include <unistd.h>

enum { DEFAULT_K = 10 };

static void choose_options(cli_asking *self, const cli_args *args) {
    akin_search_options *options = &self->options;
    *options = args->search_options;
    options->size = sizeof *options;
    options->threshold = args->given[CLI_THRESHOLD] ? &args->threshold : NULL;
    options->k = args->k || options->threshold ? args->k : DEFAULT_K;
    options->filter = &self->choice.filter;
    options->weights = self->weights.weights;
    options->weight_count = self->weights.count;
    cli_results *results = &self->results;
    results->score_name = cli_score_name(self->choice.collection, AKIN_METRIC_DEFAULT);
    results->grouped = options->group_by != NULL;
    if (args->given[CLI_FIELD_SCORES]) {
        results->fields = &self->weights.fields;
        self->options.flags |= AKIN_WITH_FIELD_SCORES;
    }
    if (!(self->choice.reading.flags & AKIN_WITHOUT_ATTRIBUTES) &&
        cli_results_show_attributes(results->format, args->given[CLI_ATTRIBUTES])) {
        results->all_attributes = args->given[CLI_ATTRIBUTES];
        self->options.flags |= AKIN_WITH_ATTRIBUTES;
        self->options.keys = self->choice.reading.keys;
    }
}

akin_status cli_asking_open(cli_asking *asking, akin_client *client, const char *name,
                            const cli_args *args, akin_error *err) {
    *asking = (cli_asking){client, name, .results.output = &asking->output};
    cli_results *results = &asking->results;
    AKIN_TRY(cli_output_open(&asking->output, args->output, err));
    AKIN_TRY(cli_results_format_for(args->output, args->given[CLI_JSON], &results->format, err));
    AKIN_TRY(cli_choice_read(client, name, args, &asking->choice, err));
    AKIN_TRY(cli_weights_read(args, asking->choice.collection, &asking->weights, err));
    choose_options(asking, args);
    if (cli_id_kind_of(asking->choice.collection) == AKIN_IDS_STRING)
        AKIN_TRY(cli_results_check_string_ids(results, err));
    return asking->options.k ? AKIN_OK : cli_results_check_ragged(results, err);
}

akin_status cli_asking_write(cli_asking *asking, const akin_hits *hits, size_t first,
                             const cli_id *queries, akin_error *err) {
    if (asking->output.stream == stdout && isatty(STDOUT_FILENO))
        cli_progress_clear(&asking->progress);
    return cli_results_write(&asking->results, hits, first, queries, err);
}

typedef struct {
    cli_asking *asking;
    size_t first;
    const cli_id *labels;
} batch;

static akin_status write_part(void *context, const akin_part *part, akin_error *err) {
    const batch *self = context;
    return cli_asking_write(self->asking, part->hits, self->first + part->first,
                            self->labels + part->first, err);
}

/* Only an answer without a bound is taken in parts, since a whole one is repeated if the daemon is
 * lost. */
akin_status cli_asking_search(cli_asking *asking, const akin_matrix *queries, const cli_id *labels,
                              akin_error *err) {
    const akin_search_options *options = &asking->options;
    batch self = {asking, asking->results.queries, labels};
    akin_stream *stream;
    akin_hits *hits;
    if (options->k == 0) {
        AKIN_TRY(akin_search_begin(asking->client, asking->name, queries, options, &stream, err));
        return cli_walk_stream(stream, write_part, &self, err);
    }
    AKIN_TRY(akin_search(asking->client, asking->name, queries, options, &hits, err));
    akin_status status = write_part(&self, &(akin_part){.hits = hits}, err);
    akin_hits_free(hits);
    return status;
}

static void explain_silence(const cli_asking *self) {
    if (cli_size_of(self->choice.collection, "rows") == 0)
        fprintf(stderr, "%s has no rows, so there are no hits.\n",
                cli_text_of(self->choice.collection, "name").text);
    else if (self->results.queries && !self->results.hits)
        fprintf(stderr, "No row passes%s, so there are no hits.\n",
                self->options.group_by    ? " and has the attribute to group by"
                : self->options.threshold ? " and reaches the threshold"
                                          : "");
}

akin_status cli_asking_close(cli_asking *asking, akin_status outcome, akin_error *err) {
    cli_progress_clear(&asking->progress);
    if (outcome == AKIN_OK) {
        explain_silence(asking);
        outcome = cli_results_finish(&asking->results, err);
    }
    cli_results_free(&asking->results);
    cli_choice_free(&asking->choice);
    return cli_output_close(&asking->output, outcome, err);
}
