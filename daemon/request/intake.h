/* A request's way from its frame to its handler.
 *
 * A small request goes all the way at once. A large one would hold up the loop, so the loop only
 * outlines it, in turns, and a worker parses it and reads its operands. A connection's requests
 * start in the order of their frames, so those behind a large one wait in the session's queue. */
#pragma once

#include "daemon/request/request.h"

/* Takes over the body, which akin_free_list_take(size) has given, and the descriptor, which is
 * negative if there is none. */
void akin_intake_receive(akin_session *session, void *body, size_t size, int descriptor);
/* Refuses a frame of which these are the first bytes. */
void akin_intake_refuse(akin_session *session, const void *start, size_t size,
                        const akin_error *error);
void akin_intake_advance(akin_session *session);
/* Fails a request that has not started. It may end at once. */
void akin_intake_halt(akin_request *request, const akin_error *why);

/* The newest request with that id which can still be halted, other than `cancel`; or NULL. */
akin_request *akin_find_haltable(const akin_session *session, uint64_t id,
                                 const akin_request *cancel);
/* Whether the frame cancels a running request, and so should not wait for room. */
bool akin_session_is_urgent(const akin_session *session, const void *body, size_t size);

/* Sets the request's body, id, op, arguments and deadline, or refuses it. */
akin_status akin_identify(akin_request *request, akin_error *err);
/* Decides whether the daemon takes the request, which nests `depth` deep and needs `bytes` that
 * have not been counted. If so, it gives the request its state. */
akin_status akin_admit(akin_request *request, size_t depth, size_t bytes, akin_error *err);

void akin_fail_writes(const akin_request *request, const akin_error *error);
