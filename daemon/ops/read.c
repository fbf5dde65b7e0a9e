/* get, export and count: rows of one snapshot, by their ids or by a filter. Rows go in parts, each
 * of which waits for the client to read. */
#include "daemon/ops/arguments.h"
#include "daemon/ops/describe.h"
#include "daemon/ops/halt.h"
#include "daemon/ops/lookup.h"

#include <stdlib.h>

enum { PAGES_IN_A_TURN = 64 };

typedef struct {
    akin_request *request;
    akin_snapshot snapshot;
    akin_lookup lookup;
    akin_pick pick;
    bool wants_vectors;

    akin_row_list listed; /* Of a get. */
    akin_criteria criteria;
    akin_selection selection;
    size_t total, taken;
    size_t page, row; /* Where an export stands. */

    size_t capacity; /* Of a part. */
    const akin_row **rows;
    uint32_t *slots;
    akin_writer reply;
    akin_fetch_job fetch;
} read_state;

static void let_go(read_state *self) {
    akin_lookup_destroy(&self->lookup);
    akin_mask_release(self->selection.mask);
    akin_criteria_destroy(&self->criteria);
    akin_snapshot_release(&self->snapshot);
    free(self->listed.rows);
    free(self->pick.keys);
    free(self->rows);
    free(self->slots);
}

static void give_up(read_state *self, const akin_error *error) {
    let_go(self);
    akin_reply_error(self->request, error);
}

/* NULL if the next row is not wanted. */
static const akin_row *next_row(read_state *self) {
    if (self->listed.rows)
        return self->listed.rows[self->taken];
    const akin_page *page = self->snapshot.view->pages[self->page];
    const akin_row *row = &page->rows[self->row++];
    if (self->row == page->count) {
        self->page++;
        self->row = 0;
    }
    return akin_mask_has(self->selection.mask, row->slot) ? row : NULL;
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

static void next_part(akin_request *request);

static void send_part(akin_job *job) {
    read_state *self = AKIN_CONTAINER(job, read_state, fetch.job);
    akin_request *request = self->request;
    akin_request_promise(request, 0);
    if (job->error.status != AKIN_OK) {
        free(self->reply.bytes);
        give_up(self, &job->error);
    } else if (self->taken == self->total) {
        let_go(self);
        akin_reply_end(request, &self->reply);
    } else if (akin_reply_part(request, &self->reply, &job->error) == AKIN_OK) {
        akin_request_wait_turn(request, next_part);
    } else {
        give_up(self, &job->error);
    }
}

/* Returns where the vectors belong in the reply, if they are wanted. */
static void *put_part(read_state *self, size_t count) {
    const akin_collection *collection = self->snapshot.collection;
    akin_writer *reply = &self->reply;
    akin_reply_begin(self->request, reply);
    akin_open_map(reply, "collection");
    akin_put_description(reply, collection, self->snapshot.view);
    akin_close_container(reply);
    akin_put_uint(reply, "total", self->total);
    akin_put_rows(reply, &(akin_reply_space){0}, self->snapshot.view->ids,
                  (akin_row_list){self->rows, count}, &self->pick);
    if (!self->wants_vectors)
        return NULL;
    akin_open_tensor(reply, "vectors", collection->spec.type,
                     (size_t[]){count, collection->spec.dim}, 2);
    void *vectors =
        akin_put_bin(reply, "data", count * akin_stored_bytes(&collection->table.layout));
    akin_close_container(reply);
    return vectors;
}

static void next_part(akin_request *request) {
    read_state *self = request->state;
    if (request->patron.withdrawn) {
        give_up(self, &akin_withdrawn);
        return;
    }
    size_t count = gather(self);
    if (count == 0 && self->taken < self->total) {
        akin_request_wait_turn(request, next_part);
        return;
    }
    self->fetch = (akin_fetch_job){{.kind = &akin_fetch_kind, .patron = &request->patron},
                                   &self->snapshot.collection->table,
                                   self->slots,
                                   count,
                                   put_part(self, count)};
    self->fetch.job.bulky = self->reply.size > AKIN_LARGE_COPY;
    akin_request_promise(request, self->reply.size);
    if (count && self->fetch.output)
        akin_engine_submit(request->service->resources.engine, &self->fetch.job, send_part);
    else
        send_part(&self->fetch.job);
}

static void send_rows(read_state *self, size_t total) {
    self->total = total;
    const akin_layout *layout = &self->snapshot.collection->table.layout;
    self->capacity = akin_min(total, akin_fetch_rows(layout));
    akin_error error;
    if (akin_request_reserve_reply(self->request, self->capacity * akin_stored_bytes(layout),
                                   &error) != AKIN_OK) {
        give_up(self, &error);
        return;
    }
    self->rows = calloc(self->capacity + 1, sizeof(akin_row *));
    self->slots = calloc(self->capacity + 1, sizeof *self->slots);
    if (self->rows && self->slots)
        next_part(self->request);
    else
        give_up(self, &(akin_error){AKIN_EXHAUSTED, false, "no memory to send rows"});
}

static akin_status prepare(akin_request *request, akin_error *err) {
    read_state *self = request->state;
    akin_collection *collection;
    AKIN_TRY(akin_get_collection(request, &collection, err));
    self->request = request;
    self->snapshot = akin_snapshot_take(collection);
    self->wants_vectors = self->pick.any = true;
    AKIN_TRY(akin_get_bool(request->body, "vectors", &self->wants_vectors, err));
    AKIN_TRY(akin_get_pick(request, &self->pick, err));
    AKIN_TRY(akin_want_criteria(&self->lookup, request->body, &self->criteria, err));
    AKIN_TRY(akin_request_reserve(request,
                                  akin_criteria_bytes(&self->criteria, self->snapshot.view), err));
    return akin_want_rows(&self->lookup, request->body, "ids", true, &self->listed, err);
}

static void looked_up(akin_lookup *lookup, const akin_error *error) {
    read_state *self = AKIN_CONTAINER(lookup, read_state, lookup);
    if (error)
        give_up(self, error);
    else if (!self->selection.done)
        send_rows(self, self->listed.count);
    else if (akin_selection_start(&self->selection, self->snapshot.view->live))
        self->selection.done(&self->selection);
}

/* `selected` is NULL for a get. */
static akin_status start(akin_request *request, void (*selected)(akin_selection *selection),
                         akin_error *err) {
    read_state *self = request->state;
    self->lookup = (akin_lookup){&self->snapshot, &request->patron, .done = looked_up};
    if (prepare(request, err) != AKIN_OK) {
        let_go(self);
        return err->status;
    }
    self->selection = (akin_selection){self->snapshot, &self->criteria, .patron = &request->patron,
                                       .done = selected};
    akin_lookup_run(&self->lookup);
    return AKIN_OK;
}

static akin_status get(akin_request *request, akin_error *err) {
    return start(request, NULL, err);
}

static const akin_key get_keys[] = {
    {"name", true}, {"ids", true}, {"vectors", false}, {"attributes", false}, {0},
};

const akin_op akin_op_get = {.name = "get",
                             .keys = get_keys,
                             .state_bytes = sizeof(read_state),
                             .run = get,
                             .halt = akin_halt_read};

static void send_selection(akin_selection *selection) {
    read_state *self = AKIN_CONTAINER(selection, read_state, selection);
    if (selection->mask)
        send_rows(self, selection->mask->rows);
    else
        give_up(self, &selection->error);
}

static akin_status export_rows(akin_request *request, akin_error *err) {
    return start(request, send_selection, err);
}

static const akin_key export_keys[] = {
    {"name", true},
    {"where", false},
    {"only", false},
    {"exclude", false},
    {"vectors", false},
    {"attributes", false},
    {0},
};

const akin_op akin_op_export = {.name = "export",
                                .keys = export_keys,
                                .state_bytes = sizeof(read_state),
                                .run = export_rows,
                                .halt = akin_halt_read};

static void send_count(akin_selection *selection) {
    read_state *self = AKIN_CONTAINER(selection, read_state, selection);
    if (!selection->mask) {
        give_up(self, &selection->error);
        return;
    }
    akin_reply_begin(self->request, &self->reply);
    akin_put_uint(&self->reply, "count", selection->mask->rows);
    let_go(self);
    akin_reply_end(self->request, &self->reply);
}

static akin_status count(akin_request *request, akin_error *err) {
    return start(request, send_count, err);
}

static const akin_key count_keys[] = {
    {"name", true}, {"where", false}, {"only", false}, {"exclude", false}, {0},
};

const akin_op akin_op_count = {.name = "count",
                               .keys = count_keys,
                               .state_bytes = sizeof(read_state),
                               .run = count,
                               .halt = akin_halt_read};
