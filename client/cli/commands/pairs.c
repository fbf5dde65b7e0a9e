/* Pairs are streamed in batches. */
#include "client/cli/command.h"
#include "client/cli/pair_list.h"
#include "client/cli/read/id_pairs.h"
#include "client/cli/string_list.h"
#include "client/cli/write/progress.h"

#include <unistd.h>

enum { BATCH_PAIRS = 1 << 16, BATCH_BYTES = 4 << 20 };

typedef struct {
    akin_client *client;
    const cli_args *args;
    akin_value *collection;
    cli_weights weights;
    cli_source source;
    cli_id_pairs pairs;
    cli_pair_list list;
    cli_progress progress;
    float scores[BATCH_PAIRS], own_scores[BATCH_PAIRS * AKIN_MAX_FIELDS];
} scoring;

static akin_status take_pair(scoring *self, const char *const ids[2], cli_string_list *words,
                             akin_error *err) {
    int64_t integer;
    for (size_t i = 0; i < 2; i++) {
        if (cli_id_kind_of(self->collection) == AKIN_IDS_INTEGER)
            AKIN_TRY(cli_integer_id(self->collection, ids[i], &integer, err));
        AKIN_TRY(cli_string_list_append(words, ids[i], err));
    }
    return AKIN_OK;
}

static akin_status read_batch(scoring *self, cli_string_list *words, akin_error *err) {
    bool got = true;
    for (size_t bytes = 0; got && words->count / 2 < BATCH_PAIRS && bytes < BATCH_BYTES;
         bytes += self->pairs.record.lines.length) {
        const char *ids[2];
        AKIN_TRY(cli_id_pairs_next(&self->pairs, ids, &got, err));
        if (got && take_pair(self, ids, words, err) != AKIN_OK)
            return cli_locate_error(self->source.name, self->pairs.record.line, err);
    }
    return cli_string_list_as_ids(words, self->collection, err);
}

static akin_status score_batch(scoring *self, const akin_ids *ids, akin_error *err) {
    size_t fields = self->weights.fields.count;
    const akin_pairs_options options = AKIN_INIT(
        akin_pairs_options, .metric = self->args->metric, .weights = self->weights.weights,
        .weight_count = self->weights.count,
        .field_scores = self->list.fields ? self->own_scores : NULL, .field_count = fields);
    AKIN_TRY(akin_pairs(self->client, self->args->operands[0], ids, &options, self->scores, err));
    if (self->list.output.stream == stdout && isatty(STDOUT_FILENO))
        cli_progress_clear(&self->progress);
    for (size_t i = 0; i < ids->count / 2; i++)
        cli_pair_list_add(&self->list, cli_id_at(ids, 2 * i), cli_id_at(ids, 2 * i + 1),
                          self->scores[i], self->own_scores + i * fields);
    cli_progress_update(&self->progress, self->list.count);
    return cli_flush(self->list.output.stream, self->list.output.name, err);
}

static akin_status score_all(scoring *self, akin_error *err) {
    const cli_args *args = self->args;
    AKIN_TRY(cli_source_open_text(&self->source, args->operands[1], err));
    AKIN_TRY(cli_output_open(&self->list.output, args->output, err));
    self->list.form = cli_results_format_of(args->output, args->given[CLI_JSON]);
    AKIN_TRY(akin_info(self->client, args->operands[0], &self->collection, err));
    AKIN_TRY(cli_weights_read(args, self->collection, &self->weights, err));
    self->list.score_name = cli_score_name(self->collection, args->metric);
    self->list.fields = args->given[CLI_FIELD_SCORES] ? &self->weights.fields : NULL;
    self->pairs.are_integers = cli_id_kind_of(self->collection) == AKIN_IDS_INTEGER;
    cli_pair_list_begin(&self->list);
    for (;;) {
        CLI_SCOPED(cli_string_list_free) cli_string_list words = {0};
        AKIN_TRY(read_batch(self, &words, err));
        if (words.count == 0)
            return AKIN_OK;
        AKIN_TRY(score_batch(self, &words.ids, err));
    }
}

static akin_status run(akin_client *client, const cli_args *args, akin_error *err) {
    static scoring self;
    self.client = client;
    self.args = args;
    self.pairs.records.source = &self.source;
    self.pairs.records.delimiter = args->text.delimiter;
    self.pairs.records.quoting = args->text.quoting;
    self.pairs.has_header = args->given[CLI_HEADER];
    self.progress = cli_progress_start("Scoring", "pairs", SIZE_MAX);
    akin_status status = cli_output_close(&self.list.output, score_all(&self, err), err);
    cli_progress_clear(&self.progress);
    cli_source_close(&self.source);
    cli_csv_record_free(&self.pairs.record);
    akin_value_free(self.collection);
    return status;
}

static akin_status check(const cli_args *args, akin_error *err) {
    AKIN_TRY(cli_check_not_an_input("-o", args->output, args->operands + 1, 1, "pairs", err));
    return cli_check_text_output(args, err);
}

static const cli_option_use options[] = {
    {CLI_METRIC, "cosine, dot or l2 (default: the collection's, or each field's)"},
    CLI_WEIGHT_OPTION,
    CLI_FIELD_SCORES_OPTION,
    CLI_DELIMITER_OPTIONS,
    {CLI_HEADER, "the file has a header (default: detected, among integer ids)"},
    CLI_TEXT_OUTPUT_OPTION,
    {0},
};

const cli_command cli_pairs = {
    .name = "pairs",
    .synopsis = "NAME FILE",
    .summary = "Score pairs of rows, exactly",
    .details = "FILE has two ids a line, with a comma, a tab or a semicolon between them; - is\n"
               "standard input. An id that has one of those goes in double quotes. An unknown id\n"
               "is an error.\n",
    .examples = "  akin pairs docs candidates.csv --json\n"
                "  echo 17,23 | akin pairs docs - --metric l2\n",
    .options = options,
    .min_operands = 2,
    .max_operands = 2,
    .check = check,
    .run = run,
};
