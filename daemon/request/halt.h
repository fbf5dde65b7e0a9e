/* Ending requests before their time: at a deadline, on `cancel`, or when a client or the GPU goes.
 */
#pragma once

#include "daemon/request/request.h"

/* An op's `halt`, if it changes nothing: the answer goes at once, and the work ends when it can. */
bool akin_halt_read(akin_request *request, const akin_error *why);
void akin_halt_reads(akin_session *session, const akin_error *why);

akin_status akin_get_timeout(const msgpack_object *body, uint64_t *milliseconds, akin_error *err);
/* Does nothing for 0, or if the request has a deadline. */
void akin_set_deadline(akin_request *request, uint64_t milliseconds);
/* Halts the requests whose time is up, and sets next_deadline. */
void akin_enforce_deadlines(akin_service *service);

/* Answers every request, though their work may never end. No write may be on its way to the disk,
 * and the process must exit before it serves anything more. */
void akin_abandon_requests(akin_session *session, const akin_error *why);
