#include "client/cli/commands/run_vectors.h"

#include "client/cli/ingest.h"
#include "client/cli/overwrite.h"
#include "client/cli/searcher.h"

#include <stdlib.h>

static akin_status label_rows(const cli_args *args, const cli_labels *labels, size_t count,
                              akin_rows *rows, akin_error *err) {
    bool has_attributes = false;
    for (size_t i = 0; i < labels->count; i++)
        has_attributes |= labels->attributes[i] != NULL;
    if (!args->meta && !labels->first.kind && !has_attributes)
        return AKIN_OK;
    if (labels->count != count)
        return akin_fail(err, AKIN_INVALID,
                         "%s has ids or attributes for %zu row%s, but the result has %zu; %s%s",
                         labels->file, labels->count, cli_plural(labels->count), count,
                         args->meta ? "they must match row for row" : "give its own with --meta",
                         args->meta && labels->count < count ? CLI_HEADER_OR_ROW : "");
    rows->ids = labels->first.kind ? &labels->ids : NULL;
    rows->attributes = has_attributes ? labels->attributes : NULL;
    if (!rows->ids || labels->ids_may_repeat || args->given[CLI_ALLOW_REPEATS])
        return AKIN_OK;
    cli_seen_ids seen = {0};
    size_t row = 0;
    akin_status status = cli_check_repeats(&seen, rows->ids, &row, err);
    free(seen.hashes);
    return status == AKIN_OK
               ? status
               : akin_fail(err, status, "%s, row %zu: %s", labels->file, row, err->message);
}

static akin_status prepare_rows(akin_client *client, const cli_args *args, cli_chain *chain,
                                cli_destination *to, cli_whole *meta, akin_rows *rows,
                                akin_error *err) {
    akin_matrix vectors;
    AKIN_TRY(cli_destination_choose_field(to, args, err));
    rows->field = to->field;
    if (args->meta) {
        CLI_OWNED(cli_reader) *reader = NULL;
        AKIN_TRY(cli_open_meta(args, args->meta, to->existing, &reader, err));
        AKIN_TRY(cli_whole_read(reader, true, meta, err));
    }
    AKIN_TRY(cli_chain_read_as_vectors(chain, client, args, to->existing, &vectors, err));
    AKIN_TRY(cli_check_replacement(args, "the result", vectors.rows, err));
    cli_destination_fit(to, args, vectors.dim, vectors.type < AKIN_F64 ? vectors.type : AKIN_F32);
    return label_rows(args, args->meta ? &meta->labels : &chain->files[0].labels, vectors.rows,
                      rows, err);
}

akin_status cli_run_into(akin_client *client, const cli_args *args, cli_chain *chain,
                         akin_error *err) {
    CLI_OWNED(akin_value) *existing = NULL;
    AKIN_TRY(cli_info_if_any(client, args->into, &existing, err));
    cli_destination to = {args->into, .existing = existing};
    CLI_SCOPED(cli_whole_free) cli_whole meta = {0};
    akin_rows rows = AKIN_INIT(akin_rows, .chain = &chain->chain);
    akin_write_result result = {.size = sizeof result};
    if (prepare_rows(client, args, chain, &to, &meta, &rows, err) != AKIN_OK)
        return cli_note_nothing_stored(err);
    const akin_write_options options = cli_write_options(args, &to);
    AKIN_TRY(akin_upsert(client, to.name, &rows, &options, &result, err));
    cli_report_ingest(args, &to, rows.ids != NULL, &result);
    return AKIN_OK;
}

static akin_status search(cli_searcher *searcher, const cli_args *args, cli_chain *chain,
                          akin_error *err) {
    const cli_labels *own = &chain->files[0].labels;
    akin_matrix queries;
    AKIN_TRY(cli_chosen_field(args, searcher->selection.collection, &searcher->options.field,
                              &(size_t){0}, err));
    AKIN_TRY(cli_chain_read_as_vectors(chain, searcher->client, args, NULL, &queries, err));
    const char *key = NULL;
    /* A row's own filter would be ignored here, which would give a wrong answer. */
    if (cli_labels_find_filter(own, &key))
        return akin_fail(err, AKIN_INVALID, "%s: only akin search takes a query's own \"%s\"",
                         own->file, key);
    cli_id *labels = calloc(queries.rows + 1, sizeof *labels);
    if (!labels)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for %zu queries", queries.rows);
    for (size_t i = 0; i < queries.rows; i++)
        labels[i] = own->first.kind && own->count == queries.rows ? cli_id_at(&own->ids, i)
                                                                  : (cli_id){.integer = (int64_t)i};
    searcher->options.chain = &chain->chain;
    searcher->results.expected_queries = queries.rows;
    akin_status status = cli_searcher_search(searcher, NULL, labels, err);
    if (status == AKIN_OK)
        status = cli_results_end_query(&searcher->results, err);
    free(labels);
    return status;
}

akin_status cli_run_search(akin_client *client, const cli_args *args, cli_chain *chain,
                           akin_error *err) {
    cli_searcher searcher;
    akin_status status = cli_searcher_open(&searcher, client, args->search, args, err);
    if (status == AKIN_OK)
        status = search(&searcher, args, chain, err);
    return cli_searcher_close(&searcher, status, err);
}
