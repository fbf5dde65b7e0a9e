/* add, update and delete; and the same as parts of a write, between begin and commit or abort. */
#include "daemon/request/arguments.h"
#include "daemon/request/prepare.h"
#include "daemon/request/tensors.h"
#include "daemon/request/vector_source.h"

#include <inttypes.h>

typedef struct {
    akin_request *request;
    akin_transaction *transaction;
    akin_step replacement, step;
    akin_vector_source *source; /* NULL unless the daemon makes the vectors. */
} write_state;

static void step_done(akin_step *step, const akin_error *error) {
    write_state *self = AKIN_CONTAINER(step, write_state, step);
    akin_request *request = self->request;
    if (self->source)
        self->source->free(self->source);
    akin_stopwatch *watch = &request->requester.stopwatch;
    if (step->result.applied_from > 0)
        akin_stopwatch_switch(watch, AKIN_PHASE_COMMIT, step->result.applied_from);
    if (step->result.saved_from > 0)
        akin_stopwatch_switch(watch, AKIN_PHASE_DISK, step->result.saved_from);
    if (error) {
        akin_reply_error(request, error);
        return;
    }
    akin_writer reply;
    akin_reply_begin(request, &reply);
    if (step->commits) {
        akin_put_int(&reply, "first_id", step->result.first_id);
        akin_put_uint(&reply, "added", step->result.added);
        akin_put_uint(&reply, "replaced", step->result.replaced);
        akin_put_uint(&reply, "updated", step->result.updated);
        akin_put_uint(&reply, "deleted", step->result.deleted);
        akin_put_uint(&reply, "rows", step->result.rows);
        akin_reply_invite_to_spin(request, &reply);
    }
    akin_reply_end(request, &reply);
}

static akin_status run_step(akin_request *request, akin_transaction *transaction, bool commits) {
    write_state *self = request->state;
    self->request = request;
    self->transaction = transaction;
    self->step.commits = commits;
    self->step.done = step_done;
    /* The parts of a write have no "name", but count for its collection too. */
    memcpy(request->arguments.name, akin_transaction_target(transaction)->name, AKIN_NAME_BYTES);
    akin_transaction_run(transaction, &self->step);
    return AKIN_OK;
}

static bool halt(akin_request *request, const akin_error *why) {
    write_state *self = request->state;
    /* Only a commit can refuse, and none begins while the vectors are still being made. */
    request->requester.withdrawn =
        self->source &&
        self->step.first_vector + self->step.vectors.rows < self->source->vectors.rows;
    return akin_transaction_cancel(self->transaction, why);
}

/* The transaction repeats a failure to the step that follows. */
static void ignore_outcome(akin_step *step, const akin_error *error) {
    (void)step, (void)error;
}

/* Opens a write on "name", with the deletion that "replace_where" asks for as its first part. `dim`
 * stands in for one that "create" leaves out. */
static akin_status open_transaction(akin_request *request, size_t dim, akin_transaction **out,
                                    akin_error *err) {
    const akin_arguments *arguments = &request->arguments;
    akin_spec spec = {0};
    AKIN_TRY(akin_refuse_model_name(request, err));
    if (arguments->create) {
        AKIN_TRY(akin_get_spec(request, &spec, err));
        if (!spec.fields.of[0].dim && !arguments->field)
            spec.fields.of[0].dim = (uint32_t)dim;
    }
    AKIN_TRY(akin_transaction_begin(&request->service->catalog, arguments->name,
                                    arguments->create ? &spec : NULL, out, err));

    akin_step *replacement = &((write_state *)request->state)->replacement;
    if (!arguments->where || !akin_find(request->body, "replace_where"))
        return AKIN_OK;
    *replacement =
        (akin_step){akin_take_filtered(request), .needs_rows = true, .done = ignore_outcome};
    akin_transaction_run(*out, replacement);
    return AKIN_OK;
}

/* Finds the open write that "write" names. With `ends`, its number is withdrawn. */
static akin_status find_transaction(const akin_request *request, bool ends, akin_transaction **out,
                                    akin_error *err) {
    uint64_t number = request->arguments.write;
    *out = akin_handles_find(&request->session->writes, number);
    if (!*out)
        return akin_fail(err, AKIN_NOT_FOUND,
                         "no open write %" PRIu64 " on this connection; begin one first", number);
    if (ends)
        akin_handles_remove(&request->session->writes, number);
    return AKIN_OK;
}

static void make_vectors(akin_step *step) {
    akin_vector_source *source = AKIN_CONTAINER(step, write_state, step)->source;
    source->make(source);
}

static void vectors_made(void *state, size_t rows, const akin_error *error) {
    write_state *self = state;
    self->step.vectors.rows = rows;
    akin_transaction_supply(self->transaction, error);
}

/* Resolves the part of an upsert's vectors that depends on its collection, and counts their
 * rows. */
static akin_status bind_vectors(akin_request *request, akin_transaction *transaction, size_t *rows,
                                akin_error *err) {
    write_state *self = request->state;
    const akin_collection *target = akin_transaction_target(transaction);
    if (self->source) {
        AKIN_TRY(akin_vectors_for_field(request, target, self->source->vectors, &self->step.vectors,
                                        err));
        *rows = self->step.vectors.rows;
        self->step.vectors.rows = 0;
        self->step.produce = make_vectors;
        self->source->done = vectors_made;
        self->source->first_number = akin_transaction_rows(transaction);
        return AKIN_OK;
    }
    bool has_fields = request->arguments.fields;
    AKIN_TRY(akin_spec_check_has_fields(target->name, &target->spec, has_fields, err));
    if (has_fields)
        AKIN_TRY(akin_get_field_vectors(request, target, &self->step.vectors, err));
    *rows = self->step.vectors.rows;
    return AKIN_OK;
}

static akin_change_kind kind_of(const akin_request *request) {
    akin_op_code op = akin_code_of(request->op);
    if (op == AKIN_OP_UPDATE && (request->arguments.vectors || request->arguments.fields))
        return AKIN_REPLACE_VECTORS;
    if (op == AKIN_OP_UPDATE)
        return request->arguments.replace ? AKIN_REPLACE_ATTRIBUTES : AKIN_MERGE_ATTRIBUTES;
    if (op == AKIN_OP_DELETE)
        return request->arguments.ids ? AKIN_DELETE_IDS : AKIN_DELETE_WHERE;
    return AKIN_UPSERT;
}

static akin_status prepare(akin_request *request, akin_error *err) {
    return akin_prepare_change(request, kind_of(request), err);
}

static akin_status read_change(akin_request *request, akin_transaction *transaction,
                               akin_error *err) {
    akin_step *step = &((write_state *)request->state)->step;
    akin_change_kind kind = kind_of(request);
    size_t rows = 0;
    if (kind == AKIN_DELETE_WHERE || request->arguments.set) {
        step->change = akin_take_filtered(request);
        return AKIN_OK;
    }
    if (kind == AKIN_UPSERT || kind == AKIN_REPLACE_VECTORS)
        AKIN_TRY(bind_vectors(request, transaction, &rows, err));
    AKIN_TRY(akin_take_rows(request, kind, rows, &step->change, err));
    step->change->insert_only = request->arguments.insert_only;
    return AKIN_OK;
}

/* Makes a change: as a write of its own if the request has a "name", else as part of "write". */
static akin_status change(akin_request *request, akin_error *err) {
    const write_state *self = request->state;
    akin_transaction *transaction;
    bool alone = akin_find(request->body, "name") != NULL;
    size_t dim = self->source ? self->source->vectors.dim : self->step.vectors.of[0].dim;
    AKIN_TRY(alone ? open_transaction(request, dim, &transaction, err)
                   : find_transaction(request, false, &transaction, err));
    akin_status status = read_change(request, transaction, err);
    if (status == AKIN_OK)
        return run_step(request, transaction, alone);
    if (alone)
        akin_transaction_abort(transaction);
    return status;
}

static bool has_client_left(const akin_step *step) {
    return akin_client_may_reuse_buffers(AKIN_CONTAINER(step, write_state, step)->request);
}

static akin_status read_source(akin_request *request, akin_error *err) {
    write_state *self = request->state;
    if (request->arguments.fields) /* These are read once the collection is known. */
        return AKIN_OK;
    if (request->arguments.chain)
        return akin_chain_source_new(request, "vectors", &self->source, err);
    if (!request->arguments.vectors)
        return akin_fusion_source_new(request, &self->source, err);
    akin_input vectors;
    AKIN_TRY(akin_get_vectors(request, "vectors", &vectors, err));
    self->step.vectors = akin_vectors_of(vectors);
    return AKIN_OK;
}

static akin_status upsert(akin_request *request, akin_error *err) {
    write_state *self = request->state;
    self->step.vectors_may_have_changed = has_client_left;
    akin_status status = read_source(request, err);
    if (status == AKIN_OK)
        status = change(request, err);
    if (status != AKIN_OK && self->source)
        self->source->free(self->source);
    return status;
}

const akin_handler akin_add_handler = {
    .state_bytes = sizeof(write_state), .prepare = prepare, .run = upsert, .halt = halt};

static akin_status update(akin_request *request, akin_error *err) {
    return kind_of(request) == AKIN_REPLACE_VECTORS ? upsert(request, err) : change(request, err);
}

const akin_handler akin_update_handler = {.state_bytes = sizeof(write_state),
                                          .joins_writes = true,
                                          .prepare = prepare,
                                          .run = update,
                                          .halt = halt};

const akin_handler akin_delete_handler = {.state_bytes = sizeof(write_state),
                                          .joins_writes = true,
                                          .prepare = prepare,
                                          .run = change,
                                          .halt = halt};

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

const akin_handler akin_begin_handler = {
    .state_bytes = sizeof(write_state), .prepare = prepare, .run = begin};

static akin_status commit(akin_request *request, akin_error *err) {
    akin_transaction *transaction;
    AKIN_TRY(find_transaction(request, true, &transaction, err));
    return run_step(request, transaction, true);
}

const akin_handler akin_commit_handler = {
    .state_bytes = sizeof(write_state), .run = commit, .halt = halt};

static akin_status abort_write(akin_request *request, akin_error *err) {
    akin_transaction *transaction;
    AKIN_TRY(find_transaction(request, true, &transaction, err));
    akin_transaction_abort(transaction);
    akin_reply_outcome(request, NULL);
    return AKIN_OK;
}

const akin_handler akin_abort_handler = {.run = abort_write};
