#include "daemon/request/halt.h"

#include "daemon/request/intake.h"

enum { MOST_CANCEL_BYTES = 256 };

bool akin_halt_read(akin_request *request, const akin_error *why) {
    request->requester.withdrawn = true;
    akin_reply_early(request, why);
    akin_request **link = &request->session->parked;
    while (*link && *link != request)
        link = &(*link)->next_parked;
    if (*link) {
        *link = request->next_parked;
        request->resume(request);
    }
    return true;
}

static bool has_started(const akin_request *request) {
    return request->intake.stage == AKIN_STARTED;
}

static bool can_halt(const akin_request *request) {
    return !request->halted && (!has_started(request) || (request->op && (*request->op)->halt));
}

/* This and other requests may have ended by the time it returns. */
static bool halt(akin_request *request, const akin_error *why) {
    if (!can_halt(request))
        return false;
    request->halted = true;
    if (has_started(request))
        return (*request->op)->halt(request, why);
    akin_intake_halt(request, why);
    return true;
}

static akin_request *find_haltable_read(const akin_session *session) {
    akin_request *request = session->newest;
    while (request && (!can_halt(request) || !request->op || (*request->op)->writes))
        request = request->in_session.next;
    return request;
}

void akin_halt_reads(akin_session *session, const akin_error *why) {
    for (akin_request *request; (request = find_haltable_read(session));)
        halt(request, why);
}

void akin_abandon_requests(akin_session *session, const akin_error *why) {
    for (akin_request *request = session->newest; request; request = request->in_session.next) {
        akin_error error = *why;
        if (has_started(request)) /* A drop acts before it waits. */
            error.retryable &= (*request->op)->halt || !(*request->op)->writes;
        akin_reply_early(request, &error);
    }
}

static void add_timed(akin_service *service, akin_request *request) {
    akin_request_join(&service->timed, request, offsetof(akin_request, timed));
    if (service->next_deadline == 0 || request->deadline < service->next_deadline)
        service->next_deadline = request->deadline;
}

akin_status akin_get_timeout(const msgpack_object *body, uint64_t *milliseconds, akin_error *err) {
    return akin_get_uint(body, "timeout_ms", 1, UINT32_MAX, milliseconds, err);
}

void akin_set_deadline(akin_request *request, uint64_t milliseconds) {
    if (milliseconds == 0 || request->deadline > 0)
        return;
    request->deadline = request->received + 1e-3 * (double)milliseconds;
    add_timed(request->service, request);
}

void akin_enforce_deadlines(akin_service *service) {
    akin_request *unseen = service->timed; /* Requests that end meanwhile leave this list. */
    if (unseen)
        unseen->timed.back = &unseen;
    service->timed = NULL;
    service->next_deadline = 0;
    double now = akin_now();
    while (unseen) {
        akin_request *request = unseen;
        akin_request_leave(request, offsetof(akin_request, timed));
        if (request->deadline > now) {
            add_timed(service, request);
            continue;
        }
        akin_error late;
        akin_error_set(&late, AKIN_TIMEOUT,
                       "%s did not finish within its timeout of %.0f ms, and changed nothing",
                       request->op ? (*request->op)->name : "the request",
                       1e3 * (request->deadline - request->received));
        halt(request, &late);
    }
}

/* `body` is that of a cancel, which is never its own target. */
static akin_request *find_target(const akin_session *session, const msgpack_object *body) {
    uint64_t id = 0;
    if (!akin_find(body, "request") ||
        akin_get_uint(body, "request", 0, UINT64_MAX, &id, NULL) != AKIN_OK)
        return NULL;
    akin_request *request = session->newest;
    while (request &&
           (!request->has_id || request->id != id || request->body == body || !can_halt(request)))
        request = request->in_session.next;
    return request;
}

static akin_status cancel(akin_request *request, akin_error *err) {
    static const akin_error cancelled = {AKIN_CANCELLED, true,
                                         "the request was cancelled, and changed nothing"};
    uint64_t id;
    AKIN_TRY(akin_get_uint(request->body, "request", 0, UINT64_MAX, &id, err));
    akin_request *target = find_target(request->session, request->body);
    bool halted = target && halt(target, &cancelled);
    akin_writer reply;
    akin_reply_begin(request, &reply);
    akin_put_bool(&reply, "cancelled", halted);
    akin_reply_end(request, &reply);
    return AKIN_OK;
}

static const akin_key cancel_keys[] = {{"request", true}, {0}};

const akin_op akin_op_cancel = {.name = "cancel", .keys = cancel_keys, .run = cancel};

/* Only a cancel that will be carried out is urgent, so each request lets at most one through. */
bool akin_session_is_urgent(const akin_session *session, const void *body, size_t size) {
    if (size > MOST_CANCEL_BYTES)
        return false;
    char op[8] = "";
    uint64_t number;
    msgpack_unpacked frame;
    bool urgent =
        akin_body_parse(body, size, &frame, NULL, NULL) == AKIN_OK &&
        akin_get_text(&frame.data, "op", op, sizeof op, NULL) == AKIN_OK &&
        strcmp(op, akin_op_cancel.name) == 0 &&
        akin_check_keys(&frame.data, op, cancel_keys, akin_common_keys, NULL) == AKIN_OK &&
        akin_get_uint(&frame.data, "id", 0, UINT64_MAX, &number, NULL) == AKIN_OK &&
        akin_get_timeout(&frame.data, &number, NULL) == AKIN_OK &&
        find_target(session, &frame.data);
    msgpack_unpacked_destroy(&frame);
    return urgent;
}
