/* Pairs are streamed in batches. */
#include "client/cli/command.h"
#include "client/cli/read/id_pairs.h"
#include "client/cli/searcher.h"

enum { BATCH_PAIRS = 1 << 16, BATCH_BYTES = 4 << 20 };

static akin_status read_batch(cli_id_pairs *pairs, const akin_value *collection,
                              cli_string_list *words, akin_error *err) {
    bool got = true;
    for (size_t bytes = 0; got && words->count / 2 < BATCH_PAIRS && bytes < BATCH_BYTES;
         bytes += pairs->record.lines.length) {
        const char *ids[2];
        AKIN_TRY(cli_id_pairs_next(pairs, ids, &got, err));
        for (size_t i = 0; got && i < 2; i++) {
            if (pairs->are_integers &&
                cli_integer_id(collection, ids[i], &(int64_t){0}, err) != AKIN_OK)
                return cli_locate_error(pairs->records.source->name, pairs->record.line, err);
            AKIN_TRY(cli_string_list_append(words, ids[i], err));
        }
    }
    return cli_string_list_as_ids(words, collection, err);
}

static akin_status score_batch(cli_searcher *searcher, akin_metric metric, const akin_ids *ids,
                               akin_error *err) {
    static float scores[BATCH_PAIRS], field_scores[BATCH_PAIRS * AKIN_MAX_FIELDS];
    cli_results *results = &searcher->results;
    const size_t fields = searcher->fields.count;
    const akin_pairs_options options =
        AKIN_INIT(akin_pairs_options, .metric = metric, .weights = searcher->weights,
                  .weight_count = searcher->options.weight_count,
                  .field_scores = results->fields ? field_scores : NULL, .field_count = fields);
    AKIN_TRY(akin_pairs(searcher->client, searcher->name, ids, &options, scores, err));
    cli_results_hide_progress(results);
    for (size_t i = 0; i < ids->count / 2; i++)
        cli_results_write_pair(results, cli_id_at(ids, 2 * i), cli_id_at(ids, 2 * i + 1), scores[i],
                               field_scores + i * fields);
    cli_progress_update(&results->progress, results->hits);
    return cli_flush(results->output.stream, results->output.name, err);
}

static void close_pairs(cli_id_pairs *pairs) {
    cli_source_close(pairs->records.source);
    cli_csv_record_free(&pairs->record);
}

static akin_status run(akin_client *client, const cli_args *args, akin_error *err) {
    static cli_source source;
    CLI_SCOPED(close_pairs)
    cli_id_pairs pairs = {.records = {.source = &source,
                                      .delimiter = args->text.delimiter,
                                      .quoting = args->text.quoting},
                          .has_header = args->given[CLI_HEADER]};
    CLI_SCOPED(cli_searcher_close) cli_searcher searcher = {0};
    AKIN_TRY(cli_source_open_text(&source, args->operands[1], err));
    AKIN_TRY(cli_searcher_open(&searcher, client, args->operands[0], args, err));
    pairs.are_integers = cli_id_kind_of(searcher.selection.collection) == AKIN_IDS_INTEGER;
    searcher.results.progress = cli_progress_start("Scoring", "pairs", SIZE_MAX);
    cli_results_csv_header(&searcher.results, "a,b,score");
    for (;;) {
        CLI_SCOPED(cli_string_list_free) cli_string_list words = {0};
        AKIN_TRY(read_batch(&pairs, searcher.selection.collection, &words, err));
        if (words.count == 0)
            return cli_output_commit(&searcher.results.output, err);
        AKIN_TRY(score_batch(&searcher, args->metric, &words.ids, err));
    }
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
