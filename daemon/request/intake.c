#include "daemon/request/intake.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    /* A request under both limits takes the loop about a millisecond at most. */
    SMALL_VALUES = 2048,
    SMALL_TEXT_BYTES = 128 << 10,
    TINY_BYTES = 4096, /* A frame of this size counts as small without a look at it. */
    /* Requests under both limits have their own worker, so they never wait for the largest. */
    MEDIUM_VALUES = 1 << 16,
    MEDIUM_TEXT_BYTES = 4 << 20,
    OUTLINED_IN_A_STEP = 1 << 13,
    MOST_CANCEL_BYTES = 256,
    VALUE_BYTES = 64, /* What a parsed value takes, and what an op makes of it. */
};

static bool has_failed(const akin_request *request) {
    return request->intake.failure.status != AKIN_OK;
}

static void fail(akin_request *request, const akin_error *error) {
    if (!has_failed(request))
        request->intake.failure = *error;
    request->requester.withdrawn = true;
}

static void submit(akin_request *request, akin_task_fn *run, void (*done)(akin_task *task)) {
    const akin_outline *outline = &request->intake.outline;
    bool is_medium = outline->values <= MEDIUM_VALUES && outline->text_bytes <= MEDIUM_TEXT_BYTES;
    akin_workers_submit(request->service->resources.workers, is_medium ? "medium" : "large",
                        &request->intake.task, run, done);
}

static akin_request *request_of(akin_task *task) {
    return AKIN_CONTAINER(task, akin_request, intake.task);
}

/* Ends a stage that has taken a while. A request that has left the queue only waits to be freed. */
static void finish_stage(akin_request *request, akin_intake_stage stage,
                         const akin_error *outcome) {
    if (outcome->status != AKIN_OK)
        fail(request, outcome);
    request->intake.stage = stage;
    if (request->intake.has_left_queue)
        akin_reply_error(request, &request->intake.failure);
    else
        akin_intake_advance(request->session);
}

static akin_status parse(akin_task *task, akin_error *err) {
    akin_request *request = request_of(task);
    return akin_body_parse_reusing_zone(request->frame, request->frame_bytes, &request->parsed,
                                        &request->intake.extent, err);
}

static void parsed(akin_task *task) {
    akin_request *request = request_of(task);
    if (task->error.status == AKIN_OK)
        task->error.status = akin_identify(request, &task->error);
    finish_stage(request, AKIN_PARSED, &task->error);
}

/* Returns whether there is more. With its id, a request can be halted before it is parsed. */
static bool outline_some(akin_request *request) {
    akin_outline *outline = &request->intake.outline;
    bool has_ended = akin_outline_step(outline, OUTLINED_IN_A_STEP);
    request->has_id = outline->has_id;
    request->id = outline->id;
    return !has_ended;
}

static void parse_on_worker(akin_request *request) {
    const akin_outline *outline = &request->intake.outline;
    akin_error error;
    request->is_large = true;
    if (akin_request_reserve(request, akin_min(outline->values, AKIN_MAX_VALUES) * VALUE_BYTES,
                             &error) != AKIN_OK) {
        finish_stage(request, AKIN_PARSED, &error);
        return;
    }
    if (outline->timeout_ms <= UINT32_MAX)
        akin_set_deadline(request, outline->timeout_ms);
    submit(request, parse, parsed);
}

static bool continue_outlining(akin_loop_task *loop_task) {
    akin_request *request = AKIN_CONTAINER(loop_task, akin_request, loop_task);
    if (outline_some(request))
        return true;
    parse_on_worker(request);
    return false;
}

static akin_status prepare(akin_task *task, akin_error *err) {
    akin_request *request = request_of(task);
    err->retryable = false;
    return request->requester.withdrawn ? AKIN_OK : request->handler->prepare(request, err);
}

static void prepare_again(akin_memory_waiter *waiter) {
    akin_request *request = AKIN_CONTAINER(waiter, akin_request, intake.waiter);
    finish_stage(request, AKIN_ADMITTED, &(akin_error){.status = AKIN_OK});
}

static void prepared(akin_task *task) {
    akin_request *request = request_of(task);
    akin_memory_waiters *memory_waiters = &request->service->resources.memory_waiters;
    akin_memory_waiter *waiter = &request->intake.waiter;
    bool may_wait = !has_failed(request) && request->op->writes;
    if (may_wait && task->error.status == AKIN_EXHAUSTED && memory_waiters->sweeps)
        akin_retry_later(memory_waiters, waiter, prepare_again);
    else if (!may_wait ||
             !akin_wait_for_memory(memory_waiters, waiter, &task->error, prepare_again))
        finish_stage(request, AKIN_PREPARED, &task->error);
}

/* If idle clients' old rows put attributes over the limit, a write waits until they are closed. */
static bool waits_for_idle_clients(akin_request *request) {
    akin_resources *resources = &request->service->resources;
    return request->op->writes && akin_budget_is_overdrawn(&resources->budget) &&
           akin_wait_for_memory(&resources->memory_waiters, &request->intake.waiter,
                                &(akin_error){.status = AKIN_EXHAUSTED}, prepare_again);
}

static void begin_preparing(akin_request *request) {
    akin_task *task = &request->intake.task;
    request->intake.stage = AKIN_PENDING;
    if (waits_for_idle_clients(request))
        return;
    const akin_transaction *open =
        akin_handles_find(&request->session->writes, request->arguments.write);
    request->operands.first_row = open ? akin_transaction_rows(open) : 0;
    if (request->is_large) {
        submit(request, prepare, prepared);
        return;
    }
    task->error.status = prepare(task, &task->error);
    prepared(task);
}

static akin_status admit(akin_request *request, akin_error *err) {
    const akin_extent *extent = &request->intake.extent;
    akin_account_release(&request->requester.account, request->intake.queued_bytes);
    return akin_admit(request, extent->depth, request->is_large ? 0 : extent->values * VALUE_BYTES,
                      err);
}

static void start(akin_request *request) {
    akin_error *error = &request->intake.failure;
    request->intake.stage = AKIN_STARTED;
    akin_stopwatch_switch(&request->requester.stopwatch, AKIN_PHASE_WORK, akin_now());
    if (!has_failed(request) && request->handler->run(request, error) == AKIN_OK)
        return;
    akin_fail_writes(request, error);
    akin_reply_error(request, error);
}

static void leave_queue(akin_session *session) {
    session->queue.first->intake.has_left_queue = true;
    session->queue.first = session->queue.first->intake.next;
}

/* Takes the queue's first request one stage on. Returns false if the queue has to wait for it. */
static bool advance_first(akin_session *session) {
    akin_request *request = session->queue.first;
    akin_intake_stage stage = request->intake.stage;
    akin_error error;
    if (stage == AKIN_PENDING) {
        /* A failed request may be a part of an open write, and only its keys can tell of which. */
        if (!has_failed(request) || session->writes.count)
            return false;
        leave_queue(session);
    } else if (has_failed(request) || stage == AKIN_PREPARED) {
        leave_queue(session);
        start(request);
    } else if (stage == AKIN_ADMITTED) {
        begin_preparing(request);
    } else if (admit(request, &error) == AKIN_OK) {
        request->intake.stage = request->handler->prepare ? AKIN_ADMITTED : AKIN_PREPARED;
    } else {
        fail(request, &error);
    }
    return true;
}

/* Returns whether its turn has ended before the queue has come to a stop. */
static bool drain_queue(akin_loop_task *loop_task) {
    akin_session *session = AKIN_CONTAINER(loop_task, akin_session, queue.draining);
    bool is_long = session->queue.first && session->queue.first->intake.next;
    double end = is_long ? akin_now() + AKIN_TURN_SECONDS : 0;
    while (session->queue.first && advance_first(session))
        if (is_long && akin_now() > end)
            return true;
    if (session->closed && !session->queue.first)
        akin_session_drop_handles(session);
    session->queue.is_advancing = false;
    akin_session_release(session);
    return false;
}

void akin_intake_advance(akin_session *session) {
    if (session->queue.is_advancing)
        return;
    session->queue.is_advancing = true;
    session->holds++;
    if (drain_queue(&session->queue.draining))
        akin_loop_tasks_add(&session->service->resources.loop_tasks, &session->queue.draining,
                            drain_queue);
}

void akin_intake_halt(akin_request *request, const akin_error *why) {
    fail(request, why);
    akin_reply_early(request, &request->intake.failure);
    if (akin_stop_waiting_for_memory(&request->service->resources.memory_waiters,
                                     &request->intake.waiter))
        finish_stage(request, AKIN_PREPARED, why);
    else
        akin_intake_advance(request->session);
}

akin_request *akin_find_haltable(const akin_session *session, uint64_t id,
                                 const akin_request *cancel) {
    akin_request *request = LIST_FIRST(&session->in_flight);
    while (request &&
           (!request->has_id || request->id != id || request == cancel || !akin_can_halt(request)))
        request = LIST_NEXT(request, in_session);
    return request;
}

/* Only a cancel that will be carried out is urgent, so each request lets at most one through. */
bool akin_session_is_urgent(const akin_session *session, const void *body, size_t size) {
    if (size > MOST_CANCEL_BYTES)
        return false;
    const akin_op *op;
    akin_arguments arguments = {0};
    msgpack_unpacked frame;
    bool urgent =
        akin_body_parse(body, size, &frame, NULL, NULL) == AKIN_OK &&
        akin_find_op(&frame.data, &op, NULL) == AKIN_OK && akin_code_of(op) == AKIN_OP_CANCEL &&
        akin_read_keys(&frame.data, op->name, op->keys, akin_common_keys, &arguments, NULL) ==
            AKIN_OK &&
        akin_find_haltable(session, arguments.request, NULL);
    msgpack_unpacked_destroy(&frame);
    return urgent;
}

static void enqueue(akin_request *request) {
    akin_session *session = request->session;
    *(session->queue.first ? &session->queue.last->intake.next : &session->queue.first) = request;
    session->queue.last = request;
}

static void receive_small(akin_request *request) {
    akin_error *error = &request->intake.failure;
    akin_session *session = request->session;
    bool is_urgent = session->queue.first &&
                     akin_session_is_urgent(session, request->frame, request->frame_bytes);
    request->parsed.zone = session->spare_zone;
    session->spare_zone = NULL;
    if (parse(&request->intake.task, error) == AKIN_OK)
        akin_identify(request, error);
    request->intake.stage = AKIN_PARSED;
    if (is_urgent) {
        start(request);
        return;
    }
    if (session->queue.first) {
        request->intake.queued_bytes =
            sizeof *request + request->intake.extent.values * VALUE_BYTES;
        akin_account_add(&request->requester.account, request->intake.queued_bytes);
    }
    enqueue(request);
    akin_intake_advance(session);
}

void akin_intake_receive(akin_session *session, void *body, size_t size, int descriptor) {
    akin_request *request = akin_request_new(session, body, size, descriptor);
    if (!request)
        return;
    akin_outline *outline = &request->intake.outline;
    *outline = akin_outline_begin(body, size);
    bool has_more = size > TINY_BYTES && outline_some(request);
    if (!has_more && outline->values <= SMALL_VALUES && outline->text_bytes <= SMALL_TEXT_BYTES) {
        receive_small(request);
        return;
    }
    enqueue(request);
    if (has_more)
        akin_loop_tasks_add(&session->service->resources.loop_tasks, &request->loop_task,
                            continue_outlining);
    else
        parse_on_worker(request);
}

void akin_intake_refuse(akin_session *session, const void *start, size_t size,
                        const akin_error *error) {
    akin_request *request = akin_request_new(session, NULL, 0, -1);
    if (!request)
        return;
    request->intake.outline = akin_outline_begin(start, size);
    outline_some(request);
    request->intake.stage = AKIN_PARSED;
    request->halted = true;
    enqueue(request);
    akin_intake_halt(request, error);
}
