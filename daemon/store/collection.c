#include "daemon/store/collection.h"

#include <stdio.h>
#include <stdlib.h>

akin_status akin_collection_new(akin_engine *engine, const char *name, const akin_spec *spec,
                                akin_collection **out, akin_error *err) {
    if (spec->dim == 0)
        return akin_fail(err, AKIN_INVALID, "creating \"%s\" needs its dimension, \"dim\"", name);
    akin_collection *self = calloc(1, sizeof *self);
    if (!self)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for a collection");
    snprintf(self->name, sizeof self->name, "%s", name);
    self->spec = *spec;
    self->spec.metric = spec->metric ? spec->metric : AKIN_COSINE;
    self->spec.type = spec->type ? spec->type : AKIN_F32;
    self->engine = engine;
    self->references = 1;
    self->version = 1;
    akin_table_init(&self->table, self->spec.dim, self->spec.type, self->spec.metric);
    *out = self;
    return AKIN_OK;
}

akin_collection *akin_collection_hold(akin_collection *collection) {
    collection->references++;
    return collection;
}

static void submit_trim(akin_collection *self, size_t slots, void (*done)(akin_job *job)) {
    self->trim = (akin_trim_job){{.kind = &akin_trim_kind}, &self->table, slots};
    akin_engine_submit(self->engine, &self->trim.job, done);
}

static void emptied(akin_job *job) {
    akin_collection *self = AKIN_CONTAINER(job, akin_collection, trim.job);
    akin_view_release(self->view);
    akin_slots_destroy(&self->slots);
    free(self);
}

void akin_collection_release(akin_collection *collection) {
    if (collection && --collection->references == 0)
        submit_trim(collection, 0, emptied);
}

akin_status akin_collection_check_spec(const akin_collection *collection, const akin_spec *spec,
                                       akin_error *err) {
    const akin_spec *own = &collection->spec;
    if (spec->dim)
        AKIN_TRY(akin_collection_check_dim(collection, spec->dim, "vectors", err));
    if (spec->metric && spec->metric != own->metric)
        return akin_fail(err, AKIN_INVALID,
                         "\"%s\" has the metric %s, not %s; leave the metric out, or use another "
                         "name",
                         collection->name, akin_metric_name(own->metric),
                         akin_metric_name(spec->metric));
    if (spec->type && spec->type != own->type)
        return akin_fail(err, AKIN_INVALID,
                         "\"%s\" stores %s, not %s; leave the type out, or use another name",
                         collection->name, akin_type_name(own->type), akin_type_name(spec->type));
    if (spec->ephemeral && !own->ephemeral)
        return akin_fail(err, AKIN_INVALID,
                         "\"%s\" is not ephemeral; leave that out, or use another name",
                         collection->name);
    return AKIN_OK;
}

akin_status akin_collection_check_dim(const akin_collection *collection, size_t dim,
                                      const char *what, akin_error *err) {
    if (dim == collection->spec.dim)
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID,
                     "wrong dimension: the %s have %zu columns, but \"%s\" has %u; use %s of the "
                     "same model, or another collection",
                     what, dim, collection->name, collection->spec.dim, what);
}

akin_status akin_collection_view(akin_collection *collection, akin_view **out, akin_error *err) {
    if (!collection->view) {
        size_t tiles = akin_ceil_div(collection->slots.live_end, AKIN_TILE_ROWS);
        size_t mask_bytes = tiles * AKIN_TILE_ROWS / 8;
        akin_view *view = malloc(sizeof *view + mask_bytes);
        if (!view)
            return akin_fail(err, AKIN_EXHAUSTED, "no memory for a view of \"%s\"",
                             collection->name);
        *view = (akin_view){1, collection->version, collection->rows, (uint32_t)tiles};
        if (tiles)
            memcpy(view->live, collection->slots.live, mask_bytes);
        collection->view = view;
    }
    collection->view->references++;
    *out = collection->view;
    return AKIN_OK;
}

void akin_view_release(akin_view *view) {
    if (view && --view->references == 0)
        free(view);
}

void akin_collection_publish(akin_collection *collection, const akin_run *runs, size_t count) {
    for (size_t i = 0; i < count; i++) {
        akin_slots_make_live(&collection->slots, runs[i]);
        collection->rows += runs[i].count;
    }
    collection->visible = true;
    collection->version++;
    akin_view_release(collection->view);
    collection->view = NULL;
}

static void trimmed(akin_job *job) {
    akin_collection *self = AKIN_CONTAINER(job, akin_collection, trim.job);
    self->trimming = self->trim_again;
    self->trim_again = false;
    if (self->trimming)
        submit_trim(self, self->slots.taken_end, trimmed);
    else
        akin_collection_release(self);
}

void akin_collection_discard(akin_collection *collection, const akin_run *runs, size_t count) {
    if (count == 0)
        return;
    for (size_t i = 0; i < count; i++)
        akin_slots_give_back(&collection->slots, runs[i]);
    collection->trim_again = collection->trimming;
    if (collection->trimming)
        return;
    collection->trimming = true;
    submit_trim(akin_collection_hold(collection), collection->slots.taken_end, trimmed);
}

size_t akin_collection_segments(const akin_collection *collection) {
    return akin_ceil_div(collection->slots.taken_end,
                         akin_segment_slots(&collection->table.layout));
}
