#include "daemon/store/centre.h"

#include <stdlib.h>

typedef struct {
    akin_move_job step;
    akin_collection *collection;
    akin_sample sample;
} move;

static void stepped(akin_job *job) {
    move *self = AKIN_CONTAINER(job, move, step.job);
    akin_collection *collection = self->collection;
    bool halted = job->error.status != AKIN_OK || collection->dropped;
    if (!halted && !self->step.arrived) {
        akin_engine_submit(collection->engine, job, stepped);
        return;
    }
    free(self);
    collection->moving = false;
    /* Searches are right between two centres too, and the next move takes up a halted one. */
    if (!halted)
        akin_centre_follow(collection);
    akin_collection_release(collection);
}

void akin_centre_follow(akin_collection *collection) {
    if (collection->centred_rows == 0)
        collection->centred_rows = collection->rows; /* The first commit brought its own. */
    if (collection->moving || collection->rows == 0 ||
        collection->rows < 2 * collection->centred_rows)
        return;
    move *self = malloc(sizeof *self);
    if (!self)
        return; /* Only speed is at stake, and the next commit tries again. */
    self->step =
        (akin_move_job){{.kind = &akin_move_kind}, &collection->table, &self->sample, false};
    self->collection = akin_collection_hold(collection);
    self->sample.count = akin_min(collection->rows, AKIN_SAMPLE_ROWS);
    akin_slots_sample(collection->slots.live, collection->rows, self->sample.count,
                      self->sample.slots);
    collection->moving = true;
    collection->centred_rows = collection->rows;
    akin_engine_submit(collection->engine, &self->step.job, stepped);
}
