/* A commit runs these functions in order: start_next, apply (once for each turn of the loop), seal,
 * encode_next (once for each segment), claim_file, save, publish and end. Any of them may go to
 * fail instead. An update of some fields also runs copy_kept_fields between turns of apply. Read
 * this file from the bottom up. */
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
    akin_pending_write *group; /* The first of its writes. */
    akin_view *draft;
    /* The writes that have been applied so far, the collection's rows after them, the rows that
     * they have added, replaced or deleted, and those that they have updated. */
    size_t writes, rows, moved, updated;
    akin_loop_task loop_task;
    akin_applier applier;
    row_cursor cursor;
    akin_field_work field_work; /* Copies kept fields, and later encodes. */
    akin_file_claim claim;

    akin_sample sample;
    uint32_t slots[AKIN_JOB_ROWS], ordinals[AKIN_JOB_ROWS];
    int64_t ids[AKIN_JOB_ROWS];
} commit;

static void start_next(akin_collection *collection);

static akin_pending_write *next_in_group(const akin_pending_write *pending) {
    akin_pending_write *next = TAILQ_NEXT(pending, link);
    return next && next->stage != AKIN_WRITE_QUEUED ? next : NULL;
}

static void answer(akin_collection *collection, akin_pending_write *pending,
                   const akin_error *error) {
    TAILQ_REMOVE(&collection->commits.queue, pending, link);
    pending->stage = AKIN_WRITE_FINAL;
    pending->done(pending, error);
}

/* Releases the draft, or the view that it replaced, answers the group from `answered` on, and
 * starts the next commit. */
static void end(commit *self, akin_pending_write *answered, const akin_error *error) {
    akin_collection *collection = self->collection;
    akin_view_release(self->draft);
    akin_collection_clean_up(collection);
    for (akin_pending_write *next; answered; answered = next) {
        next = next_in_group(answered);
        answer(collection, answered, error);
    }
    collection->commits.running = NULL;
    free(self);
    if (collection->commits.pause)
        collection->commits.pause->is_idle(collection->commits.pause);
    start_next(collection);
    akin_collection_release(collection);
}

/* Fails only the write at fault, and leaves the rest of its group to the next commit. If the write
 * at fault is not known, each write is retried by itself. */
static void fail(commit *self, akin_pending_write *at_fault, const akin_error *error) {
    if (!next_in_group(self->group))
        at_fault = self->group;
    for (akin_pending_write *pending = self->group; pending; pending = next_in_group(pending)) {
        pending->alone |= !at_fault;
        pending->stage = AKIN_WRITE_QUEUED;
    }
    end(self, at_fault, error);
}

/* Fails the commit if one of its writes has been cancelled, and returns whether it did. */
static bool fail_if_cancelled(commit *self) {
    akin_pending_write *pending = self->group;
    while (pending && pending->cancellation.status == AKIN_OK)
        pending = next_in_group(pending);
    if (!pending)
        return false;
    if (self->claim.waits)
        akin_open_files_withdraw(&self->collection->resources->open_files, &self->claim);
    akin_applier_destroy(&self->applier);
    fail(self, pending, &pending->cancellation);
    return true;
}

static void publish(commit *self) {
    akin_collection *collection = self->collection;
    akin_view *old = collection->view;
    collection->view = self->draft;
    collection->visible = true;
    self->draft = old;
    collection->resources->commits++;
    collection->resources->writes += self->writes;

    for (unsigned kinds = collection->kinds; kinds;)
        akin_next_kind(&kinds)->committed(&self->field_work, self->moved);
    end(self, self->group, NULL);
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
    for (akin_pending_write *pending = self->group; pending; pending = next_in_group(pending))
        pending->stage = AKIN_WRITE_FINAL;
}

static void save(akin_file_claim *claim) {
    commit *self = AKIN_CONTAINER(claim, commit, claim);
    const double now = akin_now();
    for (akin_pending_write *pending = self->group; pending; pending = next_in_group(pending))
        pending->result.saved_from = now;
    make_final(self);
    akin_save(self->collection, self->draft, saved, self);
}

/* The writes can still be cancelled while they wait for their file to be opened. */
static void claim_file(commit *self) {
    akin_collection *collection = self->collection;
    bool changes_nothing = collection->visible && self->moved + self->updated == 0;
    bool is_stored = !self->group->loaded_header && collection->spec.durability == AKIN_DURABLE;
    if (is_stored && !changes_nothing) {
        self->claim = (akin_file_claim){collection, collection->name, .granted = save};
        akin_open_files_claim(&collection->resources->open_files, &self->claim);
        return;
    }
    make_final(self);
    if (changes_nothing)
        end(self, self->group, NULL);
    else
        publish(self);
}

/* Returns the row at the cursor, skipping changes that have no more vectors, or NULL at the end. */
static const akin_row *row_at(row_cursor *at) {
    while (at->pending && (!at->change || at->row == at->change->stored)) {
        at->change = at->change ? at->change->next : NULL;
        at->row = 0;
        if (!at->change && (at->pending = next_in_group(at->pending)))
            at->change = at->pending->changes;
    }
    return at->pending ? &at->change->rows[at->row] : NULL;
}

static void encode_next(akin_field_work *work, const akin_error *error) {
    commit *self = AKIN_CONTAINER(work, commit, field_work);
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
    if (self->collection->view->live->rows < AKIN_TILE_ROWS) /* It may have no codes yet. */
        akin_sample_view(self->draft, &self->sample);
    self->cursor = (row_cursor){self->group, self->group->changes, 0};
    self->field_work = (akin_field_work){AKIN_ENCODE_FIELDS, self->collection, self->slots,
                                         .encode = {self->ordinals, self->ids, &self->sample}};
    encode_next(&self->field_work, NULL);
}

static akin_status apply_some(commit *self, akin_error *err) {
    akin_collection *collection = self->collection;
    AKIN_TRY(akin_check_writable(collection, err));
    if (!self->draft) {
        AKIN_TRY(akin_view_draft(&collection->pool, collection->view, &self->draft, err));
        self->applier = akin_applier_begin(collection, self->draft, self->group);
    }
    return self->applier.change ? akin_applier_step(&self->applier, &self->loop_task, err)
                                : AKIN_OK;
}

static bool apply(akin_loop_task *loop_task);

static void fields_copied(akin_field_work *work, const akin_error *error) {
    commit *self = AKIN_CONTAINER(work, commit, field_work);
    self->applier.copies.count = 0;
    if (error)
        fail(self, self->applier.pending, error);
    else
        akin_loop_tasks_add(&self->collection->resources->loop_tasks, &self->loop_task, apply);
}

static void copy_kept_fields(commit *self) {
    const akin_field_copies *copies = &self->applier.copies;
    self->field_work = (akin_field_work){AKIN_COPY_FIELDS, self->collection, copies->to,
                                         copies->count, .copy = {copies->from, copies->fields}};
    akin_field_work_start(&self->field_work, self->collection->kinds, fields_copied);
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
    if (self->applier.copies.count) {
        copy_kept_fields(self);
        return false;
    }
    if (self->applier.change)
        return !akin_evaluation_is_away(&self->applier.evaluation);

    akin_pending_write *applied = self->applier.pending;
    akin_commit_result *result = &applied->result;
    result->rows = self->rows += result->added - result->deleted;
    self->writes++;
    self->moved += result->added + result->replaced + result->deleted + result->new_vectors;
    self->updated += result->updated;
    if (next_in_group(applied)) {
        self->applier = akin_applier_begin(self->collection, self->draft, next_in_group(applied));
        return true;
    }
    seal(self);
    return false;
}

static void take_group(akin_pending_write *first) {
    size_t writes = 0, rows = 0;
    for (akin_pending_write *pending = first; pending; pending = TAILQ_NEXT(pending, link)) {
        rows += pending->rows;
        if (writes++ &&
            (first->alone || pending->alone || writes > GROUP_WRITES || rows > GROUP_ROWS))
            break;
        pending->stage = AKIN_WRITE_GROUPED;
    }
}

static void start_next(akin_collection *collection) {
    for (akin_pending_write *first; !collection->commits.running && !collection->commits.pause &&
                                    (first = TAILQ_FIRST(&collection->commits.queue));) {
        commit *self = malloc(sizeof *self);
        if (!self) {
            answer(collection, first,
                   &(akin_error){AKIN_EXHAUSTED, false, "no memory for a commit"});
            continue;
        }
        memset(self, 0, offsetof(commit, sample));
        self->collection = akin_collection_hold(collection);
        take_group(self->group = first);
        self->rows = collection->view->live->rows;
        collection->commits.running = self;
        akin_loop_tasks_add(&collection->resources->loop_tasks, &self->loop_task, apply);
    }
}

void akin_commit(akin_collection *collection, akin_pending_write *pending) {
    pending->stage = AKIN_WRITE_QUEUED;
    TAILQ_INSERT_TAIL(&collection->commits.queue, pending, link);
    start_next(akin_collection_hold(collection));
    akin_collection_release(collection);
}

void akin_commits_resume(akin_collection *collection) {
    collection->commits.pause = NULL;
    start_next(collection);
}

bool akin_commit_cancel(akin_collection *collection, akin_pending_write *pending,
                        const akin_error *why) {
    if (pending->stage == AKIN_WRITE_FINAL)
        return false;
    pending->cancellation = *why;
    if (pending->stage == AKIN_WRITE_QUEUED)
        answer(collection, pending, why);
    else if (collection->commits.running->claim.waits)
        fail_if_cancelled(collection->commits.running);
    return true;
}
