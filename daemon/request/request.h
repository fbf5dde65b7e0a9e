/* A request, from its frame to its last reply. */
#pragma once

#include "daemon/request/operands.h"
#include "daemon/request/session.h"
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

struct akin_request {
    akin_session *session;
    akin_service *service;
    const msgpack_object *body;
    int descriptor; /* Or -1, or AKIN_DESCRIPTOR_LOST. */
    void *state;    /* The op's own, zeroed. */
    akin_operands operands;
    akin_requester requester;

    bool has_id;
    uint64_t id;
    const struct akin_op *const *op; /* Its row in the table, once that is known. */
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

/* An op is a row of the table in table.c. By the time it runs, its keys have been checked. */
typedef struct akin_op {
    const char *name;
    const akin_key *keys;
    size_t state_bytes;
    bool takes_descriptor;
    bool writes;       /* A read-only client may not ask for it. */
    bool joins_writes; /* Without a "name", it is a part of an open write. */
    /* Optional; any thread. Reads the request's operands. A write's is repeated if it lacked
     * memory. */
    akin_status (*prepare)(akin_request *request, akin_error *err);
    /* With AKIN_OK it has ended the request, or will. A failure is answered by the caller. */
    akin_status (*run)(akin_request *request, akin_error *err);
    /* Optional. Fails a running request with `why`, if it is not too late; it may end at once. */
    bool (*halt)(akin_request *request, const akin_error *why);
} akin_op;

/* Ends at NULL. */
extern const akin_op *const akin_ops[];
/* Those that every request may have. */
extern const akin_key akin_common_keys[];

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
extern const akin_error akin_withdrawn;
