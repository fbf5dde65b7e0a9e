/* get and export: rows of one snapshot, by their ids or by a filter. */
#include "daemon/query/row_order.h"
#include "daemon/request/arguments.h"
#include "daemon/request/describe.h"
#include "daemon/request/read_request.h"

#include <stdlib.h>

enum { PAGES_IN_A_TURN = 64 };

typedef struct {
    akin_read_request read_request;
    unsigned fields; /* Bit f is set if field f is wanted. */

    akin_row_list listed; /* The rows that a get names. */
    size_t total, taken;
    size_t page, row;   /* The position of an export in the order of insertion. */
    size_t passed;      /* How many rows before that have passed the filter. */
    akin_sorter sorter; /* For an export in another order. */

    size_t capacity; /* The most rows in a part. */
    const akin_row **rows;
    uint32_t *slots;
    uint8_t *fetched; /* Rows with fields, before they are taken apart. */
    akin_writer reply;
    akin_field_work fetching;
} read_state;

/* Moves on by one row, and returns it, or NULL if it fails the filter or is before the offset. */
static const akin_row *next_row(read_state *self) {
    if (self->listed.rows)
        return self->listed.rows[self->taken];
    if (self->sorter.kind)
        return akin_ordered_row(&self->sorter, self->taken);
    const akin_page *page = self->read_request.snapshot.view->pages[self->page];
    const akin_row *row = &page->rows[self->row++];
    if (self->row == page->count) {
        self->page++;
        self->row = 0;
    }
    if (!akin_mask_has(self->read_request.rows, row->slot))
        return NULL;
    return self->passed++ < self->read_request.request->arguments.row_offset ? NULL : row;
}

static size_t gather(read_state *self) {
    size_t count = 0, bytes = 0, last_page = self->page + PAGES_IN_A_TURN;
    while (self->taken < self->total && count < self->capacity && bytes < AKIN_PART_RECORD_BYTES &&
           self->page < last_page) {
        const akin_row *row = next_row(self);
        if (!row)
            continue;
        bytes += akin_row_record_bytes(row);
        self->slots[count] = row->slot;
        self->rows[count++] = row;
        self->taken++;
    }
    return count;
}

static void send_part(akin_field_work *work, const akin_error *error) {
    read_state *self = AKIN_CONTAINER(work, read_state, fetching);
    akin_writer *reply = &self->reply;
    uint8_t *unsent = reply->bytes;
    if (!akin_read_request_continues(&self->read_request, error)) {
        free(unsent);
        return;
    }
    if (self->fetched)
        akin_put_fetched(reply, work, self->fields);
    akin_read_request_send(&self->read_request, reply, self->taken == self->total);
}

/* Returns where the rows are to be fetched to, if they are wanted. */
static void *put_part(read_state *self, size_t count) {
    const akin_snapshot *snapshot = &self->read_request.snapshot;
    const akin_collection *collection = snapshot->collection;
    const akin_request *request = self->read_request.request;
    akin_writer *reply = &self->reply;
    akin_reply_begin(request, reply);
    akin_open_map(reply, "collection");
    akin_put_description(reply, collection, snapshot->view);
    akin_close_container(reply);
    akin_put_uint(reply, "total", self->total);
    akin_put_rows(reply, &self->read_request.space, snapshot->view->ids,
                  (akin_row_list){self->rows, count}, &request->operands.pick);
    if (self->sorter.kind)
        akin_put_values_at(reply, "order_values", (akin_row_list){self->rows, count},
                           &self->sorter.path);
    if (!request->arguments.wants_vectors || self->fetched)
        return self->fetched;
    const akin_field *only = collection->spec.fields.of;
    akin_open_tensor(reply, "vectors", only->type, (size_t[]){count, only->dim}, 2);
    void *vectors = akin_put_bin(reply, "data", count * akin_stored_bytes(&collection->table));
    akin_close_container(reply);
    return vectors;
}

static akin_status step(akin_read_request *read_request, akin_error *err) {
    read_state *self = read_request->request->state;
    akin_collection *collection = read_request->snapshot.collection;
    akin_field_work *work = &self->fetching;
    const akin_arguments *arguments = &read_request->request->arguments;
    if (arguments->by.size && !self->sorter.kind) {
        akin_read_request_set_sorter(read_request, &self->sorter);
        return akin_order_rows(&self->sorter, arguments->descending, err);
    }
    size_t count = gather(self);
    if (count == 0 && self->taken < self->total) {
        akin_read_request_pause(read_request);
        return AKIN_OK;
    }
    *work = (akin_field_work){
        AKIN_FETCH_FIELDS, collection, self->slots, count,
        .fetch = {.output = put_part(self, count), .requester = &read_request->request->requester}};
    AKIN_TRY(akin_reply_reserve(read_request->request, &self->reply, err));
    size_t bytes =
        self->reply.size + (self->fetched ? count * akin_stored_bytes(&collection->table) : 0);
    work->fetch.bulky = bytes > AKIN_LARGE_COPY;
    akin_request_expect_reply(read_request->request, bytes);
    if (count && work->fetch.output)
        akin_field_work_start(work, collection->kinds, send_part);
    else
        send_part(work, NULL);
    return AKIN_OK;
}

static akin_status begin(akin_read_request *read_request, akin_error *err) {
    read_state *self = read_request->request->state;
    const akin_collection *collection = read_request->snapshot.collection;
    const akin_table *table = &collection->table;
    const akin_arguments *arguments = &read_request->request->arguments;
    bool takes_apart = arguments->wants_vectors && !akin_spec_is_plain(&collection->spec);
    self->listed = read_request->request->operands.named;
    self->total = self->listed.rows ? self->listed.count : read_request->rows->rows;
    self->total -= akin_min(self->total, arguments->row_offset);
    if (arguments->limit)
        self->total = akin_min(self->total, arguments->limit);
    self->capacity = akin_min(self->total, akin_fetch_rows(table));
    size_t bytes = self->capacity * akin_stored_bytes(table);
    AKIN_TRY(akin_request_reserve_reply(read_request->request, bytes, err));
    size_t lists = self->capacity * (sizeof(akin_row *) + sizeof *self->slots);
    AKIN_TRY(akin_request_reserve(read_request->request, lists + (takes_apart ? bytes : 0), err));
    self->rows = calloc(self->capacity + 1, sizeof(akin_row *));
    self->slots = calloc(self->capacity + 1, sizeof *self->slots);
    self->fetched = takes_apart ? malloc(bytes + 1) : NULL;
    if (!self->rows || !self->slots || (takes_apart && !self->fetched))
        return akin_fail(err, AKIN_EXHAUSTED, "no memory to send rows");
    return AKIN_OK;
}

static akin_status choose_fields(const akin_collection *collection, akin_chosen_names chosen,
                                 unsigned *out, akin_error *err) {
    *out = chosen.any && !chosen.names ? ~0u : 0;
    for (size_t i = 0, field; chosen.names && i < chosen.names->size; i++) {
        AKIN_TRY(akin_find_field(collection, &chosen.names->ptr[i], &field, err));
        *out |= 1u << field;
    }
    return AKIN_OK;
}

static akin_status read_keys(akin_read_request *read_request, akin_error *err) {
    read_state *self = read_request->request->state;
    const akin_request *request = read_request->request;
    const akin_collection *collection = read_request->snapshot.collection;
    return choose_fields(collection, request->arguments.wanted_fields, &self->fields, err);
}

static void destroy(akin_read_request *read_request) {
    read_state *self = read_request->request->state;
    akin_sorter_destroy(&self->sorter);
    free(self->rows);
    free(self->slots);
    free(self->fetched);
}

const akin_handler akin_get_handler = AKIN_READ_HANDLER(
    read_state, .read = read_keys, .begin = begin, .step = step, .destroy = destroy);

const akin_handler akin_export_handler =
    AKIN_READ_HANDLER(read_state, .find = akin_get_collection_or_model, .read = read_keys,
                      .begin = begin, .step = step, .destroy = destroy);
