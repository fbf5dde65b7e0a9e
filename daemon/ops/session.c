/* The ops about a session itself: hello tells its limits, and cancel halts one of its requests. */
#include "daemon/request/halt.h"
#include "daemon/request/intake.h"

static akin_status hello(akin_request *request, akin_error *err) {
    if (request->arguments.protocol < AKIN_PROTOCOL_VERSION)
        return akin_fail(err, AKIN_UNSUPPORTED, "the first protocol version is 1");

    const akin_limits *limits = &request->service->limits;
    akin_writer reply;
    akin_reply_begin(request, &reply);
    akin_put_uint(&reply, "protocol", AKIN_PROTOCOL_VERSION);
    akin_put_text(&reply, "version", AKIN_VERSION);
    akin_put_text(&reply, "backend", request->service->backend->name);
    akin_put_bool(&reply, "read_only", request->session->read_only);
    akin_open_array(&reply, "ops");
    for (size_t i = 0; i < AKIN_OPS; i++)
        akin_put_text(&reply, NULL, akin_ops[i].name);
    akin_close_container(&reply);
    akin_open_map(&reply, "limits");
    akin_put_uint(&reply, "frame_bytes", limits->frame_bytes);
    akin_put_uint(&reply, "depth", limits->depth);
    akin_put_uint(&reply, "dim", AKIN_MAX_DIM);
    akin_put_uint(&reply, "k", AKIN_MAX_K);
    akin_put_uint(&reply, "requests", limits->requests);
    akin_put_uint(&reply, "writes", limits->writes);
    akin_put_uint(&reply, "buffers", limits->buffers);
    akin_put_uint(&reply, "buffer_bytes", limits->buffer_bytes);
    akin_close_container(&reply);
    akin_reply_end(request, &reply);
    return AKIN_OK;
}

const akin_handler akin_hello_handler = {.run = hello};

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
