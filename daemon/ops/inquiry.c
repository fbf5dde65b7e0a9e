#include "daemon/ops/inquiry.h"

#include "daemon/ops/arguments.h"
#include "daemon/ops/halt.h"

static void let_go(akin_inquiry *self) {
    akin_request_promise(self->request, 0);
    if (self->kind->destroy)
        self->kind->destroy(self);
    akin_roster_destroy(&self->roster);
    akin_mask_release(self->rows);
    akin_snapshot_release(&self->snapshot);
    akin_shared_release(self->space.shared);
}

void akin_inquiry_fail(akin_inquiry *inquiry, const akin_error *error) {
    /* A copy, since it may lie in what is about to be freed. */
    akin_error kept = inquiry->halted.status == AKIN_OK ? *error : inquiry->halted;
    let_go(inquiry);
    akin_reply_error(inquiry->request, &kept);
}

bool akin_halt_inquiry(akin_request *request, const akin_error *why) {
    akin_inquiry *self = request->state;
    if (!self->lends_buffer)
        return akin_halt_read(request, why);
    self->halted = *why;
    request->patron.withdrawn = true;
    return true;
}

/* A client that has had its answer may be using its reply buffer for something else. */
bool akin_inquiry_survives(akin_inquiry *inquiry, const akin_error *error) {
    inquiry->lends_buffer = false;
    akin_request_promise(inquiry->request, 0);
    bool failed = error && error->status != AKIN_OK;
    if (!failed && !inquiry->request->patron.withdrawn)
        return true;
    akin_inquiry_fail(inquiry, failed ? error : &akin_withdrawn);
    return false;
}

static void go_on(akin_request *request) {
    akin_inquiry *self = request->state;
    akin_error error;
    if (akin_inquiry_survives(self, NULL) && self->kind->go_on(self, &error) != AKIN_OK)
        akin_inquiry_fail(self, &error);
}

void akin_inquiry_go_on(akin_inquiry *inquiry) {
    go_on(inquiry->request);
}

void akin_inquiry_pause(akin_inquiry *inquiry) {
    akin_request_wait_turn(inquiry->request, go_on);
}

void akin_inquiry_send(akin_inquiry *inquiry, akin_writer *reply, bool is_last) {
    akin_error error;
    inquiry->lends_buffer = false;
    if ((is_last ? akin_reply_count : akin_reply_part)(inquiry->request, reply, &error) !=
        AKIN_OK) {
        akin_inquiry_fail(inquiry, &error);
    } else if (is_last) {
        let_go(inquiry);
        akin_reply_end(inquiry->request, reply);
    } else {
        akin_inquiry_pause(inquiry);
    }
}

akin_status akin_inquiry_take_room(akin_inquiry *inquiry, size_t values, akin_reply_room *out,
                                   akin_error *err) {
    akin_request *request = inquiry->request;
    AKIN_TRY(akin_take_room(&inquiry->space, values, out, err));
    inquiry->lends_buffer |= out->is_shared;
    if (out->is_shared)
        return AKIN_OK;
    akin_request_promise(request, request->promised_bytes + out->bytes);
    return akin_request_reserve_reply(request, request->promised_bytes, err);
}

void akin_inquiry_submit(akin_inquiry *inquiry, akin_job *job, void (*done)(akin_job *job)) {
    job->patron = &inquiry->request->patron;
    akin_engine_submit(inquiry->request->service->resources.engine, job, done);
}

static void begin(akin_inquiry *self) {
    akin_error error;
    if (self->kind->begin && self->kind->begin(self, &error) != AKIN_OK)
        akin_inquiry_fail(self, &error);
    else
        go_on(self->request);
}

static void listed(akin_roster *roster) {
    akin_inquiry *self = AKIN_CONTAINER(roster, akin_inquiry, roster);
    if (akin_inquiry_survives(self, NULL))
        begin(self);
}

static void selected(akin_selection *selection) {
    akin_inquiry *self = AKIN_CONTAINER(selection, akin_inquiry, selection);
    akin_error error;
    self->rows = selection->mask;
    self->roster = (akin_roster){self->roster.order, self->snapshot, self->rows, selection->patron,
                                 .done = listed};
    if (!self->rows)
        akin_inquiry_fail(self, &selection->error);
    else if (self->roster.order == AKIN_NO_ROSTER)
        begin(self);
    else if (akin_request_reserve(self->request, akin_roster_bytes(self->rows), &error) !=
                 AKIN_OK ||
             akin_roster_start(&self->roster, &error) != AKIN_OK)
        akin_inquiry_fail(self, &error);
}

static void looked_up(akin_lookup *lookup, const akin_error *error) {
    akin_inquiry *self = AKIN_CONTAINER(lookup, akin_request, operands.lookup)->state;
    if (!akin_inquiry_survives(self, error))
        return;
    self->selection = (akin_selection){self->snapshot, &self->request->operands.criteria,
                                       .patron = &self->request->patron, .done = selected};
    if (akin_selection_start(&self->selection, self->snapshot.view->live))
        selected(&self->selection);
}

static akin_status prepare(akin_inquiry *self, akin_error *err) {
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

akin_status akin_inquire(akin_request *request, const akin_inquiry_kind *kind, akin_error *err) {
    akin_inquiry *self = request->state;
    self->kind = kind;
    self->request = request;
    akin_lookup *lookup = &request->operands.lookup;
    lookup->snapshot = &self->snapshot;
    lookup->patron = &request->patron;
    lookup->done = looked_up;
    akin_status status = prepare(self, err);
    if (status == AKIN_OK)
        akin_lookup_run(lookup);
    else
        let_go(self);
    return status;
}
