/* A call is a request on its way to being answered. Whoever reads the socket delivers every reply
 * that it finds, so a call may end during any other. Each ends exactly once, if need be with its
 * connection; a failure to send or to read therefore shows as the failure of a call. */
#pragma once

#include "client/lib/client.h"
#include "protocol/reader.h"

struct akin__call {
    /* Receives each part of the answer, and must not use the socket. It may be NULL. */
    akin_status (*read)(void *context, const msgpack_object *reply, akin_error *err);
    /* Frees a call that outlives the public function that sent it: one with a ticket, or an
     * orphan. */
    void (*discard)(void *context);
    void *context;
    const akin_buffer *attaches; /* The buffer whose descriptor goes with the request. */
    akin_buffer *input, *output; /* Borrowed from the pool, and returned when the call ends. */
    bool orphaned;               /* Nobody waits for the call, so it is discarded when it ends. */
    /* Once sent, the request may take effect even if no reply comes. */
    bool commits;
    /* The request may be what brings the GPU down, so it is never retried. */
    bool runs_kernels;
    bool untimed; /* The request gets no timeout, as befits a hello. */

    uint64_t id;
    bool done;
    akin_error outcome;
    akin__call *next;
};

/* Starts a request, to which the caller adds its keys. With no call, the reply will be dropped. */
akin_writer *akin__request(akin_client *client, akin__call *call, const char *op);
/* Like akin__request, for one about the collection of that name. */
akin_writer *akin__request_about(akin_client *client, akin__call *call, const char *op,
                                 const char *name);
/* Returns where to report an argument that cannot go into the request, or NULL if one has been
 * reported already. So adding keys never fails, and akin__send refuses the request. */
akin_error *akin__flaw(akin_writer *request);
/* Sends the request that akin__request began. If this fails, the call has ended and the client
 * keeps no pointer to it. */
akin_status akin__send(akin_client *client, akin__call *call, akin_error *err);
/* Ends a call that will not be sent. */
void akin__end_call(akin_client *client, akin__call *call);
/* Waits until the call has ended, and returns its outcome. */
akin_status akin__wait(akin_client *client, akin__call *call, akin_error *err);
akin_status akin__round_trip(akin_client *client, akin__call *call, akin_error *err);

/* Reads the socket once and delivers the replies. Returns whether anything came and the connection
 * still stands. */
bool akin__receive(akin_client *client, bool wait);

/* Asks the daemon to give up a call that waits. The call may end before this returns. */
void akin__cancel(akin_client *client, uint64_t id);

/* Returns NULL if there is no such ticket. */
akin__call *akin__find_ticket(const akin_client *client, akin_ticket ticket);
/* Waits for a ticket's call, which the caller then owns. */
void akin__claim_ticket(akin_client *client, akin__call *call);
void akin__discard_tickets(akin_client *client);
/* Ends the connection, fails every call that waits on it with `why`, and frees the pool. */
void akin__disconnect(akin_client *client, const akin_error *why);
/* Gives *buffer, if there is one, back to the pool and clears it. Never uses the socket. */
void akin__return_buffer(akin_client *client, akin_buffer **buffer);

/* The bytes that a request may spend on ids and attributes, and on vectors beside those. */
size_t akin__label_room(const akin_client *client);
size_t akin__inline_room(const akin_client *client);

akin_status akin__need_uint(const msgpack_object *reply, const char *key, uint64_t *out,
                            akin_error *err);

/* Returns a stored outcome as if it had just happened. */
static inline akin_status akin__propagate(const akin_error *outcome, akin_error *err) {
    if (err && outcome->status != AKIN_OK)
        *err = *outcome;
    return outcome->status;
}
