/* count and count_by: how many rows pass a filter, in all or with each value of an attribute. */
#include "daemon/query/value_counts.h"
#include "daemon/request/describe.h"
#include "daemon/request/read_request.h"

static akin_status send_count(akin_read_request *read_request, akin_error *err) {
    (void)err;
    akin_writer reply;
    akin_reply_begin(read_request->request, &reply);
    akin_put_uint(&reply, "count", read_request->rows->rows);
    akin_read_request_send(read_request, &reply, true);
    return AKIN_OK;
}

const akin_handler akin_count_handler = AKIN_READ_HANDLER(akin_read_request, .step = send_count);

enum { PART_VALUES = 4096 };

typedef struct {
    akin_read_request read_request;
    akin_value_counts counts;
    size_t sent;
} count_by;

static void send_values(count_by *self) {
    const akin_counted_value *items = self->counts.sorter.items;
    size_t first = self->sent, total = self->counts.sorter.count;
    akin_writer reply;
    akin_reply_begin(self->read_request.request, &reply);
    akin_open_array(&reply, "values");
    while (self->sent < akin_min(total, first + PART_VALUES) && reply.size < AKIN_PART_RECORD_BYTES)
        akin_put_datum(&reply, &items[self->sent++].written);
    akin_close_container(&reply);
    akin_open_array(&reply, "counts");
    for (size_t i = first; i < self->sent; i++)
        akin_put_uint(&reply, NULL, items[i].rows);
    akin_close_container(&reply);
    akin_read_request_send(&self->read_request, &reply, self->sent == total);
}

static akin_status step(akin_read_request *read_request, akin_error *err) {
    (void)err;
    count_by *self = read_request->request->state;
    if (self->counts.sorter.kind) {
        send_values(self);
    } else {
        akin_read_request_set_sorter(read_request, &self->counts.sorter);
        akin_value_counts_start(&self->counts);
    }
    return AKIN_OK;
}

static void destroy(akin_read_request *read_request) {
    count_by *self = read_request->request->state;
    akin_value_counts_destroy(&self->counts);
}

const akin_handler akin_count_by_handler =
    AKIN_READ_HANDLER(count_by, .step = step, .destroy = destroy);
