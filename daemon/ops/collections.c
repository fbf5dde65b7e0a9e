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

/* `name` is that in the catalog, so a model's has its prefix. */
static akin_status drop_found(akin_request *request, const char *name,
                              akin_status (*find)(const akin_request *, akin_collection **,
                                                  akin_error *),
                              akin_error *err) {
    drop_state *self = request->state;
    akin_catalog *catalog = &request->service->catalog;
    akin_collection *collection;
    if (akin_catalog_forget_if_gone(catalog, name)) {
        akin_reply_empty(request);
        return AKIN_OK;
    }
    AKIN_TRY(find(request, &collection, err));
    *self = (drop_state){{.done = dropped}, request};
    akin_drop_collection(catalog, collection, &self->dropping);
    return AKIN_OK;
}

static akin_status drop(akin_request *request, akin_error *err) {
    AKIN_TRY(akin_refuse_model_name(request, err));
    return drop_found(request, request->arguments.name, akin_get_collection, err);
}

const akin_handler akin_drop_handler = {.state_bytes = sizeof(drop_state), .run = drop};

static akin_status drop_model(akin_request *request, akin_error *err) {
    akin_model_name own;
    AKIN_TRY(akin_name_model(request->arguments.model, &own, err));
    return drop_found(request, own.text, akin_get_model, err);
}

const akin_handler akin_drop_model_handler = {.state_bytes = sizeof(drop_state), .run = drop_model};
