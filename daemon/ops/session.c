#include "daemon/ops/halt.h"
#include "protocol/text.h"

#include <stdlib.h>

void akin_shared_release(akin_shared *shared) {
    if (shared && --shared->references == 0)
        shared->destroy(shared);
}

akin_status akin_handles_reserve(akin_handles *handles, size_t limit, const char *key,
                                 akin_error *err) {
    if (handles->count >= limit)
        return akin_fail(
            err, AKIN_LIMIT,
            "this connection has as many %s as limits.%s allows (%zu); give one up, or raise that",
            key, key, limit);
    struct akin_handle *grown = reallocarray(handles->entries, handles->count + 1, sizeof *grown);
    if (!grown)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for more %s", key);
    handles->entries = grown;
    return AKIN_OK;
}

uint64_t akin_handles_add(akin_handles *handles, void *object) {
    handles->entries[handles->count++] = (struct akin_handle){++handles->last_number, object};
    return handles->last_number;
}

void *akin_handles_find(const akin_handles *handles, uint64_t number) {
    for (size_t i = 0; i < handles->count; i++)
        if (handles->entries[i].number == number)
            return handles->entries[i].object;
    return NULL;
}

void akin_handles_remove(akin_handles *handles, uint64_t number) {
    for (size_t i = 0; i < handles->count; i++)
        if (handles->entries[i].number == number)
            handles->entries[i] = handles->entries[--handles->count];
}

void akin_session_open(akin_session *session, akin_service *service,
                       const akin_transport *transport) {
    *session = (akin_session){.service = service, .transport = transport, .holds = 1};
    service->sessions++;
}

void akin_session_resume(akin_session *session) {
    size_t turns = 0;
    for (const akin_request *parked = session->parked; parked; parked = parked->next_parked)
        turns++;
    for (; turns && session->parked; turns--) {
        akin_request *first = session->parked;
        if (session->transport->is_congested(session))
            return;
        session->parked = first->next_parked;
        first->resume(first);
    }
}

void akin_session_count(akin_session *session, size_t before, size_t after) {
    session->memory += after - before;
    session->service->request_memory += after - before;
}

akin_status akin_session_afford(const akin_session *session, size_t more, size_t whole,
                                akin_error *err) {
    size_t used = session->service->request_memory, limit = session->service->limits.request_memory;
    if (used + more <= limit || session->memory + more <= AKIN_SESSION_ALLOWANCE)
        return AKIN_OK;
    if (whole > limit)
        return akin_fail(err, AKIN_LIMIT,
                         "this request needs at least %s, which is more than limits.request_memory "
                         "(%s); send less at once, or raise that",
                         akin_text_bytes(whole).text, akin_text_bytes(limit).text);
    akin_error_set(err, AKIN_LIMIT,
                   "this request needs %s, but others leave less of limits.request_memory (%s); "
                   "try again, or raise that",
                   akin_text_bytes(whole).text, akin_text_bytes(limit).text);
    err->retryable = true;
    return AKIN_LIMIT;
}

void akin_session_close(akin_session *session) {
    session->closed = true;
    akin_halt_reads(session, &(akin_error){AKIN_CANCELLED, true, "the client has gone"});
    for (size_t i = 0; i < session->writes.count; i++)
        akin_transaction_abort(session->writes.entries[i].object);
    for (size_t i = 0; i < session->buffers.count; i++)
        akin_shared_release(session->buffers.entries[i].object);
    free(session->writes.entries);
    free(session->buffers.entries);
    akin_session_release(session);
}

void akin_session_release(akin_session *session) {
    if (--session->holds)
        return;
    session->service->sessions--;
    session->transport->destroy(session);
}
