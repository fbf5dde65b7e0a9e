/* daemon/ops/ has a handler for each request of protocol/requests.h, and this file joins the two.
 *
 * An akin_handler (daemon/request/request.h) is the size of a request's own state and up to three
 * functions: `prepare` reads operands that may be large, `run` starts the work, and `halt` ends it
 * early. When they are called, the request has been checked against its row of the table, and its
 * values and defaults are in request->arguments. A handler checks only what depends on the state of
 * the daemon, such as whether a collection has a field.
 *
 * `prepare` may run on a worker, and touches nothing but its request. All else runs on the loop's
 * thread, and so does its work in short steps. Handlers call daemon/request/ and the layers below
 * it, and never each other: what two of them share lives in daemon/request/.
 *
 * The table of requests does not point to the handlers itself, because clients link that table and
 * must not link the daemon. */
#include "daemon/request/request.h"

#define DECLARE(OP, name) extern const akin_handler akin_##name##_handler;
#define ROW(OP, name) [AKIN_OP_##OP] = &akin_##name##_handler,
AKIN_REQUESTS(DECLARE)
const akin_handler *const akin_handlers[AKIN_OPS] = {AKIN_REQUESTS(ROW)};
