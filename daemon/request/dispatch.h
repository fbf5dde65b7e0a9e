/* Checks a parsed request against its row in the table of requests. */
#pragma once

#include "daemon/request/request.h"

/* Sets the request's body, id, op, arguments and deadline, or refuses it. */
akin_status akin_identify(akin_request *request, akin_error *err);
/* Decides whether the daemon takes the request, which nests `depth` deep and needs `bytes` that
 * have not been counted. If so, it gives the request its state. */
akin_status akin_admit(akin_request *request, size_t depth, size_t bytes, akin_error *err);

/* Fails the open writes of which a refused request may have been a part. */
void akin_fail_writes(const akin_request *request, const akin_error *error);
