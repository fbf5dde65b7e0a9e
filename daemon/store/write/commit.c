/* A commit runs these functions in order: start_next, apply (once for each turn of the loop), seal,
 * encode_next (once for each segment), claim_file, save, publish and end. Any of them may go to
 * fail instead. Read this file from the bottom up. */
#include "daemon/store/write/commit.h"

#include "daemon/store/write/apply.h"
#include "daemon/store/write/save.h"

#include <stdlib.h>

/* In a larger group, the first write would wait longer for the others than for a sync of its
 * own. */
enum { GROUP_WRITES = 256, GROUP_ROWS = 1 << 14 };

/* An iterator over those rows of a group that have vectors. */
typedef struct {
    const akin_pending_write *pending;
    const akin_change *change;
    size_t row;
} row_cursor;

typedef struct akin_running_commit {
    akin_collection *collection;
    akin_pending_write *group;
    akin_view *draft;
    size_t rows; /* The collection's rows after the writes that have been applied so far. */
    akin_loop_task loop_task;
    akin_applier applier;
    row_cursor cursor;
    akin_field_work encoding;
    akin_file_claim claim;

    akin_sample sample;
    uint32_t slots[AKIN_JOB_ROWS], ordinals[AKIN_JOB_ROWS];
    int64_t ids[AKIN_JOB_ROWS];
} commit;

static void start_next(akin_collection *collection);

/* Releases the draft, or the view that it replaced, answers these writes and starts the next
 * commit. */
static void end(commit *self, akin_pending_write *answered, const akin_error *error) {
    akin_collection *collection = self->collection;
    akin_view_release(self->draft);
    akin_collection_clean_up(collection);
    for (akin_pending_write *next; answered; answered = next) {
        next = answered->next;
        answered->done(answered, error);
    }
    collection->commits.running = NULL;
    free(self);
    start_next(collection);
    akin_collection_release(collection);
}

/* Fails only the write at fault, and puts the rest of its group back at the front of the queue. If
 * the write at fault is not known, each write is retried by itself. */
static void fail(commit *self, akin_pending_write *at_fault, const akin_error *error) {
    if (!self->group->next)
        at_fault = self->group;
    akin_pending_write **link = &self->group, *last = NULL;
    for (akin_pending_write *pending; (pending = *link);) {
        if (pending == at_fault) {
            *link = pending->next;
            pending->next = NULL;
        } else {
            pending->alone |= !at_fault;
            pending->is_final = false;
            last = pending;
            link = &pending->next;
        }
    }
    akin_collection *collection = self->collection;
    if (!collection->commits.first)
        collection->commits.last = last;
    *link = collection->commits.first;
    collection->commits.first = self->group;
    end(self, at_fault, error);
}

/* Fails the commit if one of its writes has been cancelled, and returns whether it did. */
static bool fail_if_cancelled(commit *self) {
    akin_pending_write *pending = self->group;
    while (pending && pending->cancellation.status == AKIN_OK)
        pending = pending->next;
    if (!pending)
        return false;
    if (self->claim.waits)
        akin_open_files_withdraw(&self->collection->resources->open_files, &self->claim);
    akin_applier_destroy(&self->applier);
    fail(self, pending, &pending->cancellation);
    return true;
}

static size_t rows_moved(const commit *self) {
    size_t rows = 0;
    for (const akin_pending_write *pending = self->group; pending; pending = pending->next)
        rows += pending->result.added + pending->result.replaced + pending->result.deleted;
    return rows;
}

static void publish(commit *self) {
    akin_collection *collection = self->collection;
    akin_view *old = collection->view;
    collection->view = self->draft;
    collection->visible = true;
    self->draft = old;
    collection->resources->commits++;
    for (const akin_pending_write *pending = self->group; pending; pending = pending->next)
        collection->resources->writes++;

    for (unsigned kinds = collection->kinds; kinds;)
        akin_next_kind(&kinds)->committed(&self->encoding, rows_moved(self));
    end(self, self->group, NULL);
}

static bool changes_nothing(const commit *self) {
    size_t rows = rows_moved(self);
    for (const akin_pending_write *pending = self->group; pending; pending = pending->next)
        rows += pending->result.updated;
    return rows == 0 && self->collection->visible;
}

static void saved(void *context, const akin_error *error, bool log_has_deleted_rows) {
    commit *self = context;
    akin_collection *collection = self->collection;
    akin_open_files_release(&collection->resources->open_files, collection,
                            collection->dropped ? NULL : collection->file, log_has_deleted_rows);
    if (error)
        fail(self, NULL, error);
    else
        publish(self);
}

static void make_final(const commit *self) {
    for (akin_pending_write *pending = self->group; pending; pending = pending->next)
        pending->is_final = true;
}

static void save(akin_file_claim *claim) {
    commit *self = AKIN_CONTAINER(claim, commit, claim);
    make_final(self);
    akin_save(self->collection, self->draft, saved, self);
}

/* The writes can still be cancelled while they wait for their file to be opened. */
static void claim_file(commit *self) {
    akin_collection *collection = self->collection;
    bool is_stored = !self->group->loaded_header && collection->spec.durability == AKIN_DURABLE;
    if (is_stored && !changes_nothing(self)) {
        self->claim = (akin_file_claim){collection, collection->name, .granted = save};
        akin_open_files_claim(&collection->resources->open_files, &self->claim);
        return;
    }
    make_final(self);
    if (changes_nothing(self))
        end(self, self->group, NULL);
    else
        publish(self);
}

/* Returns the row at the cursor, skipping changes that have no more vectors, or NULL at the end. */
static const akin_row *row_at(row_cursor *at) {
    while (at->pending && (!at->change || at->row == at->change->stored)) {
        at->change = at->change ? at->change->next : NULL;
        at->row = 0;
        if (!at->change && (at->pending = at->pending->next))
            at->change = at->pending->changes;
    }
    return at->pending ? &at->change->rows[at->row] : NULL;
}

static void encode_next(akin_field_work *work, const akin_error *error) {
    commit *self = AKIN_CONTAINER(work, commit, encoding);
    akin_collection *collection = self->collection;
    akin_error refusal;
    if (error || akin_check_writable(collection, &refusal) != AKIN_OK) {
        fail(self, NULL, error ? error : &refusal);
        return;
    }
    if (fail_if_cancelled(self))
        return;
    uint32_t shift = collection->table.layout.segment_shift;
    size_t count = 0;
    for (const akin_row *row; (row = row_at(&self->cursor)); self->cursor.row++) {
        if (count && row->slot >> shift != self->slots[0] >> shift)
            break;
        self->slots[count] = row->slot;
        self->ids[count] = row->id;
        self->ordinals[count++] = row->ordinal;
    }
    work->count = count;
    if (count && self->draft->live->rows)
        akin_field_work_start(work, collection->kinds, encode_next);
    else
        claim_file(self);
}

static void seal(commit *self) {
    const akin_file_header *header = self->group->loaded_header;
    if (header) {
        self->draft->ids = header->ids;
        self->draft->next_number = header->next_number;
        if (header->next_id > self->draft->next_id)
            self->draft->next_id = header->next_id;
    }
    akin_view_seal(self->draft);
    if (self->collection->view->live->rows == 0)
        akin_sample_view(self->draft, &self->sample);
    self->cursor = (row_cursor){self->group, self->group->changes, 0};
    self->encoding = (akin_field_work){AKIN_ENCODE_FIELDS, self->collection, self->slots,
                                       .encode = {self->ordinals, self->ids, &self->sample}};
    encode_next(&self->encoding, NULL);
}

static akin_status apply_some(commit *self, akin_error *err) {
    akin_collection *collection = self->collection;
    AKIN_TRY(akin_check_writable(collection, err));
    if (!self->draft) {
        AKIN_TRY(akin_view_draft(&collection->pool, collection->view, &self->draft, err));
        self->applier = akin_applier_begin(collection, self->draft, self->group);
    }
    return self->applier.change ? akin_applier_step(&self->applier, err) : AKIN_OK;
}

static bool apply(akin_loop_task *loop_task) {
    commit *self = AKIN_CONTAINER(loop_task, commit, loop_task);
    akin_error error;
    if (fail_if_cancelled(self))
        return false;
    if (apply_some(self, &error) != AKIN_OK) {
        akin_applier_destroy(&self->applier);
        fail(self, self->applier.pending, &error);
        return false;
    }
    if (self->applier.change)
        return true;

    akin_pending_write *applied = self->applier.pending;
    akin_commit_result *result = &applied->result;
    result->rows = self->rows += result->added - result->deleted;
    if (applied->next) {
        self->applier = akin_applier_begin(self->collection, self->draft, applied->next);
        return true;
    }
    seal(self);
    return false;
}

static akin_pending_write *take_group(akin_collection *collection) {
    akin_pending_write *first = collection->commits.first, *last = first;
    size_t rows = first->rows;
    for (size_t writes = 1; writes < GROUP_WRITES && last->next; writes++, last = last->next) {
        rows += last->next->rows;
        if (last->alone || last->next->alone || rows > GROUP_ROWS)
            break;
    }
    collection->commits.first = last->next;
    last->next = NULL;
    return first;
}

static void start_next(akin_collection *collection) {
    while (collection->commits.first && !collection->commits.running) {
        commit *self = malloc(sizeof *self);
        if (!self) {
            akin_pending_write *first = collection->commits.first;
            collection->commits.first = first->next;
            first->done(first, &(akin_error){AKIN_EXHAUSTED, false, "no memory for a commit"});
            continue;
        }
        memset(self, 0, offsetof(commit, sample));
        self->collection = akin_collection_hold(collection);
        self->group = take_group(collection);
        self->rows = collection->view->live->rows;
        collection->commits.running = self;
        akin_loop_tasks_add(&collection->resources->loop_tasks, &self->loop_task, apply);
    }
}

void akin_commit(akin_collection *collection, akin_pending_write *pending) {
    pending->next = NULL;
    pending->is_final = false;
    *(collection->commits.first ? &collection->commits.last->next : &collection->commits.first) =
        pending;
    collection->commits.last = pending;
    start_next(akin_collection_hold(collection));
    akin_collection_release(collection);
}

/* Removes a write from the queue. Returns false if its commit has already begun. */
static bool dequeue(akin_collection *collection, const akin_pending_write *pending) {
    akin_pending_write **link = &collection->commits.first, *before = NULL;
    for (; *link && *link != pending; link = &before->next)
        before = *link;
    if (!*link)
        return false;
    *link = pending->next;
    if (collection->commits.last == pending)
        collection->commits.last = before;
    return true;
}

bool akin_commit_cancel(akin_collection *collection, akin_pending_write *pending,
                        const akin_error *why) {
    if (pending->is_final)
        return false;
    pending->cancellation = *why;
    if (dequeue(collection, pending))
        pending->done(pending, why);
    else if (collection->commits.running && collection->commits.running->claim.waits)
        fail_if_cancelled(collection->commits.running);
    return true;
}
