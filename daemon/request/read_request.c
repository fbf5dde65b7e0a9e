#include "daemon/request/read_request.h"

#include "daemon/request/arguments.h"
#include "daemon/request/halt.h"
#include "daemon/util/free_list.h"

#include <stdlib.h>

static void release_state(akin_read_request *self) {
    akin_request_expect_reply(self->request, 0);
    if (self->kind->destroy)
        self->kind->destroy(self);
    akin_slot_list_destroy(&self->slot_list);
    akin_mask_release(self->rows);
    akin_deferral_release(self->deferred);
    akin_snapshot_release(&self->snapshot);
    akin_shared_release(self->space.shared);
}

void akin_read_request_fail(akin_read_request *read_request, const akin_error *error) {
    /* The error is copied, since it may lie in what is about to be freed. */
    akin_error kept = read_request->is_halted ? read_request->request->intake.failure : *error;
    release_state(read_request);
    akin_reply_error(read_request->request, &kept);
}

bool akin_halt_read_request(akin_request *request, const akin_error *why) {
    akin_read_request *self = request->state;
    if (!self->lends_buffer)
        return akin_halt_read(request, why);
    self->is_halted = true;
    request->intake.failure = *why;
    request->requester.withdrawn = true;
    return true;
}

/* A client that has had its answer may be using its reply buffer for something else. */
bool akin_read_request_continues(akin_read_request *read_request, const akin_error *error) {
    read_request->lends_buffer = false;
    akin_request_expect_reply(read_request->request, 0);
    bool failed = error && error->status != AKIN_OK;
    if (!failed && !read_request->request->requester.withdrawn)
        return true;
    akin_read_request_fail(read_request, failed ? error : &akin_withdrawn);
    return false;
}

static void step(akin_request *request) {
    akin_read_request *self = request->state;
    akin_error error;
    if (akin_read_request_continues(self, NULL) && self->kind->step(self, &error) != AKIN_OK)
        akin_read_request_fail(self, &error);
}

void akin_read_request_step(akin_read_request *read_request) {
    step(read_request->request);
}

void akin_read_request_pause(akin_read_request *read_request) {
    akin_request_wait_turn(read_request->request, step);
}

void akin_read_request_send(akin_read_request *read_request, akin_writer *reply, bool is_last) {
    akin_error error;
    read_request->lends_buffer = false;
    if ((is_last ? akin_reply_reserve : akin_reply_part)(read_request->request, reply, &error) !=
        AKIN_OK) {
        akin_read_request_fail(read_request, &error);
    } else if (is_last) {
        release_state(read_request);
        akin_reply_end(read_request->request, reply);
    } else {
        akin_read_request_pause(read_request);
    }
}

akin_status akin_read_request_take_room(akin_read_request *read_request, size_t values,
                                        akin_reply_room *out, akin_error *err) {
    akin_request *request = read_request->request;
    AKIN_TRY(akin_take_room(&read_request->space, values, out, err));
    read_request->lends_buffer |= out->is_shared;
    if (out->is_shared)
        return AKIN_OK;
    akin_request_expect_reply(request, request->promised_bytes + out->bytes);
    return akin_request_reserve_reply(request, request->promised_bytes, err);
}

void akin_read_request_submit(akin_read_request *read_request, akin_job *job,
                              void (*done)(akin_job *job)) {
    job->requester = &read_request->request->requester;
    akin_engine_submit(read_request->request->service->resources.engine, job, done);
}

static void sorted(akin_sorter *sorter, const akin_error *error) {
    akin_request *request = AKIN_CONTAINER(sorter->requester, akin_request, requester);
    if (akin_read_request_continues(request->state, error))
        akin_read_request_pause(request->state);
}

void akin_read_request_set_sorter(akin_read_request *read_request, akin_sorter *sorter) {
    const akin_arguments *arguments = &read_request->request->arguments;
    sorter->snapshot = read_request->snapshot;
    sorter->rows = read_request->rows;
    sorter->path = akin_text_datum(arguments->by);
    sorter->offset = arguments->row_offset;
    sorter->limit = arguments->limit ? arguments->limit : SIZE_MAX;
    sorter->requester = &read_request->request->requester;
    sorter->done = sorted;
}

void akin_read_request_begin(akin_read_request *read_request, akin_read_fn *begin) {
    akin_error error;
    if (begin && begin(read_request, &error) != AKIN_OK)
        akin_read_request_fail(read_request, &error);
    else
        step(read_request->request);
}

static void run_in_turns(akin_request *request, bool (*turn)(akin_loop_task *task)) {
    if (turn(&request->loop_task))
        akin_loop_tasks_add(&request->service->resources.loop_tasks, &request->loop_task, turn);
}

static bool list_rows(akin_loop_task *task) {
    akin_read_request *self = AKIN_CONTAINER(task, akin_request, loop_task)->state;
    if (akin_slot_list_extend(&self->slot_list) && !self->request->requester.withdrawn)
        return true;
    if (akin_read_request_continues(self, NULL))
        akin_read_request_begin(self, self->kind->begin);
    return false;
}

/* Takes over the caller's hold on the mask. */
static void take_rows(akin_read_request *self, akin_mask *rows) {
    akin_error error;
    self->slot_list.snapshot = self->snapshot;
    self->slot_list.mask = self->rows = rows;
    if (self->slot_list.order == AKIN_NO_SLOT_LIST)
        akin_read_request_begin(self, self->kind->begin);
    else if (akin_request_reserve(self->request, akin_slot_list_bytes(self->rows), &error) !=
                 AKIN_OK ||
             akin_slot_list_init(&self->slot_list, &error) != AKIN_OK)
        akin_read_request_fail(self, &error);
    else
        run_in_turns(self->request, list_rows);
}

static void selected(akin_selection *selection) {
    akin_read_request *self = AKIN_CONTAINER(selection->requester, akin_request, requester)->state;
    self->deferred = selection->deferred;
    if (selection->mask)
        take_rows(self, selection->mask);
    else
        akin_read_request_fail(self, &selection->error);
    akin_free_list_give_sized(selection, sizeof *selection);
}

static void select_rows(akin_read_request *self) {
    akin_request *request = self->request;
    akin_selection *selection = akin_free_list_take(sizeof *selection);
    if (!selection) {
        akin_read_request_fail(self,
                               &(akin_error){AKIN_EXHAUSTED, false, "no memory for a filter"});
        return;
    }
    *selection = (akin_selection){self->snapshot, &request->operands.criteria,
                                  .may_defer = self->kind->defers_filter && !request->operands.own,
                                  .requester = &request->requester, .done = selected};
    if (akin_selection_start(selection, self->snapshot.view->live))
        selected(selection);
}

static void ids_found(void *context, const akin_error *error) {
    akin_read_request *self = context;
    LIST_REMOVE(&self->reader, link);
    if (!akin_read_request_continues(self, error))
        return;
    if (akin_criteria_has_any(&self->request->operands.criteria))
        select_rows(self);
    else
        take_rows(self, akin_mask_hold(self->snapshot.view->live));
}

static bool look_up_ids(akin_loop_task *task) {
    akin_request *request = AKIN_CONTAINER(task, akin_request, loop_task);
    akin_read_request *self = request->state;
    akin_error error;
    bool has_failed =
        akin_look_up_some(&request->operands.lookup, &self->snapshot, &error) != AKIN_OK;
    if (!has_failed && request->operands.lookup.first && !request->requester.withdrawn)
        return true;
    akin_lookup_finish(&request->operands.lookup, has_failed ? &error : NULL, ids_found, self);
    return false;
}

static akin_status prepare(akin_read_request *self, akin_error *err) {
    akin_request *request = self->request;
    akin_collection *collection;
    AKIN_TRY(
        (self->kind->find ? self->kind->find : akin_get_collection)(request, &collection, err));
    self->snapshot = akin_snapshot_take(collection);
    request->snapshot = &self->snapshot;
    if (self->kind->read)
        AKIN_TRY(self->kind->read(self, err));
    AKIN_TRY(akin_get_reply_space(request, &self->space, err));
    return akin_request_reserve(
        request, akin_criteria_bytes(&request->operands.criteria, self->snapshot.view), err);
}

akin_status akin_start_read(akin_request *request, akin_error *err) {
    akin_read_request *self = request->state;
    self->kind = request->handler->read;
    self->request = request;
    akin_status status = prepare(self, err);
    if (status != AKIN_OK) {
        release_state(self);
        return status;
    }
    self->reader.view = self->snapshot.view;
    LIST_INSERT_HEAD(&self->snapshot.collection->index.readers, &self->reader, link);
    run_in_turns(request, look_up_ids);
    return AKIN_OK;
}

akin_status akin_start_parts(akin_request *request, akin_error *err) {
    akin_read_request *self = request->state;
    self->kind = request->handler->read;
    self->request = request;
    AKIN_TRY(akin_get_reply_space(request, &self->space, err));
    akin_read_request_begin(self, self->kind->begin);
    return AKIN_OK;
}
