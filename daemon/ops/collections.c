/* create, info and drop; and drop_model. */
#include "daemon/query/dense/model.h"
#include "daemon/request/arguments.h"
#include "daemon/request/describe.h"
#include "daemon/store/drop.h"

static akin_status info(akin_request *request, akin_error *err) {
    akin_collection *collection;
    AKIN_TRY(akin_get_collection(request, &collection, err));
    akin_writer reply;
    akin_reply_begin(request, &reply);
    akin_put_description(&reply, collection, collection->view);
    akin_reply_end(request, &reply);
    return AKIN_OK;
}

const akin_handler akin_info_handler = {.run = info};

typedef struct {
    akin_step commit;
    akin_request *request;
} create_state;

static void created(akin_step *step, const akin_error *error) {
    akin_request *request = AKIN_CONTAINER(step, create_state, commit)->request;
    akin_error dropped;
    if (error || info(request, &dropped) != AKIN_OK)
        akin_reply_error(request, error ? error : &dropped);
}

/* A collection is created by a write of no rows. */
static akin_status create(akin_request *request, akin_error *err) {
    create_state *self = request->state;
    akin_catalog *catalog = &request->service->catalog;
    const char *name = request->arguments.name;
    akin_spec spec;
    akin_transaction *transaction;
    AKIN_TRY(akin_refuse_model_name(request, err));
    AKIN_TRY(akin_get_spec(request, &spec, err));
    AKIN_TRY(akin_catalog_check_free(catalog, name, err));
    AKIN_TRY(akin_transaction_begin(catalog, name, &spec, &transaction, err));
    *self = (create_state){{.commits = true, .done = created}, request};
    akin_transaction_run(transaction, &self->commit);
    return AKIN_OK;
}

const akin_handler akin_create_handler = {.state_bytes = sizeof(create_state), .run = create};

typedef struct {
    akin_dropping dropping;
    akin_request *request;
} drop_state;

static void dropped(akin_dropping *dropping, const akin_error *error) {
    akin_request *request = AKIN_CONTAINER(dropping, drop_state, dropping)->request;
    if (error)
        akin_reply_error(request, error);
    else
        akin_reply_empty(request);
}

static akin_status drop(akin_request *request, akin_error *err) {
    drop_state *self = request->state;
    akin_catalog *catalog = &request->service->catalog;
    bool is_model = akin_code_of(request->op) == AKIN_OP_DROP_MODEL;
    akin_model_name model;
    akin_collection *collection;
    AKIN_TRY(is_model ? akin_name_model(request->arguments.model, &model, err)
                      : akin_refuse_model_name(request, err));
    if (akin_catalog_forget_if_gone(catalog, is_model ? model.text : request->arguments.name)) {
        akin_reply_empty(request);
        return AKIN_OK;
    }
    AKIN_TRY((is_model ? akin_get_model : akin_get_collection)(request, &collection, err));
    *self = (drop_state){{.done = dropped}, request};
    akin_drop_collection(catalog, collection, &self->dropping);
    return AKIN_OK;
}

const akin_handler akin_drop_handler = {.state_bytes = sizeof(drop_state), .run = drop};
