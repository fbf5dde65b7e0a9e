/* run: a chain whose result goes back to the client. */
#include "daemon/request/chains.h"
#include "daemon/request/read_request.h"

#include <stdlib.h>

#define PART_BYTES (2 * AKIN_MIB)

typedef struct {
    akin_read_request read_request;
    akin_chain_job *chain;
    bool has_run;
    char *values; /* The result, unless it goes into the reply buffer. */
    size_t sent;  /* How many values have been sent. */
} run_state;

/* Returns whether these are the last. */
static bool put_next_values(run_state *self, akin_writer *reply) {
    const akin_chain_job *chain = self->chain;
    const akin_var *result = akin_chain_job_result(chain);
    size_t size = akin_type_size(result->type), count = akin_var_values(result) - self->sent;
    akin_put_uint(reply, "first", self->sent);
    if (self->values) {
        count = akin_min(count, PART_BYTES / size);
        akin_put_list(reply, &(akin_reply_space){0}, "values", result->type,
                      self->values + self->sent * size, count);
    } else {
        akin_put_values(reply, &self->read_request.space, "values", result->type, count);
    }
    self->sent += count;
    bool is_last = self->sent == akin_var_values(result);
    if (is_last && chain->timed_runs) {
        akin_open_array(reply, "seconds");
        for (size_t i = 0; i < chain->step_count; i++)
            akin_put_float(reply, NULL, chain->steps[i].seconds);
        akin_close_container(reply);
    }
    return is_last;
}

static void ran(akin_chain_job *chain) {
    if (akin_read_request_continues(chain->context, &chain->job.error))
        akin_read_request_step(chain->context);
}

static akin_status start_chain(run_state *self, akin_error *err) {
    akin_request *request = self->read_request.request;
    const akin_reply_space *space = &self->read_request.space;
    size_t bytes = akin_var_bytes(akin_chain_job_result(self->chain));
    if (space->shared && bytes <= space->size) {
        self->chain->output = akin_reply_space_at(space, 0);
        self->read_request.lends_buffer = true;
    } else {
        AKIN_TRY(akin_request_reserve(request, bytes, err));
        AKIN_TRY(akin_request_reserve_reply(request, akin_min(bytes, PART_BYTES), err));
        self->values = malloc(bytes + 1);
        if (!self->values)
            return akin_fail(err, AKIN_EXHAUSTED, "no memory for the result");
        self->chain->output = akin_on_host(self->values);
    }
    self->has_run = true;
    self->chain->timed_runs = request->arguments.profile;
    akin_chain_job_start(self->chain, &request->requester, ran, self);
    return AKIN_OK;
}

static akin_status step(akin_read_request *read_request, akin_error *err) {
    run_state *self = read_request->request->state;
    bool is_dry = read_request->request->arguments.dry;
    if (!is_dry && !self->has_run)
        return start_chain(self, err);
    const akin_var *result = akin_chain_job_result(self->chain);
    akin_writer reply;
    akin_reply_begin(read_request->request, &reply);
    akin_put_text(&reply, "type", akin_type_name(result->type));
    akin_open_array(&reply, "shape");
    for (size_t i = 0; i < result->shape.rank; i++)
        akin_put_uint(&reply, NULL, result->shape.of[i]);
    akin_close_container(&reply);
    akin_read_request_send(read_request, &reply, is_dry || put_next_values(self, &reply));
    return AKIN_OK;
}

static akin_status begin(akin_read_request *read_request, akin_error *err) {
    run_state *self = read_request->request->state;
    return akin_get_chain(read_request->request, &self->chain, err);
}

static void destroy(akin_read_request *read_request) {
    run_state *self = read_request->request->state;
    akin_chain_job_free(self->chain);
    akin_resources_free(&read_request->request->service->resources, self->values);
}

const akin_handler akin_run_handler = {
    .read = &(const akin_read_request_kind){.begin = begin, .step = step, .destroy = destroy},
    .state_bytes = sizeof(run_state),
    .run = akin_start_parts,
    .halt = akin_halt_read_request};
