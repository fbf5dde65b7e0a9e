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

extern const akin_handler akin_search_handler, akin_get_handler, akin_count_handler,
    akin_export_handler, akin_add_handler, akin_change_handler, akin_begin_handler,
    akin_commit_handler, akin_abort_handler, akin_create_handler, akin_info_handler,
    akin_list_handler, akin_drop_handler, akin_attach_handler, akin_detach_handler,
    akin_status_handler, akin_hello_handler, akin_cancel_handler, akin_pairs_handler,
    akin_graph_handler, akin_dedupe_handler, akin_matrix_handler, akin_hopfield_handler,
    akin_fuse_handler, akin_add_model_handler, akin_run_handler, akin_kernels_handler,
    akin_tune_handler, akin_allocate_handler, akin_fill_handler, akin_accept_loss_handler,
    akin_backup_handler;

const akin_handler *const akin_handlers[AKIN_OPS] = {
    [AKIN_OP_SEARCH] = &akin_search_handler,    [AKIN_OP_GET] = &akin_get_handler,
    [AKIN_OP_COUNT] = &akin_count_handler,      [AKIN_OP_EXPORT] = &akin_export_handler,
    [AKIN_OP_ADD] = &akin_add_handler,          [AKIN_OP_UPDATE] = &akin_change_handler,
    [AKIN_OP_DELETE] = &akin_change_handler,    [AKIN_OP_BEGIN] = &akin_begin_handler,
    [AKIN_OP_APPEND] = &akin_add_handler,       [AKIN_OP_COMMIT] = &akin_commit_handler,
    [AKIN_OP_ABORT] = &akin_abort_handler,      [AKIN_OP_CREATE] = &akin_create_handler,
    [AKIN_OP_INFO] = &akin_info_handler,        [AKIN_OP_LIST] = &akin_list_handler,
    [AKIN_OP_DROP] = &akin_drop_handler,        [AKIN_OP_ATTACH] = &akin_attach_handler,
    [AKIN_OP_DETACH] = &akin_detach_handler,    [AKIN_OP_STATUS] = &akin_status_handler,
    [AKIN_OP_HELLO] = &akin_hello_handler,      [AKIN_OP_CANCEL] = &akin_cancel_handler,
    [AKIN_OP_METRICS] = &akin_status_handler,   [AKIN_OP_PAIRS] = &akin_pairs_handler,
    [AKIN_OP_GRAPH] = &akin_graph_handler,      [AKIN_OP_DEDUPE] = &akin_dedupe_handler,
    [AKIN_OP_MATRIX] = &akin_matrix_handler,    [AKIN_OP_HOPFIELD] = &akin_hopfield_handler,
    [AKIN_OP_FUSE] = &akin_fuse_handler,        [AKIN_OP_ADD_MODEL] = &akin_add_model_handler,
    [AKIN_OP_LIST_MODELS] = &akin_list_handler, [AKIN_OP_DROP_MODEL] = &akin_drop_handler,
    [AKIN_OP_RUN] = &akin_run_handler,          [AKIN_OP_KERNELS] = &akin_kernels_handler,
    [AKIN_OP_TUNE] = &akin_tune_handler,        [AKIN_OP_ALLOCATE] = &akin_allocate_handler,
    [AKIN_OP_FILL] = &akin_fill_handler,        [AKIN_OP_ACCEPT_LOSS] = &akin_accept_loss_handler,
    [AKIN_OP_BACKUP] = &akin_backup_handler,
};
