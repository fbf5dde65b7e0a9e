/* Ends requests early: at a deadline, on `cancel`, or when a client or the GPU goes. */
#pragma once

#include "daemon/request/request.h"

/* Fails the request with `why`, unless it is too late, and returns whether it did. This request
 * and others may have ended by then. */
bool akin_halt(akin_request *request, const akin_error *why);
/* The `halt` of a handler that changes nothing: the answer goes at once, and the work ends when it
 * can. */
bool akin_halt_read(akin_request *request, const akin_error *why);
void akin_halt_reads(akin_session *session, const akin_error *why);

/* Halts the requests whose time is up, and sets next_deadline. */
void akin_enforce_deadlines(akin_service *service);

/* Answers every request, though their work may never end. No write may be on its way to the disk,
 * and the process must exit before it serves anything more. */
void akin_abandon_requests(akin_session *session, const akin_error *why);

/* For a client that has gone: aborts its writes, and ends its requests as soon as they can. */
void akin_session_close(akin_session *session);
