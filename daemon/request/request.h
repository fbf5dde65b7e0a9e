/* daemon/request/ takes a request from its frame to its last reply, and holds what handlers share.
 *
 * The daemon has one akin_service (service.h), each client an akin_session (session.h), and each
 * frame an akin_request. intake.h parses the frame, dispatch.c checks it against its row of
 * protocol/requests.h and admits it within the limits, prepare.h reads its large operands, and then
 * its akin_handler from daemon/ops/ runs. halt.h ends requests early. Handlers resolve their
 * arguments with arguments.h, tensors.h and vector_source.h, and most reads follow the course of
 * read_request.h, which answers in parts. status/ makes the daemon's figures.
 *
 * All of this belongs to the loop's thread. A worker parses, prepares and frees a large request,
 * and touches nothing but that request. All memory that a request takes is counted in its account.
 * This folder calls daemon/query/ and the layers below, and reaches sockets only through an
 * akin_transport.
 *
 * Building each answer whole before sending it was turned down. An answer may be larger than
 * memory, so it is made a part at a time, as fast as the client reads. */
#pragma once

#include "daemon/request/ids.h"
#include "daemon/request/session.h"
#include "protocol/tensor.h"

typedef enum {
    AKIN_PENDING, /* Its values are being counted, a worker has it, or it waits for memory. */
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
    /* The memory counted for a small request from its parsing until it is admitted. */
    size_t queued_bytes;
    akin_memory_waiter waiter;
    /* These two are most of a request's size, so they come last, and are not zeroed. */
    akin_task task;
    akin_error failure; /* Its status is AKIN_OK until there is one. */
} akin_intake;

typedef struct {
    bool any;
    akin_datum *keys; /* Sorted. NULL for all of them. */
    size_t count;
} akin_attribute_choice;

/* The parts of a request that can be large: its filters, lists of ids, and rows' attributes.
 * prepare.h reads them, and the request owns them until its handler takes them. */
typedef struct {
    /* These belong to a read. The rows of its lists are there once the lookup has run. */
    akin_lookup lookup;
    akin_criteria criteria;
    akin_criteria *own; /* From "filters", or NULL. */
    size_t own_count;
    akin_row_list named; /* The rows that "ids" or "pairs" names. */
    uint32_t *places;    /* With "skip_unknown": for each of those, where "ids" has it. */
    akin_attribute_choice pick;

    /* These belong to a write. */
    size_t first_row;      /* Messages count rows from here. It is set beforehand. */
    akin_change *filtered; /* From "where" or "replace_where", or NULL. */
    akin_change *rows;     /* From "ids" and "attributes". NULL unless their lengths are known. */
} akin_operands;

/* Any thread may call this. */
void akin_operands_destroy(akin_operands *operands, akin_budget *budget);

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
    const struct akin_read_request_kind *read; /* Set if it follows read_request.h. */
} akin_handler;

/* Defined in daemon/ops/handlers.c. */
extern const akin_handler *const akin_handlers[AKIN_OPS];

struct akin_request {
    akin_session *session;
    akin_service *service;
    const msgpack_object *body;
    akin_arguments arguments;
    int descriptor; /* Or -1, or AKIN_DESCRIPTOR_LOST. */
    void *state;    /* The handler's own state, zeroed at first. */
    akin_operands operands;
    akin_requester requester;

    bool has_id;
    uint64_t id;
    const akin_op *op; /* This and the handler are NULL until the op is known. */
    const akin_handler *handler;
    double received, deadline;
    bool halted, answered, is_timed;
    bool is_large;    /* Workers parse, prepare and free a large request. */
    bool runs_module; /* It runs an operator's module, which may be what brings the GPU down. */
    void *frame;
    size_t frame_bytes, promised_bytes, reserved_reply;
    msgpack_unpacked parsed;
    size_t held_count;
    /* The shared buffers of its tensors, held until it ends. */
    akin_shared *held[AKIN_MAX_FIELDS + 1];
    void (*resume)(akin_request *request);
    /* Used in turn to outline the frame, to find the rows of a read, and to resume. */
    akin_loop_task loop_task;
    akin_request *next_parked;
    double parked_since;           /* 0 unless it is parked. */
    bool has_slow_reader;          /* It has had to wait for its client to read. */
    const akin_snapshot *snapshot; /* The snapshot that it reads, or NULL. */
    LIST_ENTRY(akin_request) in_session, timed;
    akin_intake intake;
};

typedef struct {
    akin_request *request;
    max_align_t state[];
} akin_state_block;

static inline akin_request *akin_request_of(const void *state) {
    return AKIN_CONTAINER(state, akin_state_block, state)->request;
}

/* Takes over the frame and the descriptor, as akin_intake_receive does. Without memory it closes
 * the connection, and returns NULL. */
akin_request *akin_request_new(akin_session *session, void *frame, size_t size, int descriptor);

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
/* A client that has slept in the kernel wakes some 50 microseconds late. Only one that has the
 * daemon to itself is told to spin instead, since a crowd of them would take the daemon's cores. */
void akin_reply_invite_to_spin(const akin_request *request, akin_writer *reply);
/* Ends with a reply that has no keys, or with `error` unless that is NULL. */
void akin_reply_outcome(akin_request *request, const akin_error *error);
void akin_reply_error(akin_request *request, const akin_error *error);
/* Answers at once, though the request has yet to end. Its further replies are dropped. */
void akin_reply_early(akin_request *request, const akin_error *error);

/* Counts memory that the request is about to take against limits.request_memory, until it ends. */
static inline akin_status akin_request_reserve(akin_request *request, size_t bytes,
                                               akin_error *err) {
    return akin_account_reserve(&request->requester.account, bytes, err);
}
/* Reserves memory for the largest part of the request's reply so far. That part is then not counted
 * again while it waits to be read. */
akin_status akin_request_reserve_reply(akin_request *request, size_t bytes, akin_error *err);
/* Reserves memory for a part that has been written. After a failure it has freed the part. */
akin_status akin_reply_reserve(akin_request *request, akin_writer *reply, akin_error *err);
/* Counts a reply that a job is still making towards the connection's limits.reply_bytes, until the
 * next call. */
void akin_request_expect_reply(akin_request *request, size_t bytes);

/* Sets the request aside until others have had their turn and its client has caught up with
 * reading, or until it is withdrawn. In that case it should end with akin_withdrawn. */
void akin_request_wait_turn(akin_request *request, void (*resume)(akin_request *request));
/* Lets the session's parked requests go on, in turns with the loop's other work. */
void akin_session_resume(akin_session *session);
void akin_session_send_error(akin_session *session, const akin_error *error);
