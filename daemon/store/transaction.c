#include "daemon/store/transaction.h"

#include "daemon/engine/verdict.h"
#include "daemon/store/centre.h"

#include <stdlib.h>

struct akin_transaction {
    akin_catalog *catalog;
    akin_collection *collection;
    akin_error error; /* The first failure, which every later step repeats. */
    bool closed;      /* No more steps will come. */
    bool busy;        /* A job is out, or advance() is on the stack. */
    akin_step *first, *last;

    akin_run *runs; /* The slots that it has taken, in the order of its rows. */
    size_t run_count, run_capacity;
    size_t rows, step_rows; /* Stored so far: in all, and of the first step. */
    akin_store_job store;

    size_t encoded_runs, encoded_rows;
    akin_encode_job encode;
};

static void advance(akin_transaction *self);

static bool has_failed(akin_transaction *self) {
    if (self->error.status == AKIN_OK && self->collection->dropped)
        akin_error_set(&self->error, AKIN_NOT_FOUND,
                       "\"%s\" was dropped during this write; nothing was stored",
                       self->collection->name);
    return self->error.status != AKIN_OK;
}

void akin_transaction_spoil(akin_transaction *transaction, const akin_error *error) {
    if (transaction->error.status == AKIN_OK)
        transaction->error = *error;
}

static void resume(akin_transaction *self, const akin_job *job) {
    if (job->error.status != AKIN_OK)
        akin_transaction_spoil(self, &job->error);
    self->busy = false;
    advance(self);
}

static akin_status take_run(akin_transaction *self, size_t most, akin_run *out) {
    akin_collection *collection = self->collection;
    size_t segment_slots = akin_segment_slots(&collection->table.layout);
    if (!self->runs || self->run_count == self->run_capacity) {
        size_t capacity = 2 * self->run_capacity + 4;
        akin_run *grown = reallocarray(self->runs, capacity, sizeof *grown);
        if (!grown)
            return akin_fail(&self->error, AKIN_EXHAUSTED, "no memory to track a write");
        self->runs = grown;
        self->run_capacity = capacity;
    }
    AKIN_TRY(akin_slots_take(&collection->slots, most, segment_slots, out, &self->error));
    akin_run *last = self->run_count ? &self->runs[self->run_count - 1] : NULL;
    if (last && last->first + last->count == out->first && out->first % segment_slots)
        last->count += out->count;
    else
        self->runs[self->run_count++] = *out;
    return AKIN_OK;
}

static void stored(akin_job *job) {
    akin_transaction *self = AKIN_CONTAINER(job, akin_transaction, store.job);
    const akin_input *input = &self->store.input;
    for (size_t i = 0; job->error.status == AKIN_OK && i < input->rows; i++) {
        if (self->store.verdicts[i] == AKIN_SOUND)
            continue;
        akin_input row = akin_input_slice(input, i, 1);
        akin_verdict_fail(self->store.verdicts[i], "row", self->rows + i, &row,
                          self->collection->spec.type, &job->error);
    }
    free(self->store.verdicts);
    self->rows += input->rows;
    self->step_rows += input->rows;
    resume(self, job);
}

static akin_status store_next(akin_transaction *self, const akin_input *vectors) {
    size_t most = akin_min(vectors->rows - self->step_rows,
                           AKIN_UPLOAD_BYTES / akin_input_row_bytes(vectors));
    akin_run run;
    AKIN_TRY(take_run(self, most, &run));
    uint32_t *verdicts = malloc(run.count * sizeof *verdicts);
    if (!verdicts)
        return akin_fail(&self->error, AKIN_EXHAUSTED, "no memory to check %u rows", run.count);
    self->store = (akin_store_job){{.kind = &akin_store_kind},
                                   &self->collection->table,
                                   run.first,
                                   akin_input_slice(vectors, self->step_rows, run.count),
                                   verdicts};
    akin_engine_submit(self->collection->engine, &self->store.job, stored);
    return AKIN_OK;
}

static akin_status sample_own_rows(akin_transaction *self) {
    akin_sample *sample = self->encode.sample = malloc(sizeof *sample);
    if (!sample)
        return akin_fail(&self->error, AKIN_EXHAUSTED, "no memory to centre a collection");
    sample->count = akin_min(self->rows, AKIN_SAMPLE_ROWS);
    const akin_run *run = self->runs;
    for (size_t i = 0, passed = 0; i < sample->count; i++) {
        size_t nth = i * self->rows / sample->count;
        for (; passed + run->count <= nth; run++)
            passed += run->count;
        sample->slots[i] = run->first + (uint32_t)(nth - passed);
    }
    return AKIN_OK;
}

static akin_status begin_commit(akin_transaction *self, akin_committed *result) {
    akin_collection *collection = self->collection;
    if (self->rows > AKIN_MAX_ROWS - collection->next_rank)
        return akin_fail(&self->error, AKIN_LIMIT, "\"%s\" has given out all of its %zu ids",
                         collection->name, AKIN_MAX_ROWS);
    if (collection->rows == 0)
        AKIN_TRY(sample_own_rows(self));
    result->first_id = collection->next_rank;
    collection->next_rank += self->rows;
    return AKIN_OK;
}

static void encoded(akin_job *job) {
    resume(AKIN_CONTAINER(job, akin_transaction, encode.job), job);
}

static akin_status encode_next(akin_transaction *self, akin_committed *result) {
    if (self->encoded_runs == 0)
        AKIN_TRY(begin_commit(self, result));
    akin_run run = self->runs[self->encoded_runs++];
    self->encode.job.kind = &akin_encode_kind;
    self->encode.table = &self->collection->table;
    self->encode.first_slot = run.first;
    self->encode.count = run.count;
    self->encode.first_rank = (uint32_t)(result->first_id + self->encoded_rows);
    self->encoded_rows += run.count;
    akin_engine_submit(self->collection->engine, &self->encode.job, encoded);
    return AKIN_OK;
}

static void publish(akin_transaction *self, akin_committed *result) {
    akin_collection *collection = self->collection;
    if (self->rows == 0)
        result->first_id = collection->next_rank;
    akin_collection_publish(collection, self->runs, self->run_count);
    akin_centre_follow(collection);
    self->run_count = 0;
    result->added = self->rows;
    result->rows = collection->rows;
}

/* Returns whether the step has sent out a job, rather than come to its end. */
static bool work_on(akin_transaction *self, akin_step *step) {
    if (has_failed(self))
        return false;
    if (step->appends && akin_collection_check_dim(self->collection, step->vectors.dim, "vectors",
                                                   &self->error) != AKIN_OK)
        return false;
    if (step->appends && self->step_rows < step->vectors.rows)
        return store_next(self, &step->vectors) == AKIN_OK;
    if (step->commits && self->encoded_runs < self->run_count)
        return encode_next(self, &step->result) == AKIN_OK;
    if (step->commits)
        publish(self, &step->result);
    return false;
}

static void discard(akin_transaction *self) {
    akin_collection_discard(self->collection, self->runs, self->run_count);
    self->run_count = 0;
}

static void advance(akin_transaction *self) {
    if (self->busy)
        return;
    self->busy = true;
    while (self->first) {
        akin_step *step = self->first;
        if (work_on(self, step))
            return;
        self->first = step->next;
        self->step_rows = 0;
        bool failed = self->error.status != AKIN_OK;
        if (failed)
            discard(self); /* At once: others may need the room, and the client may dawdle. */
        step->done(step, failed ? &self->error : NULL);
    }
    self->busy = false;
    if (!self->closed)
        return;
    discard(self);
    akin_catalog_leave(self->catalog, self->collection);
    free(self->encode.sample);
    free(self->runs);
    free(self);
}

akin_status akin_transaction_begin(akin_catalog *catalog, const char *name, const akin_spec *create,
                                   akin_transaction **out, akin_error *err) {
    akin_collection *collection;
    AKIN_TRY(akin_catalog_enter(catalog, name, create, &collection, err));
    akin_transaction *self = calloc(1, sizeof *self);
    if (!self) {
        akin_catalog_leave(catalog, collection);
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for a write");
    }
    self->catalog = catalog;
    self->collection = collection;
    *out = self;
    return AKIN_OK;
}

void akin_transaction_run(akin_transaction *transaction, akin_step *step) {
    step->next = NULL;
    *(transaction->first ? &transaction->last->next : &transaction->first) = step;
    transaction->last = step;
    transaction->closed = step->commits;
    advance(transaction);
}

void akin_transaction_abort(akin_transaction *transaction) {
    if (transaction->error.status == AKIN_OK)
        akin_error_set(&transaction->error, AKIN_NOT_FOUND, "the write has been aborted");
    transaction->closed = true;
    advance(transaction);
}
