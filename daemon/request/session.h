/* A session for each client. Sockets are the server's business; it hands in frames, and gives each
 * session a transport for the way back. */
#pragma once

#include "daemon/request/service.h"
#include "daemon/store/restore.h"

/* A client's memory, mapped here. The client may change it at any time. */
typedef struct akin_shared {
    akin_buffer_ref memory;
    size_t size;
    bool writable;
    size_t references;
    void (*destroy)(struct akin_shared *shared);
} akin_shared;

/* Accepts NULL. */
void akin_shared_release(akin_shared *shared);

typedef struct akin_session akin_session;

/* What the server does for a session. None of these calls back into the session before it
 * returns. */
typedef struct {
    /* Takes over the malloc'd frame. NULL says that a reply is lost, so the client must go. */
    void (*send)(akin_session *session, uint8_t *frame, size_t size);
    /* Whether the client is behind with its reading. When it catches up: akin_session_resume. */
    bool (*is_congested)(const akin_session *session);
    /* Whether the connection has ended, even if the session has yet to be closed. */
    bool (*has_left)(const akin_session *session);
    /* A request has ended, or been parked. */
    void (*update)(akin_session *session);
    /* The session has been closed and its last request has ended. */
    void (*destroy)(akin_session *session);
} akin_transport;

/* Things that a client refers to by number. Numbers start at 1 and are never reused. */
typedef struct {
    struct akin_handle {
        uint64_t number;
        void *object;
    } * entries;
    size_t count;
    uint64_t last_number;
} akin_handles;

/* Makes room for one more, so that akin_handles_add cannot fail. `key` is the limit's name. */
akin_status akin_handles_reserve(akin_handles *handles, size_t limit, const char *key,
                                 akin_error *err);
uint64_t akin_handles_add(akin_handles *handles, void *object);
/* NULL for an unknown number. */
void *akin_handles_find(const akin_handles *handles, uint64_t number);
void akin_handles_remove(akin_handles *handles, uint64_t number);

struct akin_session {
    akin_service *service;
    const akin_transport *transport;
    const struct ucred *peer; /* For the log. The transport may set it. */
    bool closed, read_only;
    akin_request_list in_flight;    /* The newest comes first. */
    size_t requests, request_bytes; /* Their number, and the size of their frames. */
    size_t jobs;                    /* How many of its jobs are in the engine. */
    akin_account memory;            /* Its part of the service's request_memory. */
    size_t reserved_reply;          /* How much of that is for replies, made or not. */
    size_t promised_bytes;          /* The size of replies that jobs are still making. */
    struct {
        akin_request *first, *last;
        bool is_advancing;
        akin_loop_task draining;
    } queue; /* The requests that have not started, oldest first. */
    akin_request *parked;
    msgpack_zone *spare_zone; /* Left by a small request, for parsing the next. Or NULL. */
    akin_handles buffers, writes;
    akin_restoring *restore; /* The restore that waits for its next part, or NULL. */
    size_t holds; /* A reference count: one until it is closed, and one for each request. */
};

void akin_session_open(akin_session *session, akin_service *service,
                       const akin_transport *transport);
/* Aborts a closed session's writes and detaches its buffers, once no request waits to use them. */
void akin_session_drop_handles(akin_session *session);
void akin_session_release(akin_session *session);
