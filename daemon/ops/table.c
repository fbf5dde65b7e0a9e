/* The table of requests, and the one place where a request is checked against its row. */
#include "daemon/ops/request.h"

#include <stdlib.h>
#include <unistd.h>

extern const akin_op akin_op_hello, akin_op_status, akin_op_attach, akin_op_detach, akin_op_create,
    akin_op_info, akin_op_list, akin_op_drop, akin_op_add, akin_op_begin, akin_op_append,
    akin_op_commit, akin_op_abort, akin_op_search, akin_op_update, akin_op_delete, akin_op_get,
    akin_op_export, akin_op_count;

const akin_op *const akin_ops[] = {
    &akin_op_search, &akin_op_get,    &akin_op_count,  &akin_op_export, &akin_op_add,
    &akin_op_update, &akin_op_delete, &akin_op_begin,  &akin_op_append, &akin_op_commit,
    &akin_op_abort,  &akin_op_create, &akin_op_info,   &akin_op_list,   &akin_op_drop,
    &akin_op_attach, &akin_op_detach, &akin_op_status, &akin_op_hello,  NULL,
};

static const akin_key common_keys[] = {{"id", true}, {"op", true}, {0}};

static akin_status find_op(const msgpack_object *body, const akin_op **out, akin_error *err) {
    char name[64] = "";
    if (!akin_find(body, "op"))
        return akin_fail(err, AKIN_INVALID, "a request needs the key \"op\"");
    AKIN_TRY(akin_get_text(body, "op", name, sizeof name, err));
    for (const akin_op *const *op = akin_ops; *op; op++) {
        if (strcmp(name, (*op)->name) == 0) {
            *out = *op;
            return AKIN_OK;
        }
    }
    return akin_fail(err, AKIN_UNSUPPORTED,
                     "unknown op \"%s\"; \"hello\" lists those that akind " AKIN_VERSION " has",
                     name);
}

/* A refused part must not leave a write that commits without it. If there is no telling which
 * write a frame was meant for, it may have been any. */
static void fail_writes(const akin_request *request, const akin_error *error) {
    akin_handles *writes = &request->session->writes;
    const akin_op *op = NULL;
    uint64_t number = 0;
    if (request->body) {
        find_op(request->body, &op, NULL);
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

static akin_status dispatch(akin_request *request, akin_error *err) {
    AKIN_TRY(akin_body_parse(request->frame, request->frame_bytes, &request->parsed, err));
    request->body = &request->parsed.data;
    AKIN_TRY(akin_get_uint(request->body, "id", 0, UINT64_MAX, &request->id, err));
    request->has_id = akin_find(request->body, "id") != NULL;

    const akin_op *op;
    AKIN_TRY(find_op(request->body, &op, err));
    AKIN_TRY(akin_check_keys(request->body, op->name, op->keys, common_keys, err));
    if (op->takes_descriptor != (request->descriptor >= 0))
        return akin_fail(err, AKIN_INVALID, "%s takes %s file descriptor", op->name,
                         op->takes_descriptor ? "one" : "no");
    if (op->state_bytes) {
        request->state = calloc(1, op->state_bytes);
        if (!request->state)
            return akin_fail(err, AKIN_EXHAUSTED, "no memory for a request");
    }
    return op->run(request, err);
}

void akin_session_receive(akin_session *session, void *body, size_t size, int descriptor) {
    akin_request *request = malloc(sizeof *request);
    if (!request) {
        free(body);
        if (descriptor >= 0)
            close(descriptor);
        session->transport->send(session, NULL, 0);
        return;
    }
    *request = (akin_request){.session = session,
                              .service = session->service,
                              .descriptor = descriptor,
                              .frame = body,
                              .frame_bytes = size};
    session->holds++;
    session->requests++;
    session->request_bytes += size;
    akin_error error;
    if (dispatch(request, &error) == AKIN_OK)
        return;
    fail_writes(request, &error);
    akin_reply_error(request, &error);
}
