/* create, drop and drop_model; and accept_loss, which serves a collection again without the
 * commits that it has lost. */
#include "daemon/query/dense/model.h"
#include "daemon/request/arguments.h"
#include "daemon/request/describe.h"
#include "daemon/store/disk/load.h"

static akin_status info(akin_request *request, akin_error *err) {
    akin_collection *collection;
    AKIN_TRY(akin_get_collection(request, &collection, err));
    akin_writer reply;
    akin_reply_begin(request, &reply);
    akin_put_description(&reply, collection, collection->view);
    akin_reply_end(request, &reply);
    return AKIN_OK;
}

static void created(akin_step *step, const akin_error *error) {
    akin_request *request = akin_request_of(step);
    akin_error dropped;
    if (error || info(request, &dropped) != AKIN_OK)
        akin_reply_error(request, error ? error : &dropped);
}

/* A collection is created by a write of no rows. */
static akin_status create(akin_request *request, akin_error *err) {
    akin_step *commit = request->state;
    akin_catalog *catalog = &request->service->catalog;
    const char *name = request->arguments.name;
    akin_spec spec;
    akin_transaction *transaction;
    AKIN_TRY(akin_refuse_model_name(request, err));
    AKIN_TRY(akin_get_spec(request, &spec, err));
    AKIN_TRY(akin_catalog_check_free(catalog, name, err));
    AKIN_TRY(akin_transaction_begin(catalog, name, &spec, &transaction, err));
    *commit = (akin_step){.commits = true, .done = created};
    akin_transaction_run(transaction, commit);
    return AKIN_OK;
}

const akin_handler akin_create_handler = {.state_bytes = sizeof(akin_step), .run = create};

static void dropped(akin_dropping *dropping, const akin_error *error) {
    akin_reply_outcome(akin_request_of(dropping), error);
}

static akin_status drop(akin_request *request, akin_error *err) {
    akin_dropping *dropping = request->state;
    akin_catalog *catalog = &request->service->catalog;
    bool is_model = akin_code_of(request->op) == AKIN_OP_DROP_MODEL;
    akin_model_name model;
    akin_collection *collection;
    AKIN_TRY(is_model ? akin_name_model(request->arguments.model, &model, err)
                      : akin_refuse_model_name(request, err));
    if (akin_catalog_forget_if_gone(catalog, is_model ? model.text : request->arguments.name)) {
        akin_reply_outcome(request, NULL);
        return AKIN_OK;
    }
    AKIN_TRY((is_model ? akin_get_model : akin_get_collection)(request, &collection, err));
    dropping->done = dropped;
    akin_drop_collection(catalog, collection, dropping);
    return AKIN_OK;
}

const akin_handler akin_drop_handler = {.state_bytes = sizeof(akin_dropping), .run = drop};

static void accepted(akin_accepted_loss *loss, const akin_error *error) {
    akin_request *request = akin_request_of(loss);
    if (error) {
        akin_reply_error(request, error);
        return;
    }
    akin_writer reply;
    akin_reply_begin(request, &reply);
    akin_put_uint(&reply, "lost_commits", (uint64_t)loss->commits);
    akin_put_bool(&reply, "served", loss->served);
    akin_reply_end(request, &reply);
}

static akin_status accept_loss(akin_request *request, akin_error *err) {
    akin_accepted_loss *loss = request->state;
    loss->done = accepted;
    return akin_load_despite_loss(&request->service->catalog, request->arguments.name, loss, err);
}

const akin_handler akin_accept_loss_handler = {.state_bytes = sizeof(akin_accepted_loss),
                                               .run = accept_loss};
