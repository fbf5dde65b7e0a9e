/* accept_loss: serves a collection again without the commits that it has lost. */
#include "daemon/request/arguments.h"
#include "daemon/store/disk/load.h"

typedef struct {
    akin_accepted_loss loss;
    akin_request *request;
} accept_state;

static void accepted(akin_accepted_loss *loss, const akin_error *error) {
    akin_request *request = AKIN_CONTAINER(loss, accept_state, loss)->request;
    if (error) {
        akin_reply_error(request, error);
        return;
    }
    akin_writer reply;
    akin_reply_begin(request, &reply);
    akin_put_uint(&reply, "lost_commits", (uint64_t)loss->commits);
    akin_put_bool(&reply, "served", loss->served);
    akin_reply_end(request, &reply);
}

static akin_status accept_loss(akin_request *request, akin_error *err) {
    accept_state *self = request->state;
    *self = (accept_state){{.done = accepted}, request};
    return akin_load_despite_loss(&request->service->catalog, request->arguments.name, &self->loss,
                                  err);
}

const akin_handler akin_accept_loss_handler = {.state_bytes = sizeof(accept_state),
                                               .run = accept_loss};
