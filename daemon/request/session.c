#include "daemon/request/session.h"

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
    *session = (akin_session){.service = service,
                              .transport = transport,
                              .memory.parent = &service->request_memory,
                              .holds = 1};
    service->sessions++;
}

void akin_session_drop_handles(akin_session *session) {
    for (size_t i = 0; i < session->writes.count; i++)
        akin_transaction_abort(session->writes.entries[i].object);
    for (size_t i = 0; i < session->buffers.count; i++)
        akin_shared_release(session->buffers.entries[i].object);
    akin_restore_discard(session->restore);
    session->restore = NULL;
    free(session->writes.entries);
    free(session->buffers.entries);
    session->writes = session->buffers = (akin_handles){0};
}

void akin_session_release(akin_session *session) {
    if (--session->holds)
        return;
    session->service->sessions--;
    msgpack_zone_free(session->spare_zone);
    session->transport->destroy(session);
}
