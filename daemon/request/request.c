#include "daemon/request/request.h"

#include "daemon/request/status/status.h"
#include "daemon/util/free_list.h"

#include <stdlib.h>
#include <unistd.h>

#define LONGEST_SPIN_SECONDS 0.004

/* Returns whether this is the request's first answer. */
static bool count_answer(akin_request *request, akin_status status) {
    if (request->answered)
        return false;
    request->answered = true;
    akin_count_answer(request, status);
    return true;
}

akin_request *akin_request_new(akin_session *session, void *frame, size_t size, int descriptor) {
    akin_request *request = akin_free_list_take(sizeof *request);
    if (!request) {
        free(frame);
        if (descriptor >= 0)
            close(descriptor);
        session->transport->send(session, NULL, 0);
        return NULL;
    }
    _Static_assert(
        AKIN_ENDS_AT(akin_request, intake.task, offsetof(akin_request, intake.failure)) &&
            AKIN_ENDS_AT(akin_request, intake.failure, sizeof *request),
        "a member after the task would not be zeroed");
    memset(request, 0, offsetof(akin_request, intake.task));
    akin_error_clear(&request->intake.task.error);
    akin_error_clear(&request->intake.failure);
    request->session = session;
    request->service = session->service;
    request->descriptor = descriptor;
    request->requester.client_jobs = &session->jobs;
    request->requester.account.parent = &session->memory;
    request->received = request->requester.stopwatch.since = akin_now();
    request->frame = frame;
    request->frame_bytes = size;
    LIST_INSERT_HEAD(&session->in_flight, request, in_session);
    akin_account_add(&request->requester.account, size);
    session->service->requests++;
    session->holds++;
    session->requests++;
    session->request_bytes += size;
    return request;
}

void akin_operands_destroy(akin_operands *operands, akin_budget *budget) {
    akin_lookup_destroy(&operands->lookup);
    akin_criteria_destroy(&operands->criteria);
    for (size_t i = 0; i < operands->own_count; i++)
        akin_criteria_destroy(&operands->own[i]);
    free(operands->own);
    free(operands->named.rows);
    free(operands->places);
    free(operands->pick.keys);
    akin_change_free(operands->filtered, budget);
    akin_change_free(operands->rows, budget);
    *operands = (akin_operands){0};
}

static akin_status free_contents(akin_task *task, akin_error *err) {
    (void)err;
    akin_request *request = AKIN_CONTAINER(task, akin_request, intake.task);
    akin_operands_destroy(&request->operands, &request->service->resources.budget);
    msgpack_unpacked_destroy(&request->parsed);
    return AKIN_OK;
}

static void free_request(akin_task *task) {
    akin_free_list_give_sized(AKIN_CONTAINER(task, akin_request, intake.task),
                              sizeof(akin_request));
}

/* A zone is kept only if it is small, since no account counts it. */
static void keep_zone(akin_request *request) {
    enum { MOST_ZONE_BYTES = 2048 };
    msgpack_zone *zone = request->parsed.zone;
    if (!zone || zone->chunk_size > MOST_ZONE_BYTES || request->session->spare_zone)
        return;
    msgpack_zone_clear(zone);
    request->session->spare_zone = msgpack_unpacked_release_zone(&request->parsed);
}

static void dispose(akin_request *request) {
    akin_resources *resources = &request->service->resources;
    akin_task *task = &request->intake.task;
    if (request->frame_bytes <= AKIN_FREE_LIST_LARGEST)
        akin_free_list_give_sized(request->frame, request->frame_bytes);
    else
        akin_resources_free(resources, request->frame);
    if (request->state)
        akin_free_list_give_sized(AKIN_CONTAINER(request->state, akin_state_block, state),
                                  sizeof(akin_state_block) + request->handler->state_bytes);
    if (request->is_large) {
        akin_workers_submit(resources->workers, AKIN_FREEING, task, free_contents, free_request);
        return;
    }
    keep_zone(request);
    free_contents(task, NULL);
    free_request(task);
}

static void end_request(akin_request *request) {
    akin_session *session = request->session;
    LIST_REMOVE(request, in_session);
    if (request->is_timed)
        LIST_REMOVE(request, timed);
    akin_account_release(&request->requester.account,
                         akin_account_used(&request->requester.account));
    session->reserved_reply -= request->reserved_reply;
    request->service->requests--;
    session->requests--;
    session->request_bytes -= request->frame_bytes;
    if (request->descriptor >= 0)
        close(request->descriptor);
    while (request->held_count)
        akin_shared_release(request->held[--request->held_count]);
    dispose(request);
    session->transport->update(session);
    akin_session_release(session);
}

static akin_status send_frame(akin_session *session, akin_writer *frame, akin_error *err) {
    akin_status status = akin_writer_end(frame, 0, err);
    if (status == AKIN_OK)
        session->transport->send(session, frame->bytes, frame->size);
    else
        free(frame->bytes);
    return status;
}

static void send_error(akin_session *session, akin_writer *reply, const akin_error *error) {
    akin_open_map(reply, "error");
    akin_put_text(reply, "code", akin_status_name(error->status));
    akin_put_text(reply, "category", akin_status_category(error->status));
    akin_put_bool(reply, "retryable", error->retryable);
    akin_put_text(reply, "message", error->message);
    akin_close_container(reply);
    if (send_frame(session, reply, NULL) != AKIN_OK)
        session->transport->send(session, NULL, 0);
}

void akin_session_send_error(akin_session *session, const akin_error *error) {
    akin_writer reply;
    akin_writer_begin(&reply);
    akin_put_nil(&reply, "id");
    send_error(session, &reply, error);
}

void akin_reply_begin(const akin_request *request, akin_writer *reply) {
    enum { USUAL_BYTES = 512 }; /* The reply to a lone query with the default k fits in this. */
    akin_writer_begin_in(reply, akin_free_list_take(USUAL_BYTES), USUAL_BYTES);
    if (request->has_id)
        akin_put_uint(reply, "id", request->id);
    else
        akin_put_nil(reply, "id");
}

/* A little more than was reserved is allowed, so that keys and headers need no estimate. */
akin_status akin_reply_reserve(akin_request *request, akin_writer *reply, akin_error *err) {
    enum { SLACK = 4096 };
    if (reply->size <= request->reserved_reply + SLACK)
        return AKIN_OK;
    akin_status status = akin_request_reserve_reply(request, reply->size, err);
    if (status != AKIN_OK)
        free(reply->bytes);
    return status;
}

akin_status akin_reply_part(akin_request *request, akin_writer *reply, akin_error *err) {
    akin_put_bool(reply, "more", true);
    AKIN_TRY(akin_reply_reserve(request, reply, err));
    if (!request->answered)
        return send_frame(request->session, reply, err);
    free(reply->bytes);
    return AKIN_OK;
}

void akin_reply_invite_to_spin(const akin_request *request, akin_writer *reply) {
    const akin_service *service = request->service;
    double seconds = fmin(service->backend->poll_seconds, LONGEST_SPIN_SECONDS);
    if (service->requests == 1 && akin_now() - request->received < seconds)
        akin_put_uint(reply, "spin_us", (uint64_t)(1e6 * seconds));
}

void akin_reply_end(akin_request *request, akin_writer *reply) {
    /* The request has had its effect, so an error in place of its reply would mislead. */
    if (!count_answer(request, AKIN_OK))
        free(reply->bytes);
    else if (send_frame(request->session, reply, NULL) != AKIN_OK)
        request->session->transport->send(request->session, NULL, 0);
    end_request(request);
}

void akin_reply_outcome(akin_request *request, const akin_error *error) {
    if (error) {
        akin_reply_error(request, error);
        return;
    }
    akin_writer reply;
    akin_reply_begin(request, &reply);
    akin_reply_end(request, &reply);
}

void akin_reply_early(akin_request *request, const akin_error *error) {
    if (!count_answer(request, error->status))
        return;
    static const akin_error suspected = {
        AKIN_DEVICE, false,
        "the GPU has faulted or hung, perhaps by a module in this request; akind is exiting, and "
        "disables the modules that were running"};
    akin_writer reply;
    akin_reply_begin(request, &reply);
    const akin_service *service = request->service;
    bool is_fatal =
        error->status == AKIN_DEVICE && (service->backend->lost || service->has_faulted);
    akin_error said = request->runs_module && is_fatal ? suspected : *error;
    /* A module that timed out may hang again. */
    said.retryable &= !request->runs_module || said.status != AKIN_TIMEOUT;
    send_error(request->session, &reply, &said);
}

void akin_reply_error(akin_request *request, const akin_error *error) {
    akin_reply_early(request, error);
    end_request(request);
}

akin_status akin_request_reserve_reply(akin_request *request, size_t bytes, akin_error *err) {
    size_t more = bytes - akin_min(bytes, request->reserved_reply);
    AKIN_TRY(akin_request_reserve(request, more, err));
    request->reserved_reply += more;
    request->session->reserved_reply += more;
    return AKIN_OK;
}

void akin_request_expect_reply(akin_request *request, size_t bytes) {
    request->session->promised_bytes += bytes - request->promised_bytes;
    request->promised_bytes = bytes;
}

void akin_request_wait_turn(akin_request *request, void (*resume)(akin_request *request)) {
    akin_session *session = request->session;
    if (request->requester.withdrawn) {
        resume(request);
        return;
    }
    akin_request **end = &session->parked;
    while (*end)
        end = &(*end)->next_parked;
    request->resume = resume;
    request->next_parked = NULL;
    request->parked_since = akin_now();
    if (session->transport->is_congested(session)) {
        request->has_slow_reader = true;
        akin_stopwatch_switch(&request->requester.stopwatch, AKIN_PHASE_CLIENT,
                              request->parked_since);
    }
    *end = request;
    session->transport->update(session);
}

/* The replies of those that went first may have filled the connection again. */
static bool take_turn(akin_loop_task *loop_task) {
    akin_request *request = AKIN_CONTAINER(loop_task, akin_request, loop_task);
    akin_stopwatch_switch(&request->requester.stopwatch, AKIN_PHASE_WORK, akin_now());
    if (request->session->transport->is_congested(request->session))
        akin_request_wait_turn(request, request->resume);
    else
        request->resume(request);
    return false;
}

void akin_session_resume(akin_session *session) {
    if (session->transport->is_congested(session))
        return;
    for (akin_request *first; (first = session->parked);) {
        session->parked = first->next_parked;
        first->parked_since = 0;
        akin_loop_tasks_add(&session->service->resources.loop_tasks, &first->loop_task, take_turn);
    }
}

void akin_watch_deadline(akin_request *request) {
    akin_service *service = request->service;
    LIST_INSERT_HEAD(&service->timed, request, timed);
    request->is_timed = true;
    if (service->next_deadline == 0 || request->deadline < service->next_deadline)
        service->next_deadline = request->deadline;
}

void akin_set_deadline(akin_request *request, uint64_t milliseconds) {
    if (milliseconds == 0 || request->deadline > 0)
        return;
    request->deadline = request->received + 1e-3 * (double)milliseconds;
    akin_watch_deadline(request);
}
