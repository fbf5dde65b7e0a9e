/* cancel, which halts another request of the same connection. */
#include "daemon/request/halt.h"
#include "daemon/request/intake.h"

static akin_status cancel(akin_request *request, akin_error *err) {
    (void)err;
    static const akin_error cancelled = {AKIN_CANCELLED, true,
                                         "the request was cancelled, and changed nothing"};
    akin_request *target =
        akin_find_haltable(request->session, request->arguments.request, request);
    bool halted = target && akin_halt(target, &cancelled);
    akin_writer reply;
    akin_reply_begin(request, &reply);
    akin_put_bool(&reply, "cancelled", halted);
    akin_reply_end(request, &reply);
    return AKIN_OK;
}

const akin_handler akin_cancel_handler = {.run = cancel};
