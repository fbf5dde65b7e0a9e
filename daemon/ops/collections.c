/* create, rename, drop and drop_model; and accept_loss, which serves a collection again without the
 * commits that it has lost. */
#include "daemon/query/dense/model.h"
#include "daemon/request/arguments.h"
#include "daemon/request/describe.h"
#include "daemon/store/disk/load.h"
#include "daemon/store/rename.h"

static akin_status reply_with_description(akin_request *request, akin_error *err) {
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
    if (error || reply_with_description(request, &dropped) != AKIN_OK)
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

static void renamed(akin_renaming *renaming, const akin_error *error) {
    akin_reply_outcome(akin_request_of(renaming), error);
}

static akin_status start_rename(akin_request *request, akin_error *err) {
    const akin_arguments *arguments = &request->arguments;
    akin_catalog *catalog = &request->service->catalog;
    akin_renaming *renaming = request->state;
    if (arguments->replace && arguments->swap)
        return akin_fail(err, AKIN_INVALID, "a rename can either replace or swap, but not both");
    akin_rename_mode mode = arguments->swap      ? AKIN_RENAME_AND_SWAP
                            : arguments->replace ? AKIN_RENAME_AND_REPLACE
                                                 : AKIN_RENAME_IF_FREE;
    *renaming =
        (akin_renaming){catalog, catalog, arguments->name, arguments->to, mode, .done = renamed};
    akin_rename_start(renaming);
    return AKIN_OK;
}

static bool halt_rename(akin_request *request, const akin_error *why) {
    return akin_rename_cancel(request->state, why);
}

const akin_handler akin_rename_handler = {
    .state_bytes = sizeof(akin_renaming), .run = start_rename, .halt = halt_rename};

typedef struct {
    akin_dropping dropping;
    akin_name_lock lock;
    akin_model_name model;
} drop_state;

static bool drops_model(const akin_request *request) {
    return akin_code_of(request->op) == AKIN_OP_DROP_MODEL;
}

static void dropped(akin_dropping *dropping, const akin_error *error) {
    akin_reply_outcome(akin_request_of(dropping), error);
}

/* A drop takes the lock only to wait for earlier renames, so it unlocks at once. The catalog grants
 * no other lock until this has returned. */
static void drop_now(akin_name_lock *lock) {
    drop_state *self = AKIN_CONTAINER(lock, drop_state, lock);
    akin_request *request = akin_request_of(self);
    akin_catalog *catalog = &request->service->catalog;
    akin_collection *collection;
    akin_error error;
    akin_catalog_unlock(catalog, lock);
    self->dropping.done = dropped;
    if (akin_catalog_forget_if_gone(catalog, lock->names[0]))
        akin_reply_outcome(request, NULL);
    else if ((drops_model(request) ? akin_get_model : akin_get_collection)(request, &collection,
                                                                           &error) != AKIN_OK)
        akin_reply_error(request, &error);
    else
        akin_drop_collection(catalog, collection, &self->dropping);
}

static akin_status drop(akin_request *request, akin_error *err) {
    drop_state *self = request->state;
    AKIN_TRY(drops_model(request) ? akin_name_model(request->arguments.model, &self->model, err)
                                  : akin_refuse_model_name(request, err));
    const char *name = drops_model(request) ? self->model.text : request->arguments.name;
    self->lock = (akin_name_lock){{name, name}, .granted = drop_now};
    akin_catalog_lock(&request->service->catalog, &self->lock);
    return AKIN_OK;
}

const akin_handler akin_drop_handler = {.state_bytes = sizeof(drop_state), .run = drop};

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
