/* Checks a parsed request against its row in the table of requests. */
#include "daemon/request/intake.h"
#include "daemon/util/free_list.h"

enum { MOST_KEYS = 64 }; /* More than any op has. It bounds the time that finding a key takes. */

/* A refused part must not leave a write that commits without it. If there is no telling which
 * write a frame was meant for, it may have been any. This reads the body itself, since a refused
 * request has no arguments to go by. */
void akin_fail_writes(const akin_request *request, const akin_error *error) {
    akin_handles *writes = &request->session->writes;
    const akin_op *op = request->op;
    const akin_outline *outline = &request->intake.outline;
    uint64_t number = 0;
    if (!request->body && akin_outline_is_whole(outline) && !outline->has_write)
        return;
    if (request->body) {
        if (!op) /* The request was refused for its "id", before its op was looked at. */
            akin_find_op(request->body, &op, NULL);
        bool is_part = op == &akin_ops[AKIN_OP_APPEND] ||
                       (op && akin_handlers[akin_code_of(op)]->joins_writes &&
                        !akin_find(request->body, "name"));
        if (!is_part && !akin_find(request->body, "write"))
            return;
        akin_get_uint(request->body, "write", 0, UINT64_MAX, &number, NULL);
    }
    for (size_t i = 0; i < writes->count; i++)
        if (number == 0 || writes->entries[i].number == number)
            akin_transaction_fail(writes->entries[i].object, error);

    akin_transaction *named = akin_handles_find(writes, number);
    if (named && (op == &akin_ops[AKIN_OP_COMMIT] || op == &akin_ops[AKIN_OP_ABORT])) {
        akin_handles_remove(writes, number);
        akin_transaction_abort(named);
    }
}

static akin_status check_limits(akin_request *request, size_t depth, size_t bytes,
                                akin_error *err) {
    const akin_service *service = request->service;
    const akin_op *op = request->op;
    akin_op_code code = akin_code_of(op);
    if (code == AKIN_OP_CANCEL || code == AKIN_OP_DETACH || code == AKIN_OP_ABORT)
        return AKIN_OK; /* These free resources, so no limit may hold them back. */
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
    return akin_request_reserve(request, own + request->handler->state_bytes + bytes, err);
}

akin_status akin_identify(akin_request *request, akin_error *err) {
    const msgpack_object *body = &request->parsed.data;
    if (body->via.map.size > MOST_KEYS)
        return akin_fail(err, AKIN_INVALID, "the request has %u keys, and no op takes so many",
                         body->via.map.size);
    request->body = body;
    AKIN_TRY(akin_get_uint(body, "id", 0, UINT64_MAX, &request->id, err));
    request->has_id = akin_find(body, "id") != NULL;
    AKIN_TRY(akin_find_op(body, &request->op, err));
    const akin_op *op = request->op;
    request->handler = akin_handlers[akin_code_of(op)];
    AKIN_TRY(akin_read_keys(body, op->name, op->keys, akin_common_keys, &request->arguments, err));
    akin_set_deadline(request, request->arguments.timeout_ms);
    return AKIN_OK;
}

akin_status akin_admit(akin_request *request, size_t depth, size_t bytes, akin_error *err) {
    const akin_op *op = request->op;
    AKIN_TRY(check_limits(request, depth, bytes, err));
    if (request->descriptor == AKIN_DESCRIPTOR_LOST)
        return akin_fail(err, AKIN_UNSUPPORTED,
                         "the frame's file descriptor did not arrive, as happens on a forwarded "
                         "socket; send tensors as data instead");
    if (op->takes_descriptor != (request->descriptor >= 0))
        return akin_fail(err, AKIN_INVALID, "%s takes %s file descriptor", op->name,
                         op->takes_descriptor ? "one" : "no");
    if (!request->handler->state_bytes)
        return AKIN_OK;
    akin_state_block *block =
        akin_free_list_take_zeroed(sizeof *block + request->handler->state_bytes);
    if (!block)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for a request");
    block->request = request;
    request->state = block->state;
    return AKIN_OK;
}
