#include "daemon/request/halt.h"

#include "daemon/request/intake.h"

bool akin_halt_read(akin_request *request, const akin_error *why) {
    request->requester.withdrawn = true;
    akin_reply_early(request, why);
    akin_request **link = &request->session->parked;
    while (*link && *link != request)
        link = &(*link)->next_parked;
    if (*link) {
        *link = request->next_parked;
        request->parked_since = 0;
        request->resume(request);
    }
    return true;
}

bool akin_halt(akin_request *request, const akin_error *why) {
    if (!akin_can_halt(request))
        return false;
    request->halted = true;
    if (akin_has_started(request))
        return request->handler->halt(request, why);
    akin_intake_halt(request, why);
    return true;
}

static akin_request *find_haltable_read(const akin_session *session) {
    akin_request *request = LIST_FIRST(&session->in_flight);
    while (request && (!akin_can_halt(request) || !request->op || request->op->writes))
        request = LIST_NEXT(request, in_session);
    return request;
}

void akin_halt_reads(akin_session *session, const akin_error *why) {
    for (akin_request *request; (request = find_haltable_read(session));)
        akin_halt(request, why);
}

void akin_abandon_requests(akin_session *session, const akin_error *why) {
    akin_request *request;
    LIST_FOREACH (request, &session->in_flight, in_session) {
        akin_error error = *why;
        if (akin_has_started(request)) /* A drop acts before it waits. */
            error.retryable &= request->handler->halt || !request->op->writes;
        akin_reply_early(request, &error);
    }
}

void akin_enforce_deadlines(akin_service *service) {
    /* Requests that end meanwhile leave this list. */
    akin_request_list unseen = service->timed;
    if (!LIST_EMPTY(&unseen))
        LIST_FIRST(&unseen)->timed.le_prev = &LIST_FIRST(&unseen);
    LIST_INIT(&service->timed);
    service->next_deadline = 0;
    double now = akin_now();
    for (akin_request *request; (request = LIST_FIRST(&unseen));) {
        LIST_REMOVE(request, timed);
        request->is_timed = false;
        if (request->deadline > now) {
            akin_watch_deadline(request);
            continue;
        }
        akin_error late;
        akin_error_set(&late, AKIN_TIMEOUT,
                       "%s did not finish within its timeout of %.0f ms, and changed nothing",
                       request->op ? request->op->name : "the request",
                       1e3 * (request->deadline - request->received));
        akin_halt(request, &late);
    }
}

void akin_session_close(akin_session *session) {
    session->closed = true;
    akin_halt_reads(session, &(akin_error){AKIN_CANCELLED, true, "the client has gone"});
    akin_intake_advance(session);
    akin_session_release(session);
}
