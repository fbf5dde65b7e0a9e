#include "client/cli/meta_ahead.h"

#include <string.h>
#include <sys/stat.h>

static void *read_batch(void *context) {
    cli_meta_ahead *self = context;
    cli_labels *labels;
    self->error.status = cli_meta_read(self->reader, self->batch_rows, &labels, &self->error);
    return NULL;
}

/* A pipe is not read ahead, since a write that has failed would have to wait for its writer. */
static bool is_regular_file(const char *path) {
    struct stat facts;
    return strcmp(path, "-") != 0 && stat(path, &facts) == 0 && S_ISREG(facts.st_mode);
}

akin_status cli_meta_ahead_read(cli_meta_ahead *meta, cli_labels **out, akin_error *err) {
    if (meta->is_reading)
        pthread_join(meta->thread, NULL);
    else
        read_batch(meta);
    meta->is_reading = false;
    if (meta->error.status != AKIN_OK) {
        *err = meta->error;
        return err->status;
    }
    cli_labels_take(&meta->batch, cli_reader_contents(meta->reader)->labels);
    *out = &meta->batch;
    meta->is_reading = meta->batch.count && is_regular_file(meta->path) &&
                       pthread_create(&meta->thread, NULL, read_batch, meta) == 0;
    return AKIN_OK;
}

void cli_meta_ahead_close(cli_meta_ahead *meta) {
    if (meta->is_reading)
        pthread_join(meta->thread, NULL);
    cli_labels_free(&meta->batch);
    cli_reader_close(meta->reader);
}
