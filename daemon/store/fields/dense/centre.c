#include "daemon/store/fields/dense/centre.h"

#include <stdlib.h>

typedef struct {
    akin_move_job step;
    akin_collection *collection;
    akin_view *sampled; /* Held so that the sample's slots are not reused before the first step. */
    akin_sample sample;
} move;

static void move_if_due(akin_collection *collection);

static void stepped(akin_job *job) {
    move *self = AKIN_CONTAINER(job, move, step.job);
    akin_collection *collection = self->collection;
    akin_view_release(self->sampled);
    akin_collection_clean_up(collection);
    self->sampled = NULL;
    self->step.sample = NULL;

    bool stopped = job->error.status != AKIN_OK || collection->dropped;
    if (!stopped && !self->step.arrived) {
        akin_engine_submit(collection->resources->engine, job, stepped);
        return;
    }
    free(self);
    collection->centre.moving = false;
    /* A move may stop halfway: searches work with two centres, and the next move continues it. */
    if (!stopped)
        move_if_due(collection);
    akin_collection_release(collection);
}

static void move_if_due(akin_collection *collection) {
    size_t rows = collection->view->live->rows;
    if (collection->centre.moving || rows < AKIN_TILE_ROWS ||
        collection->centre.changes <= collection->centre.rows / 4)
        return;
    move *self = malloc(sizeof *self);
    if (!self)
        return; /* Only speed is at stake, and the next commit tries again. */
    self->step =
        (akin_move_job){{.kind = &akin_move_kind}, &collection->table, &self->sample, false};
    self->collection = akin_collection_hold(collection);
    self->sampled = collection->view;
    self->sampled->references++;
    akin_sample_view(self->sampled, &self->sample);
    collection->centre.moving = true;
    collection->centre.rows = rows;
    collection->centre.changes = 0;
    akin_engine_submit(collection->resources->engine, &self->step.job, stepped);
}

void akin_centre_note_commit(const akin_field_work *encoded, size_t changes) {
    akin_collection *collection = encoded->collection;
    collection->centre.changes += changes;
    if (encoded->dense.encode.took_sample) {
        collection->centre.rows = collection->view->live->rows;
        collection->centre.changes = 0;
    }
    move_if_due(collection);
}
