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

/* X(GET, get) says that akin_get_handler answers AKIN_OP_GET. */
// clang-format off
#define HANDLERS(X)                                                                               \
    X(SEARCH, search) X(GET, get) X(COUNT, count) X(EXPORT, export) X(ADD, add) X(UPDATE, change) \
    X(DELETE, change) X(BEGIN, begin) X(APPEND, add) X(COMMIT, commit) X(ABORT, abort)            \
    X(CREATE, create) X(INFO, info) X(LIST, list) X(DROP, drop) X(ATTACH, attach)                 \
    X(DETACH, detach) X(STATUS, status) X(HELLO, hello) X(CANCEL, cancel) X(METRICS, status)      \
    X(PAIRS, pairs) X(GRAPH, graph) X(DEDUPE, dedupe) X(MATRIX, matrix) X(HOPFIELD, hopfield)     \
    X(FUSE, fuse) X(ADD_MODEL, add_model) X(LIST_MODELS, list) X(DROP_MODEL, drop) X(RUN, run)    \
    X(KERNELS, kernels) X(TUNE, tune) X(ALLOCATE, allocate) X(FILL, fill)                         \
    X(ACCEPT_LOSS, accept_loss) X(BACKUP, backup)
// clang-format on

#define DECLARE(OP, name) extern const akin_handler akin_##name##_handler;
#define ROW(OP, name) [AKIN_OP_##OP] = &akin_##name##_handler,
HANDLERS(DECLARE)
const akin_handler *const akin_handlers[AKIN_OPS] = {HANDLERS(ROW)};
