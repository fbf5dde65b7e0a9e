/* run: a chain whose result goes back to the client. */
#include "daemon/request/chains.h"
#include "daemon/request/halt.h"
#include "daemon/request/reply_space.h"
#include "daemon/tensor/runner.h"

#include <stdlib.h>

#define PART_BYTES (2 * AKIN_MIB)

_Static_assert((int)AKIN_MAX_PROFILE_RUNS <= (int)AKIN_MOST_TIMED_RUNS,
               "the runner can time them all");

typedef struct {
    akin_request *request;
    akin_chain_job *chain;
    akin_reply_space space;
    char *values;      /* The result, unless it goes into the reply buffer. */
    size_t sent;       /* How many values have been sent. */
    bool lends_buffer; /* The chain may be writing to the reply buffer, so an error has to wait. */
    akin_error halted;
} run_state;

static void release_state(run_state *self) {
    akin_chain_job_free(self->chain);
    akin_shared_release(self->space.shared);
    akin_resources_free(&self->request->service->resources, self->values);
}

static void fail(run_state *self, const akin_error *error) {
    akin_error kept = self->halted.status == AKIN_OK ? *error : self->halted;
    release_state(self);
    akin_reply_error(self->request, &kept);
}

static void begin_part(const run_state *self, akin_writer *reply) {
    const akin_var *result = akin_chain_job_result(self->chain);
    akin_reply_begin(self->request, reply);
    akin_put_text(reply, "type", akin_type_name(result->type));
    akin_open_array(reply, "shape");
    for (size_t i = 0; i < result->shape.rank; i++)
        akin_put_uint(reply, NULL, result->shape.of[i]);
    akin_close_container(reply);
}

static void end(run_state *self, akin_writer *reply) {
    release_state(self);
    akin_reply_end(self->request, reply);
}

static void put_seconds(const akin_chain_job *chain, akin_writer *reply) {
    akin_open_array(reply, "seconds");
    for (size_t i = 0; i < chain->step_count; i++)
        akin_put_float(reply, NULL, chain->steps[i].seconds);
    akin_close_container(reply);
}

static void send_part(akin_request *request) {
    run_state *self = request->state;
    if (request->requester.withdrawn) {
        fail(self, &akin_withdrawn);
        return;
    }
    const akin_var *result = akin_chain_job_result(self->chain);
    size_t size = akin_type_size(result->type), count = akin_var_values(result) - self->sent;
    akin_writer reply;
    akin_error error;
    begin_part(self, &reply);
    akin_put_uint(&reply, "first", self->sent);
    if (self->values) {
        count = akin_min(count, PART_BYTES / size);
        akin_put_list(&reply, &(akin_reply_space){0}, "values", result->type,
                      self->values + self->sent * size, count);
    } else {
        akin_put_values(&reply, &self->space, "values", result->type, count);
    }
    self->sent += count;
    if (self->sent == akin_var_values(result)) {
        if (self->chain->timed_runs)
            put_seconds(self->chain, &reply);
        end(self, &reply);
    } else if (akin_reply_part(request, &reply, &error) == AKIN_OK) {
        akin_request_wait_turn(request, send_part);
    } else {
        fail(self, &error);
    }
}

static void ran(akin_chain_job *chain) {
    run_state *self = chain->context;
    self->lends_buffer = false;
    if (chain->job.error.status == AKIN_OK)
        send_part(self->request);
    else
        fail(self, &chain->job.error);
}

static akin_status make_room(run_state *self, akin_error *err) {
    const akin_reply_space *space = &self->space;
    size_t bytes = akin_var_bytes(akin_chain_job_result(self->chain));
    if (space->shared && bytes <= space->size) {
        self->chain->output = akin_reply_space_at(space, 0);
        self->lends_buffer = true;
        return AKIN_OK;
    }
    AKIN_TRY(akin_request_reserve(self->request, bytes, err));
    AKIN_TRY(akin_request_reserve_reply(self->request, akin_min(bytes, PART_BYTES), err));
    self->values = malloc(bytes + 1);
    self->chain->output = akin_on_host(self->values);
    return self->values ? AKIN_OK : akin_fail(err, AKIN_EXHAUSTED, "no memory for the result");
}

static akin_status prepare(run_state *self, akin_error *err) {
    akin_request *request = self->request;
    AKIN_TRY(akin_get_reply_space(request, &self->space, err));
    AKIN_TRY(akin_get_chain(request, &self->chain, err));
    self->chain->timed_runs = request->arguments.profile;
    self->chain->context = self;
    return request->arguments.dry ? AKIN_OK : make_room(self, err);
}

static akin_status run(akin_request *request, akin_error *err) {
    run_state *self = request->state;
    self->request = request;
    akin_status status = prepare(self, err);
    if (status != AKIN_OK) {
        release_state(self);
    } else if (request->arguments.dry) {
        akin_writer reply;
        begin_part(self, &reply);
        end(self, &reply);
    } else {
        akin_chain_job_start(self->chain, &request->requester, ran);
    }
    return status;
}

static bool halt(akin_request *request, const akin_error *why) {
    run_state *self = request->state;
    if (!self->lends_buffer)
        return akin_halt_read(request, why);
    self->halted = *why;
    request->requester.withdrawn = true;
    return true;
}

const akin_handler akin_run_handler = {.state_bytes = sizeof(run_state), .run = run, .halt = halt};
