/* A request, from its frame to its last reply. */
#pragma once

#include "daemon/ops/session.h"
#include "protocol/tensor.h"

typedef struct {
    akin_request *next, **back;
} akin_request_link;

struct akin_request {
    akin_session *session;
    akin_service *service;
    const msgpack_object *body;
    int descriptor; /* Or -1, or AKIN_DESCRIPTOR_LOST. */
    void *state;    /* The op's own, zeroed. */
    akin_patron patron;

    bool has_id;
    uint64_t id;
    const struct akin_op *const *op; /* Its row in the table, once that is known. */
    double received, deadline;
    bool halted, answered;
    bool runs_module; /* So it may be what brings the GPU down. */
    void *frame;
    size_t frame_bytes, promised_bytes, memory, reply_room;
    msgpack_unpacked parsed;
    size_t held_count;
    akin_shared *held[AKIN_MAX_FIELDS + 1]; /* The buffers of its tensors, until it ends. */
    void (*resume)(akin_request *request);
    akin_request *next_parked;
    akin_request_link in_session, timed;
};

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
akin_status akin_request_reserve(akin_request *request, size_t bytes, akin_error *err);
/* The same for one part of its reply, which then is not counted again while it waits to be read. */
akin_status akin_request_reserve_reply(akin_request *request, size_t bytes, akin_error *err);
/* Counts a reply that is in the making against the client's share, until the next call. */
void akin_request_promise(akin_request *request, size_t bytes);

/* Sets the request aside until others have had their turn and its client has caught up with
 * reading, or until it is withdrawn. In that case it should end with akin_withdrawn. */
void akin_request_wait_turn(akin_request *request, void (*resume)(akin_request *request));
extern const akin_error akin_withdrawn;
