/* A request, from its frame to its last reply. */
#pragma once

#include "daemon/ops/session.h"
#include "protocol/tensor.h"

struct akin_request {
    akin_session *session;
    akin_service *service;
    const msgpack_object *body;
    int descriptor; /* Or -1. */
    void *state;    /* The op's own, zeroed. */

    bool has_id;
    uint64_t id;
    void *frame;
    size_t frame_bytes, promised_bytes;
    msgpack_unpacked parsed;
    akin_shared *vectors_buffer; /* Held until the request ends. */
    void (*resume)(akin_request *request);
    akin_request *next_parked;
};

/* An op is a row of the table in table.c. By the time it runs, its keys have been checked. */
typedef struct {
    const char *name;
    const akin_key *keys;
    size_t state_bytes;
    bool takes_descriptor;
    bool joins_writes; /* Without a "name", it is a part of an open write. */
    /* With AKIN_OK it has ended the request, or will. A failure is answered by the caller. */
    akin_status (*run)(akin_request *request, akin_error *err);
} akin_op;

/* Ends at NULL. */
extern const akin_op *const akin_ops[];

/* Begin a reply, add to the writer, then send it as a part or as the end. Ending a request, here
 * or by a failure, frees it and its state. */
void akin_reply_begin(const akin_request *request, akin_writer *reply);
akin_status akin_reply_part(akin_request *request, akin_writer *reply, akin_error *err);
void akin_reply_end(akin_request *request, akin_writer *reply);
void akin_reply_empty(akin_request *request);
void akin_reply_error(akin_request *request, const akin_error *error);

/* Counts a reply that is in the making against the client's share, until the next call. */
void akin_request_promise(akin_request *request, size_t bytes);

/* Sets the request aside until others have had their turn and its client has caught up with
 * reading, or has gone. In that case it should end with akin_client_gone. */
void akin_request_wait_turn(akin_request *request, void (*resume)(akin_request *request));
extern const akin_error akin_client_gone;
