/* add_model and list_models. */
#include "daemon/ops/tensors.h"
#include "daemon/store/dense/folding.h"

typedef struct {
    akin_request *request;
    akin_folding folding;
} adding;

static void added(akin_step *step, const akin_error *error) {
    adding *self = AKIN_CONTAINER(step, adding, folding.step);
    akin_folding_destroy(&self->folding);
    if (error)
        akin_reply_error(self->request, error);
    else
        akin_reply_empty(self->request);
}

static bool has_client_left(const akin_step *step) {
    return akin_may_refill_buffers(AKIN_CONTAINER(step, adding, folding.step)->request);
}

static akin_status add_model(akin_request *request, akin_error *err) {
    adding *self = request->state;
    akin_folding *folding = &self->folding;
    char name[AKIN_NAME_BYTES] = "";
    self->request = request;
    AKIN_TRY(akin_get_text(request->body, "model", name, sizeof name, err));
    AKIN_TRY(akin_get_vectors(request, "gate", &folding->gate, err));
    AKIN_TRY(akin_get_vector_list(request, "experts", &folding->experts, err));
    AKIN_TRY(akin_request_reserve(request, AKIN_FOLDING_BYTES, err));
    folding->step.done = added;
    folding->step.doubts_vectors = has_client_left;
    akin_status status = akin_folding_start(folding, &request->service->catalog, name, err);
    if (status != AKIN_OK)
        akin_folding_destroy(folding);
    return status;
}

static bool halt(akin_request *request, const akin_error *why) {
    return akin_transaction_halt(((adding *)request->state)->folding.transaction, why);
}

static const akin_key add_keys[] = {{"model", true}, {"gate", true}, {"experts", true}, {0}};

const akin_op akin_op_add_model = {.name = "add_model",
                                   .keys = add_keys,
                                   .state_bytes = sizeof(adding),
                                   .writes = true,
                                   .run = add_model,
                                   .halt = halt};

static void put_model(akin_writer *reply, const akin_collection *model) {
    akin_open_map(reply, NULL);
    akin_put_text(reply, "name", akin_without_model_prefix(model->name));
    akin_open_array(reply, "dims");
    for (size_t i = 0; i < model->spec.fields.count; i++)
        akin_put_uint(reply, NULL, model->spec.fields.of[i].dim);
    akin_close_container(reply);
    akin_put_uint(reply, "out", model->view->live->rows);
    akin_put_uint(reply, "bytes",
                  akin_collection_segments(model) * model->table.layout.segment_bytes);
    akin_close_container(reply);
}

static akin_status list_models(akin_request *request, akin_error *err) {
    (void)err;
    const akin_catalog *catalog = &request->service->catalog;
    akin_writer reply;
    akin_reply_begin(request, &reply);
    akin_open_array(&reply, "models");
    for (size_t i = 0; i < catalog->count; i++)
        if (catalog->collections[i]->visible && akin_names_a_model(catalog->collections[i]->name))
            put_model(&reply, catalog->collections[i]);
    akin_close_container(&reply);
    akin_reply_end(request, &reply);
    return AKIN_OK;
}

const akin_op akin_op_list_models = {
    .name = "list_models", .keys = (const akin_key[]){{0}}, .run = list_models};
