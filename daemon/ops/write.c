/* add, and the same in parts: begin, append, commit and abort. */
#include "daemon/ops/arguments.h"

#include <inttypes.h>

typedef struct {
    akin_step step;
    akin_request *request;
} write_state;

static void step_done(akin_step *step, const akin_error *error) {
    akin_request *request = AKIN_CONTAINER(step, write_state, step)->request;
    if (error) {
        akin_reply_error(request, error);
        return;
    }
    akin_writer reply;
    akin_reply_begin(request, &reply);
    if (step->commits) {
        akin_put_uint(&reply, "first_id", step->result.first_id);
        akin_put_uint(&reply, "added", step->result.added);
        akin_put_uint(&reply, "rows", step->result.rows);
    }
    akin_reply_end(request, &reply);
}

static akin_status run_step(akin_request *request, akin_transaction *transaction,
                            const akin_input *vectors, bool commits) {
    write_state *self = request->state;
    self->request = request;
    self->step = (akin_step){.appends = vectors != NULL, .commits = commits, .done = step_done};
    if (vectors)
        self->step.vectors = *vectors;
    akin_transaction_run(transaction, &self->step);
    return AKIN_OK;
}

/* `dim` stands in for one that "create" leaves out. */
static akin_status open_transaction(const akin_request *request, size_t dim, akin_transaction **out,
                                    akin_error *err) {
    static const akin_key keys[] = {
        {"dim", false}, {"metric", false}, {"type", false}, {"ephemeral", false}, {0}};
    char name[AKIN_NAME_BYTES] = "";
    const msgpack_object *create = NULL;
    akin_spec spec = {0};
    AKIN_TRY(akin_get_text(request->body, "name", name, sizeof name, err));
    AKIN_TRY(akin_get_map(request->body, "create", &create, err));
    if (create) {
        AKIN_TRY(akin_check_keys(create, "create", keys, NULL, err));
        AKIN_TRY(akin_get_spec(create, &spec, err));
        spec.dim = spec.dim ? spec.dim : (uint32_t)dim;
    }
    return akin_transaction_begin(&request->service->catalog, name, create ? &spec : NULL, out,
                                  err);
}

/* With `ends`, the write's number is withdrawn. */
static akin_status find_transaction(const akin_request *request, bool ends, akin_transaction **out,
                                    akin_error *err) {
    uint64_t number = 0;
    AKIN_TRY(akin_get_uint(request->body, "write", 0, UINT64_MAX, &number, err));
    *out = akin_handles_find(&request->session->writes, number);
    if (!*out)
        return akin_fail(err, AKIN_NOT_FOUND,
                         "no open write %" PRIu64 " on this connection; begin one first", number);
    if (ends)
        akin_handles_remove(&request->session->writes, number);
    return AKIN_OK;
}

static akin_status add(akin_request *request, akin_error *err) {
    akin_input vectors;
    akin_transaction *transaction;
    AKIN_TRY(akin_get_vectors(request, "vectors", &vectors, err));
    AKIN_TRY(open_transaction(request, vectors.dim, &transaction, err));
    return run_step(request, transaction, &vectors, true);
}

const akin_op akin_op_add = {
    .name = "add",
    .keys = (const akin_key[]){{"name", true}, {"vectors", true}, {"create", false}, {0}},
    .state_bytes = sizeof(write_state),
    .run = add};

static akin_status begin(akin_request *request, akin_error *err) {
    akin_handles *writes = &request->session->writes;
    akin_transaction *transaction;
    AKIN_TRY(akin_handles_reserve(writes, request->service->limits.writes, "writes", err));
    AKIN_TRY(open_transaction(request, 0, &transaction, err));
    akin_writer reply;
    akin_reply_begin(request, &reply);
    akin_put_uint(&reply, "write", akin_handles_add(writes, transaction));
    akin_reply_end(request, &reply);
    return AKIN_OK;
}

const akin_op akin_op_begin = {.name = "begin",
                               .keys = (const akin_key[]){{"name", true}, {"create", false}, {0}},
                               .run = begin};

static akin_status append(akin_request *request, akin_error *err) {
    akin_input vectors;
    akin_transaction *transaction;
    AKIN_TRY(find_transaction(request, false, &transaction, err));
    AKIN_TRY(akin_get_vectors(request, "vectors", &vectors, err));
    return run_step(request, transaction, &vectors, false);
}

const akin_op akin_op_append = {.name = "append",
                                .keys = (const akin_key[]){{"write", true}, {"vectors", true}, {0}},
                                .state_bytes = sizeof(write_state),
                                .run = append};

static const akin_key write_only[] = {{"write", true}, {0}};

static akin_status commit(akin_request *request, akin_error *err) {
    akin_transaction *transaction;
    AKIN_TRY(find_transaction(request, true, &transaction, err));
    return run_step(request, transaction, NULL, true);
}

const akin_op akin_op_commit = {
    .name = "commit", .keys = write_only, .state_bytes = sizeof(write_state), .run = commit};

static akin_status abort_write(akin_request *request, akin_error *err) {
    akin_transaction *transaction;
    AKIN_TRY(find_transaction(request, true, &transaction, err));
    akin_transaction_abort(transaction);
    akin_reply_empty(request);
    return AKIN_OK;
}

const akin_op akin_op_abort = {.name = "abort", .keys = write_only, .run = abort_write};
