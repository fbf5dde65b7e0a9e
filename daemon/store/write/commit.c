#include "daemon/store/write/commit.h"

#include "daemon/store/centre.h"
#include "daemon/store/write/apply.h"
#include "daemon/store/write/save.h"

#include <stdlib.h>

/* Past these, the first write of a group would wait for the others longer than for a sync. */
enum { GROUP_WRITES = 256, GROUP_ROWS = 1 << 14 };

/* Counts through the stored rows of a group. */
typedef struct {
    const akin_proposal *proposal;
    const akin_change *change;
    size_t row;
} row_cursor;

typedef struct {
    akin_collection *collection;
    akin_proposal *group;
    akin_view *draft;
    size_t rows; /* After the writes that have been applied. */
    akin_loop_task loop_task;
    akin_applier applier;
    row_cursor cursor;
    akin_encode_job encode;

    akin_sample sample;
    uint32_t slots[AKIN_JOB_ROWS], ordinals[AKIN_JOB_ROWS];
    int64_t ids[AKIN_JOB_ROWS];
} commit;

static void start_next(akin_collection *collection);

/* Lets go of the draft, or of the view that it replaced, and answers these writes. */
static void end(commit *self, akin_proposal *answered, const akin_error *error) {
    akin_collection *collection = self->collection;
    akin_view_release(self->draft);
    akin_collection_tidy(collection);
    for (akin_proposal *next; answered; answered = next) {
        next = answered->next;
        answered->done(answered, error);
    }
    free(self);
    collection->commits.running = false;
    start_next(collection);
    akin_collection_release(collection);
}

/* Only the write at fault fails, and the rest of its group go first in the next. If none is known
 * to be, each is tried by itself. */
static void fail(commit *self, akin_proposal *at_fault, const akin_error *error) {
    if (!self->group->next)
        at_fault = self->group;
    akin_proposal **link = &self->group, *last = NULL;
    for (akin_proposal *proposal; (proposal = *link);) {
        if (proposal == at_fault) {
            *link = proposal->next;
            proposal->next = NULL;
        } else {
            proposal->alone |= !at_fault;
            proposal->is_final = false;
            last = proposal;
            link = &proposal->next;
        }
    }
    akin_collection *collection = self->collection;
    if (!collection->commits.first)
        collection->commits.last = last;
    *link = collection->commits.first;
    collection->commits.first = self->group;
    end(self, at_fault, error);
}

/* Returns whether the commit has ended, because one of its writes has been halted. */
static bool heeds_halt(commit *self) {
    akin_proposal *proposal = self->group;
    while (proposal && proposal->halted.status == AKIN_OK)
        proposal = proposal->next;
    if (!proposal)
        return false;
    akin_applier_destroy(&self->applier);
    fail(self, proposal, &proposal->halted);
    return true;
}

static size_t rows_moved(const commit *self) {
    size_t rows = 0;
    for (const akin_proposal *proposal = self->group; proposal; proposal = proposal->next)
        rows += proposal->result.added + proposal->result.replaced + proposal->result.deleted;
    return rows;
}

static void publish(void *context, const akin_error *error) {
    commit *self = context;
    akin_collection *collection = self->collection;
    if (error) {
        fail(self, NULL, error);
        return;
    }
    akin_view *old = collection->view;
    collection->view = self->draft;
    collection->visible = true;
    self->draft = old;
    collection->resources->commits++;
    for (const akin_proposal *proposal = self->group; proposal; proposal = proposal->next)
        collection->resources->writes++;

    collection->centre.changes += rows_moved(self);
    if (self->encode.took_sample) {
        collection->centre.rows = collection->view->live->rows;
        collection->centre.changes = 0;
    }
    akin_centre_follow(collection);
    end(self, self->group, NULL);
}

static bool changes_nothing(const commit *self) {
    size_t rows = rows_moved(self);
    for (const akin_proposal *proposal = self->group; proposal; proposal = proposal->next)
        rows += proposal->result.updated;
    return rows == 0 && self->collection->visible;
}

static void save(commit *self) {
    for (akin_proposal *proposal = self->group; proposal; proposal = proposal->next)
        proposal->is_final = true;
    if (changes_nothing(self))
        end(self, self->group, NULL);
    else if (self->collection->spec.life == AKIN_EPHEMERAL || self->group->restores)
        publish(self, NULL);
    else
        akin_save(self->collection, self->draft, publish, self);
}

/* The row at the cursor, which it moves past what has none. NULL at the end. */
static const akin_row *row_at(row_cursor *at) {
    while (at->proposal && (!at->change || at->row == at->change->stored)) {
        at->change = at->change ? at->change->next : NULL;
        at->row = 0;
        if (!at->change && (at->proposal = at->proposal->next))
            at->change = at->proposal->changes;
    }
    return at->proposal ? &at->change->rows[at->row] : NULL;
}

static void encode_next(akin_job *job) {
    commit *self = AKIN_CONTAINER(job, commit, encode.job);
    akin_collection *collection = self->collection;
    if (job->error.status != AKIN_OK || akin_check_writable(collection, &job->error) != AKIN_OK) {
        fail(self, NULL, &job->error);
        return;
    }
    if (heeds_halt(self))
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
    self->encode.count = count;
    if (count && self->draft->live->rows)
        akin_engine_submit(collection->resources->engine, job, encode_next);
    else
        save(self);
}

static void seal(commit *self) {
    const akin_file_header *header = self->group->restores;
    if (header) {
        self->draft->ids = header->ids;
        self->draft->next_number = header->next_number;
        if (header->next_id > self->draft->next_id)
            self->draft->next_id = header->next_id;
    }
    akin_view_seal(self->draft);
    if (self->collection->view->live->rows == 0)
        akin_centre_sample(self->draft, &self->sample);
    self->cursor = (row_cursor){self->group, self->group->changes, 0};
    self->encode = (akin_encode_job){.job.kind = &akin_encode_kind,
                                     .table = &self->collection->table,
                                     .slots = self->slots,
                                     .ordinals = self->ordinals,
                                     .ids = self->ids,
                                     .sample = &self->sample};
    encode_next(&self->encode.job);
}

static akin_status apply_some(commit *self, akin_error *err) {
    akin_collection *collection = self->collection;
    AKIN_TRY(akin_check_writable(collection, err));
    if (!self->draft) {
        AKIN_TRY(akin_view_draft(&collection->heap, collection->view, &self->draft, err));
        self->applier = akin_applier_begin(collection, self->draft, self->group);
    }
    return self->applier.change ? akin_applier_step(&self->applier, err) : AKIN_OK;
}

static bool apply(akin_loop_task *loop_task) {
    commit *self = AKIN_CONTAINER(loop_task, commit, loop_task);
    akin_error error;
    if (heeds_halt(self))
        return false;
    if (apply_some(self, &error) != AKIN_OK) {
        akin_applier_destroy(&self->applier);
        fail(self, self->applier.proposal, &error);
        return false;
    }
    if (self->applier.change)
        return true;

    akin_proposal *applied = self->applier.proposal;
    akin_committed *result = &applied->result;
    result->rows = self->rows += result->added - result->deleted;
    if (applied->next) {
        self->applier = akin_applier_begin(self->collection, self->draft, applied->next);
        return true;
    }
    seal(self);
    return false;
}

static akin_proposal *take_group(akin_collection *collection) {
    akin_proposal *first = collection->commits.first, *last = first;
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
            akin_proposal *first = collection->commits.first;
            collection->commits.first = first->next;
            first->done(first, &(akin_error){AKIN_EXHAUSTED, false, "no memory for a commit"});
            continue;
        }
        memset(self, 0, offsetof(commit, sample));
        self->collection = akin_collection_hold(collection);
        self->group = take_group(collection);
        self->rows = collection->view->live->rows;
        collection->commits.running = true;
        akin_loop_tasks_add(&collection->resources->loop_tasks, &self->loop_task, apply);
    }
}

void akin_commit(akin_collection *collection, akin_proposal *proposal) {
    proposal->next = NULL;
    proposal->is_final = false;
    *(collection->commits.first ? &collection->commits.last->next : &collection->commits.first) =
        proposal;
    collection->commits.last = proposal;
    start_next(akin_collection_hold(collection));
    akin_collection_release(collection);
}

/* Takes back a proposal whose commit has not begun. */
static bool withdraw(akin_collection *collection, const akin_proposal *proposal) {
    akin_proposal **link = &collection->commits.first, *before = NULL;
    for (; *link && *link != proposal; link = &before->next)
        before = *link;
    if (!*link)
        return false;
    *link = proposal->next;
    if (collection->commits.last == proposal)
        collection->commits.last = before;
    return true;
}

bool akin_commit_halt(akin_collection *collection, akin_proposal *proposal, const akin_error *why) {
    if (proposal->is_final)
        return false;
    proposal->halted = *why;
    if (withdraw(collection, proposal))
        proposal->done(proposal, why);
    return true;
}
