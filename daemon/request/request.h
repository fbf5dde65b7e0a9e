/* A request, from its frame to its last reply. */
#pragma once

#include "daemon/request/operands.h"
#include "daemon/request/session.h"
#include "protocol/requests.h"
#include "protocol/tensor.h"

typedef struct {
    akin_request *next, **back;
} akin_request_link;

typedef enum {
    AKIN_PENDING, /* It is being outlined, is with a worker, or waits for memory. */
    AKIN_PARSED,
    AKIN_ADMITTED,
    AKIN_PREPARED,
    AKIN_STARTED,
} akin_intake_stage;

/* How far a request has come on the way that intake.h describes. */
typedef struct {
    akin_intake_stage stage;
    bool has_left_queue;
    akin_request *next;
    akin_outline outline;
    akin_extent extent;
    size_t
        queued_bytes; /* What a small request counts as, from its parsing until it is admitted. */
    akin_task job;
    akin_room_waiter waiter;
    akin_error failure; /* Its status is AKIN_OK until there is one. */
} akin_intake;

/* What the daemon does for one row of the table of requests. */
typedef struct {
    size_t state_bytes;
    bool joins_writes; /* Without a "name", the request is a part of an open write. */
    /* Optional; any thread. Reads the request's operands. For a write, it is called again if it
     * lacked memory. */
    akin_status (*prepare)(akin_request *request, akin_error *err);
    /* With AKIN_OK it has ended the request, or will. A failure is answered by the caller. */
    akin_status (*run)(akin_request *request, akin_error *err);
    /* Optional. Fails a running request with `why`, if it is not too late; it may end at once. */
    bool (*halt)(akin_request *request, const akin_error *why);
} akin_handler;

/* Defined in daemon/ops/handlers.c. */
extern const akin_handler *const akin_handlers[AKIN_OPS];

struct akin_request {
    akin_session *session;
    akin_service *service;
    const msgpack_object *body;
    akin_arguments arguments;
    int descriptor; /* Or -1, or AKIN_DESCRIPTOR_LOST. */
    void *state;    /* The op's own, zeroed. */
    akin_operands operands;
    akin_requester requester;

    bool has_id;
    uint64_t id;
    const akin_op *op; /* This and the handler are NULL until the op is known. */
    const akin_handler *handler;
    double received, deadline;
    bool halted, answered;
    bool is_large;    /* So that workers parse it, prepare it and free it. */
    bool runs_module; /* So it may be what brings the GPU down. */
    void *frame;
    size_t frame_bytes, promised_bytes, reply_room;
    msgpack_unpacked parsed;
    size_t held_count;
    akin_shared *held[AKIN_MAX_FIELDS + 1]; /* The buffers of its tensors, until it ends. */
    void (*resume)(akin_request *request);
    akin_loop_task loop_task; /* To be outlined, and later to resume. */
    akin_request *next_parked;
    double parked_since;
    const akin_snapshot *snapshot; /* That it reads, or NULL. */
    akin_request_link in_session, timed;
    akin_intake intake;
};

/* Takes over the malloc'd frame and the descriptor. Without memory it closes the connection, and
 * returns NULL. */
akin_request *akin_request_new(akin_session *session, void *frame, size_t size, int descriptor);

/* `link` is the offset of the member for that list. Leaving one that it is not in does nothing. */
void akin_request_join(akin_request **list, akin_request *request, size_t link);
void akin_request_leave(akin_request *request, size_t link);

static inline bool akin_has_started(const akin_request *request) {
    return request->intake.stage == AKIN_STARTED;
}

static inline bool akin_can_halt(const akin_request *request) {
    return !request->halted &&
           (!akin_has_started(request) || (request->handler && request->handler->halt));
}

/* Does nothing for 0, or if the request has a deadline. */
void akin_set_deadline(akin_request *request, uint64_t milliseconds);
/* Puts the request on the list that akin_enforce_deadlines goes through. */
void akin_watch_deadline(akin_request *request);

/* Begin a reply, add to the writer, then send it as a part or as the end. Ending a request, here
 * or by a failure, frees it and its state. */
void akin_reply_begin(const akin_request *request, akin_writer *reply);
akin_status akin_reply_part(akin_request *request, akin_writer *reply, akin_error *err);
void akin_reply_end(akin_request *request, akin_writer *reply);
void akin_reply_empty(akin_request *request);
void akin_reply_error(akin_request *request, const akin_error *error);
/* Answers at once, though the request has yet to end. Its further replies are dropped. */
void akin_reply_early(akin_request *request, const akin_error *error);

/* Counts memory that the request is about to take against limits.request_memory, until it ends. */
static inline akin_status akin_request_reserve(akin_request *request, size_t bytes,
                                               akin_error *err) {
    return akin_account_reserve(&request->requester.account, bytes, err);
}
/* The same for the largest part of its reply so far, which then is not counted again while it waits
 * to be read. */
akin_status akin_request_reserve_reply(akin_request *request, size_t bytes, akin_error *err);
/* The same for a part that has been written. After a failure it has freed the part. */
akin_status akin_reply_count(akin_request *request, akin_writer *reply, akin_error *err);
/* Counts a reply that is in the making against the client's share, until the next call. */
void akin_request_promise(akin_request *request, size_t bytes);

/* Sets the request aside until others have had their turn and its client has caught up with
 * reading, or until it is withdrawn. In that case it should end with akin_withdrawn. */
void akin_request_wait_turn(akin_request *request, void (*resume)(akin_request *request));
/* Lets the session's parked requests go on, in turns with the loop's other work. */
void akin_session_resume(akin_session *session);
/* Sends an error that belongs to no request. */
void akin_session_complain(akin_session *session, const akin_error *error);
