#include "client/cli/dense.h"

#include "client/cli/command.h"
#include "client/cli/fields.h"
#include "protocol/common.h"

#include <xxhash.h>

akin_status cli_dense_check(const cli_args *args, akin_error *err) {
    const char *const options[] = {"-o", "--attention", "--meta"};
    const char *const paths[] = {args->output, args->attention, args->meta};
    if (!args->output)
        return akin_fail(err, AKIN_INVALID, "%s needs -o OUT.npy", args->command);
    for (size_t i = 0; i < 3; i++) {
        AKIN_TRY(cli_check_spares(options[i], paths[i], args->operands + 1, 1, "queries", err));
        for (size_t other = 0; paths[i] && other < i; other++)
            if (paths[other] && cli_name_one_file(paths[i], paths[other]))
                return akin_fail(err, AKIN_INVALID, "%s and %s name the same file", options[other],
                                 options[i]);
    }
    AKIN_TRY(cli_array_check_path("-o", args->output, err));
    return cli_array_check_path("--attention", args->attention, err);
}

akin_status cli_dense_open(cli_dense *dense, akin_client *client, const cli_args *args,
                           const char *array_path, akin_error *err) {
    cli_feed *feed = &dense->feed;
    AKIN_TRY(cli_choice_read(client, args->operands[0], args, &dense->choice, err));
    const akin_value *collection = dense->choice.collection;
    AKIN_TRY(cli_chosen_field(args, collection, &dense->field, &dense->dim, err));
    AKIN_TRY(cli_feed_open(feed, args, args->operands + 1, 1, dense->dim, err));
    if (!akin_value_get(collection, "fields"))
        AKIN_TRY(cli_check_dim(collection, feed->contents, err));
    AKIN_TRY(cli_feed_make_room(feed, client, SIZE_MAX, err));
    dense->progress = cli_progress_start("Scoring", "queries", feed->contents->rows);
    if (args->meta)
        AKIN_TRY(cli_output_open(&dense->meta, args->meta, err));
    return array_path ? cli_array_open(&dense->array, array_path, feed->contents->rows, err)
                      : AKIN_OK;
}

/* They would be ignored, and an ignored filter is a wrong answer. */
static akin_status refuse_own_filters(const cli_labels *labels, akin_error *err) {
    const char *key;
    const cli_label *row = labels ? cli_labels_find_filter(labels, &key) : NULL;
    if (!row)
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID, "%s, line %zu: only akin search takes a query's own \"%s\"",
                     labels->file, row->line, key);
}

akin_status cli_dense_run(cli_dense *dense, cli_batch_asker *ask, void *context, akin_error *err) {
    for (cli_feed *feed = &dense->feed;;) {
        AKIN_TRY(cli_feed_read(feed, SIZE_MAX, err));
        AKIN_TRY(refuse_own_filters(feed->contents->labels, err));
        dense->columns_seen = 0;
        if ((feed->rows || !feed->rows_before) && ask(context, feed->matrices, err) != AKIN_OK)
            return cli_feed_blame(feed, "query", err);
        if (feed->rows == 0)
            return AKIN_OK;
    }
}

static void take_ids(cli_dense *self, const akin_ids *ids) {
    for (size_t i = 0; i < ids->count; i++) {
        cli_id id = cli_id_at(ids, i);
        self->columns_seen =
            id.string ? XXH3_64bits_withSeed(id.string, strlen(id.string), self->columns_seen)
                      : XXH3_64bits_withSeed(&id.integer, sizeof id.integer, self->columns_seen);
        if (self->meta.stream && self->feed.rows_before == 0) {
            fputs("{\"id\": ", self->meta.stream);
            cli_json_id(self->meta.stream, id);
            fputs("}\n", self->meta.stream);
        }
    }
}

akin_status cli_dense_write(cli_dense *dense, const akin_part *part, akin_error *err) {
    take_ids(dense, &part->ids);
    if (dense->feed.rows_before == 0) {
        dense->first_columns = dense->columns_seen;
        dense->array.columns = part->columns;
    }
    if (part->values.type == AKIN_TYPE_DEFAULT)
        return AKIN_OK;
    if (dense->columns_seen != dense->first_columns)
        return akin_fail(err, AKIN_INVALID,
                         "rows came or went while the queries were being read, so the columns "
                         "would not line up; try again");
    cli_progress_update(&dense->progress, dense->feed.rows_before + part->first);
    return cli_array_write(&dense->array, part->values.data, part->values.rows * part->values.dim,
                           err);
}

akin_status cli_dense_close(cli_dense *dense, akin_status outcome, akin_error *err) {
    cli_progress_clear(&dense->progress);
    if (dense->meta.name)
        outcome = cli_output_close(&dense->meta, outcome, err);
    outcome = cli_array_close(&dense->array, dense->feed.rows_before, outcome, err);
    cli_feed_close(&dense->feed);
    cli_choice_free(&dense->choice);
    return outcome;
}
