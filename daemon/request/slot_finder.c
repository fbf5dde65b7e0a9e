#include "daemon/request/slot_finder.h"

#include <stdlib.h>

enum { BATCHES = 4, IDS_IN_A_BATCH = 1536 };
#define NO_SLOT UINT32_MAX

typedef struct {
    akin_task task;
    akin_slot_finder *finder;
    bool is_away;
    size_t count;
    akin_datum ids[IDS_IN_A_BATCH];
    uint32_t numbers[IDS_IN_A_BATCH]; /* Ordinals on the way to the worker, and slots on return. */
    akin_row_slots *lists[IDS_IN_A_BATCH];
} batch;

struct akin_slot_finder {
    const akin_snapshot *snapshot;
    size_t away;
    batch *filling;
    akin_found_fn *done;
    void *context;
    akin_error error;
    batch batches[BATCHES];
};

akin_slot_finder *akin_slot_finder_new(const akin_snapshot *snapshot) {
    akin_slot_finder *self = calloc(1, sizeof *self);
    if (self)
        self->snapshot = snapshot;
    return self;
}

static akin_status confirm(akin_task *task, akin_error *err) {
    (void)err;
    batch *own = AKIN_CONTAINER(task, batch, task);
    const akin_row *rows[AKIN_FOUND_AT_ONCE];
    for (size_t first = 0; first < own->count; first += AKIN_FOUND_AT_ONCE) {
        const size_t count = akin_min(own->count - first, AKIN_FOUND_AT_ONCE);
        akin_index_confirm(own->finder->snapshot->view, own->ids + first, own->numbers + first,
                           count, rows);
        for (size_t i = 0; i < count; i++)
            own->numbers[first + i] = rows[i] ? rows[i]->slot : NO_SLOT;
    }
    return AKIN_OK;
}

static void append(akin_row_slots *list, uint32_t slot) {
    list->slots[list->count++] = slot;
}

/* Takes the confirmed slots, and gives the other ids a full lookup. */
static void collect(batch *own) {
    const akin_snapshot *snapshot = own->finder->snapshot;
    const akin_row *rows[AKIN_FOUND_AT_ONCE];
    size_t left = 0;
    for (size_t i = 0; i < own->count; i++) {
        if (own->numbers[i] != NO_SLOT) {
            append(own->lists[i], own->numbers[i]);
            continue;
        }
        own->ids[left] = own->ids[i];
        own->lists[left++] = own->lists[i];
    }
    for (size_t first = 0; first < left; first += AKIN_FOUND_AT_ONCE) {
        const size_t count = akin_min(left - first, AKIN_FOUND_AT_ONCE);
        akin_index_find_many(&snapshot->collection->index, snapshot->view, own->ids + first, count,
                             rows);
        for (size_t i = 0; i < count; i++)
            if (rows[i])
                append(own->lists[first + i], rows[i]->slot);
    }
    own->count = 0;
}

static void end_if_idle(akin_slot_finder *self) {
    if (!self->done || self->away)
        return;
    self->done(self->context, self->error.status == AKIN_OK ? NULL : &self->error);
    free(self);
}

static void confirmed(akin_task *task) {
    batch *own = AKIN_CONTAINER(task, batch, task);
    collect(own);
    own->is_away = false;
    own->finder->away--;
    end_if_idle(own->finder);
}

static void submit(akin_slot_finder *self) {
    self->filling->is_away = true;
    self->away++;
    akin_workers_submit(self->snapshot->collection->resources->workers, NULL, &self->filling->task,
                        confirm, confirmed);
    self->filling = NULL;
}

bool akin_slot_finder_add(akin_slot_finder *finder, const akin_datum *ids, size_t count,
                          akin_row_slots *out) {
    for (size_t i = 0; !finder->filling && i < BATCHES; i++)
        if (!finder->batches[i].is_away)
            finder->filling = &finder->batches[i];
    batch *own = finder->filling;
    if (!own)
        return false;
    own->finder = finder;
    akin_index_guess(&finder->snapshot->collection->index, finder->snapshot->view, ids, count,
                     own->numbers + own->count);
    for (size_t i = 0; i < count; i++, own->count++) {
        own->ids[own->count] = ids[i];
        own->lists[own->count] = out;
    }
    if (own->count + AKIN_FOUND_AT_ONCE > IDS_IN_A_BATCH)
        submit(finder);
    return true;
}

void akin_slot_finder_finish(akin_slot_finder *finder, const akin_error *error, akin_found_fn *done,
                             void *context) {
    if (error)
        finder->error = *error;
    finder->done = done;
    finder->context = context;
    if (finder->filling)
        submit(finder);
    end_if_idle(finder);
}
