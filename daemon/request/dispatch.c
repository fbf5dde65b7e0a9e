/* The table of requests, and the one place where a request is checked against its row. */
#include "daemon/request/dispatch.h"

#include "daemon/request/halt.h"
#include "daemon/util/free_list.h"

extern const akin_op akin_op_hello, akin_op_status, akin_op_attach, akin_op_detach, akin_op_create,
    akin_op_info, akin_op_list, akin_op_drop, akin_op_add, akin_op_begin, akin_op_append,
    akin_op_commit, akin_op_abort, akin_op_search, akin_op_update, akin_op_delete, akin_op_get,
    akin_op_export, akin_op_count, akin_op_cancel, akin_op_metrics, akin_op_pairs, akin_op_graph,
    akin_op_dedupe, akin_op_matrix, akin_op_hopfield, akin_op_fuse, akin_op_add_model,
    akin_op_list_models, akin_op_drop_model, akin_op_run, akin_op_kernels, akin_op_tune,
    akin_op_allocate, akin_op_fill, akin_op_accept_loss;

const akin_op *const akin_ops[] = {
    &akin_op_search,
    &akin_op_get,
    &akin_op_count,
    &akin_op_export,
    &akin_op_add,
    &akin_op_update,
    &akin_op_delete,
    &akin_op_begin,
    &akin_op_append,
    &akin_op_commit,
    &akin_op_abort,
    &akin_op_create,
    &akin_op_info,
    &akin_op_list,
    &akin_op_drop,
    &akin_op_attach,
    &akin_op_detach,
    &akin_op_status,
    &akin_op_hello,
    &akin_op_cancel,
    &akin_op_metrics,
    &akin_op_pairs,
    &akin_op_graph,
    &akin_op_dedupe,
    &akin_op_matrix,
    &akin_op_hopfield,
    &akin_op_fuse,
    &akin_op_add_model,
    &akin_op_list_models,
    &akin_op_drop_model,
    &akin_op_run,
    &akin_op_kernels,
    &akin_op_tune,
    &akin_op_allocate,
    &akin_op_fill,
    &akin_op_accept_loss,
    NULL,
};
_Static_assert(AKIN_COUNT(akin_ops) <= AKIN_MOST_OPS, "each op has its counts");

enum { MOST_KEYS = 64 }; /* More than any op has. It bounds the time that finding a key takes. */

const akin_key akin_common_keys[] = {{"id", true}, {"op", true}, {"timeout_ms", false}, {0}};

static akin_status find_op(const msgpack_object *body, const akin_op *const **out,
                           akin_error *err) {
    char name[64] = "";
    if (!akin_find(body, "op"))
        return akin_fail(err, AKIN_INVALID, "a request needs the key \"op\"");
    AKIN_TRY(akin_get_text(body, "op", name, sizeof name, err));
    for (const akin_op *const *op = akin_ops; *op; op++) {
        if (strcmp(name, (*op)->name) == 0) {
            *out = op;
            return AKIN_OK;
        }
    }
    return akin_fail(err, AKIN_UNSUPPORTED,
                     "unknown op \"%s\"; \"hello\" lists those that akind " AKIN_VERSION " has",
                     name);
}

size_t akin_rows_before_part(const akin_request *request) {
    uint64_t number = 0;
    if (!request->session->writes.count)
        return 0;
    akin_get_uint(request->body, "write", 0, UINT64_MAX, &number, NULL);
    const akin_transaction *transaction = akin_handles_find(&request->session->writes, number);
    return transaction ? akin_transaction_rows(transaction) : 0;
}

/* A refused part must not leave a write that commits without it. If there is no telling which
 * write a frame was meant for, it may have been any. */
void akin_fail_writes(const akin_request *request, const akin_error *error) {
    akin_handles *writes = &request->session->writes;
    const akin_op *op = NULL;
    const akin_outline *outline = &request->intake.outline;
    uint64_t number = 0;
    if (!request->body && akin_outline_is_whole(outline) && !outline->has_write)
        return;
    if (request->body) {
        const akin_op *const *row;
        op = find_op(request->body, &row, NULL) == AKIN_OK ? *row : NULL;
        bool is_part =
            op == &akin_op_append || (op && op->joins_writes && !akin_find(request->body, "name"));
        if (!is_part && !akin_find(request->body, "write"))
            return;
        akin_get_uint(request->body, "write", 0, UINT64_MAX, &number, NULL);
    }
    for (size_t i = 0; i < writes->count; i++)
        if (number == 0 || writes->entries[i].number == number)
            akin_transaction_spoil(writes->entries[i].object, error);

    akin_transaction *named = akin_handles_find(writes, number);
    if (named && (op == &akin_op_commit || op == &akin_op_abort)) {
        akin_handles_remove(writes, number);
        akin_transaction_abort(named);
    }
}

static akin_status check_limits(akin_request *request, size_t depth, size_t bytes,
                                akin_error *err) {
    const akin_service *service = request->service;
    const akin_op *op = *request->op;
    if (op == &akin_op_cancel || op == &akin_op_detach || op == &akin_op_abort)
        return AKIN_OK; /* These make room. */
    if (service->backend->lost)
        return akin_fail(err, AKIN_DEVICE, "the GPU has faulted, and akind is about to exit");
    if (request->session->closed && !op->writes)
        return akin_fail(err, AKIN_CANCELLED, "the client has gone");
    if (op->writes && request->session->read_only)
        return akin_fail(
            err, AKIN_DENIED,
            "the daemon's access.read_only lets this user only read, and \"%s\" would write",
            op->name);
    if (depth > service->limits.depth)
        return akin_fail(err, AKIN_LIMIT, "the request nests %zu deep, but limits.depth is %zu",
                         depth, service->limits.depth);
    if (service->requests > service->limits.total_requests && request->session->requests > 1) {
        akin_error_set(err, AKIN_LIMIT,
                       "the daemon has %zu requests in flight already; send fewer at once, try "
                       "again, or raise limits.total_requests",
                       service->limits.total_requests);
        err->retryable = true;
        return AKIN_LIMIT;
    }
    /* Room for one request is a part of each connection, which limits.connections bounds. */
    size_t own = request->session->requests > 1 ? sizeof *request : 0;
    return akin_request_reserve(request, own + op->state_bytes + bytes, err);
}

akin_status akin_identify(akin_request *request, akin_error *err) {
    const msgpack_object *body = &request->parsed.data;
    if (body->via.map.size > MOST_KEYS)
        return akin_fail(err, AKIN_INVALID, "the request has %u keys, and no op takes so many",
                         body->via.map.size);
    request->body = body;
    AKIN_TRY(akin_get_uint(body, "id", 0, UINT64_MAX, &request->id, err));
    request->has_id = akin_find(body, "id") != NULL;
    AKIN_TRY(find_op(body, &request->op, err));
    const akin_op *op = *request->op;
    AKIN_TRY(akin_check_keys(body, op->name, op->keys, akin_common_keys, err));
    uint64_t milliseconds = 0;
    AKIN_TRY(akin_get_timeout(body, &milliseconds, err));
    akin_set_deadline(request, milliseconds);
    return AKIN_OK;
}

akin_status akin_admit(akin_request *request, size_t depth, size_t bytes, akin_error *err) {
    const akin_op *op = *request->op;
    AKIN_TRY(check_limits(request, depth, bytes, err));
    if (request->descriptor == AKIN_DESCRIPTOR_LOST)
        return akin_fail(err, AKIN_UNSUPPORTED,
                         "the frame's file descriptor did not arrive, as happens on a forwarded "
                         "socket; send tensors as data instead");
    if (op->takes_descriptor != (request->descriptor >= 0))
        return akin_fail(err, AKIN_INVALID, "%s takes %s file descriptor", op->name,
                         op->takes_descriptor ? "one" : "no");
    if (op->state_bytes) {
        request->state = akin_free_list_take_zeroed(op->state_bytes);
        if (!request->state)
            return akin_fail(err, AKIN_EXHAUSTED, "no memory for a request");
    }
    return AKIN_OK;
}
