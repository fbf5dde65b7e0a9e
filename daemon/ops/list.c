/* list and list_models. Thousands of descriptions would hold up the loop, so they are written in
 * turns, each of which goes on from a name. */
#include "daemon/request/describe.h"
#include "daemon/request/halt.h"

#include <stdlib.h>

enum { LISTED_IN_A_STEP = 128 };

typedef struct {
    bool lists_models;
    char next[AKIN_NAME_BYTES];
    akin_writer reply;
} list_state;

static void put_model(akin_writer *reply, const akin_collection *model) {
    akin_put_text(reply, "name", akin_without_model_prefix(model->name));
    akin_open_array(reply, "dims");
    for (size_t i = 0; !akin_spec_is_plain(&model->spec) && i < model->spec.fields.count; i++)
        akin_put_uint(reply, NULL, model->spec.fields.of[i].dim);
    akin_close_container(reply);
    akin_put_uint(reply, "out", model->view->live->rows);
    akin_put_uint(reply, "bytes",
                  akin_collection_segments(model) * akin_table_segment_bytes(&model->table));
}

/* Returns whether there are more. */
static bool put_some(list_state *self, const akin_catalog *catalog) {
    size_t at = akin_catalog_position(catalog, self->next);
    for (size_t end = akin_min(at + LISTED_IN_A_STEP, catalog->count); at < end; at++) {
        const akin_collection *collection = catalog->collections[at];
        if (!collection->visible || akin_names_a_model(collection->name) != self->lists_models)
            continue;
        akin_open_map(&self->reply, NULL);
        if (self->lists_models)
            put_model(&self->reply, collection);
        else
            akin_put_description(&self->reply, collection, collection->view);
        akin_close_container(&self->reply);
    }
    if (at < catalog->count)
        memcpy(self->next, catalog->collections[at]->name, sizeof self->next);
    return at < catalog->count;
}

static void step(akin_request *request) {
    list_state *self = request->state;
    akin_error error;
    if (request->requester.withdrawn) {
        free(self->reply.bytes);
        akin_reply_error(request, &akin_withdrawn);
        return;
    }
    bool has_more = !request->arguments.serials && put_some(self, &request->service->catalog);
    if (akin_reply_reserve(request, &self->reply, &error) != AKIN_OK) {
        akin_reply_error(request, &error);
    } else if (has_more) {
        akin_request_wait_turn(request, step);
    } else {
        akin_close_container(&self->reply);
        akin_reply_end(request, &self->reply);
    }
}

/* This takes one turn, since a rename between two turns could hide a collection. */
static void put_serials(list_state *self, const akin_catalog *catalog) {
    for (size_t i = 0; i < catalog->count; i++) {
        const akin_collection *collection = catalog->collections[i];
        if (!collection->visible)
            continue;
        akin_open_map(&self->reply, NULL);
        akin_put_text(&self->reply, "name", collection->name);
        akin_put_uint(&self->reply, "serial", collection->serial);
        akin_put_bool(&self->reply, "ephemeral", collection->spec.durability == AKIN_EPHEMERAL);
        akin_close_container(&self->reply);
    }
}

static akin_status list(akin_request *request, akin_error *err) {
    (void)err;
    list_state *self = request->state;
    self->lists_models = akin_code_of(request->op) == AKIN_OP_LIST_MODELS;
    akin_reply_begin(request, &self->reply);
    akin_open_array(&self->reply, self->lists_models ? "models" : "collections");
    if (request->arguments.serials)
        put_serials(self, &request->service->catalog);
    step(request);
    return AKIN_OK;
}

const akin_handler akin_list_handler = {
    .state_bytes = sizeof(list_state), .run = list, .halt = akin_halt_read};
