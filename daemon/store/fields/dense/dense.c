/* A dense field has one vector of a fixed dimension in each row. A collection's dense fields lie
 * side by side in one table of the engine's, whose jobs do the work on rows. */
#include "daemon/engine/memory/validation.h"
#include "daemon/store/fields/dense/basis.h"

#include <stdlib.h>

static akin_status check_input(const char *name, const akin_field *own, const akin_input *input,
                               const char *what, akin_error *err) {
    if (input->dim == own->dim)
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID,
                     "wrong dimension: the %s have %zu columns, but \"%s\" has %u; use %s of the "
                     "same model, or another collection",
                     what, input->dim, name, own->dim, what);
}

static akin_status check_spec(const char *name, const akin_field *own, const akin_field *given,
                              akin_error *err) {
    if (given->dim)
        AKIN_TRY(check_input(name, own, &(akin_input){.dim = given->dim}, "vectors", err));
    if (given->metric && given->metric != own->metric)
        return akin_fail(err, AKIN_INVALID,
                         "\"%s\" has the metric %s, not %s; leave the metric out, or use another "
                         "name",
                         name, akin_metric_name(own->metric), akin_metric_name(given->metric));
    if (given->type && given->type != own->type)
        return akin_fail(err, AKIN_INVALID,
                         "\"%s\" stores %s, not %s; leave the type out, or use another name", name,
                         akin_type_name(own->type), akin_type_name(given->type));
    return AKIN_OK;
}

static size_t query_bytes(const akin_field *field) {
    return field->dim * sizeof(float);
}

static akin_status pack_query(const akin_input *query, size_t number, void *to, akin_error *err) {
    float *values = to;
    if (query->type == AKIN_F32)
        memcpy(values, akin_address(query->values), query->dim * sizeof *values);
    for (uint32_t column = 0; column < query->dim; column++) {
        double value = query->type == AKIN_F32 ? values[column] : akin_input_value(query, column);
        akin_flaw flaw = akin_validate_value(value);
        if (flaw)
            return akin_validation_fail(akin_validation(column, flaw), "query", number, query,
                                        AKIN_F32, err);
        values[column] = (float)value;
    }
    return AKIN_OK;
}

/* A plain collection's table is not weighted, so its searches take the faster kernels. */
static void lay_out(akin_collection *collection) {
    const akin_spec *spec = &collection->spec;
    akin_table_init(&collection->table, spec->fields.of, spec->fields.count,
                    !akin_spec_is_plain(spec));
    collection->table.host_rows =
        spec->host_rows && akin_engine_memory(collection->resources->engine)->host_limit;
}

static akin_status check_validations(const akin_field_work *work, akin_error *err) {
    const akin_store_job *job = &work->dense.store;
    const akin_spec *spec = &work->collection->spec;
    for (size_t row = 0; row < work->count; row++) {
        for (size_t field = 0; field < job->input.count; field++) {
            uint32_t validation = job->validations[field * work->count + row];
            if (validation == AKIN_VALID)
                continue;
            akin_input invalid = akin_input_slice(&job->input.of[field], row, 1);
            akin_validation_fail(validation, "row", work->store.number + row, &invalid,
                                 spec->fields.of[field].type, err);
            return akin_spec_name_field(spec, field, err);
        }
    }
    return AKIN_OK;
}

static void job_ended(akin_job *job) {
    akin_field_work_continue(AKIN_CONTAINER(job, akin_field_work, dense),
                             job->error.status == AKIN_OK ? NULL : &job->error);
}

static void stored(akin_job *job) {
    akin_field_work *work = AKIN_CONTAINER(job, akin_field_work, dense);
    if (job->error.status == AKIN_OK)
        check_validations(work, &job->error);
    free(work->dense.store.validations);
    job_ended(job);
}

static void store(akin_field_work *work) {
    const akin_vectors *vectors = work->store.vectors;
    akin_store_job *job = &work->dense.store;
    *job = (akin_store_job){{.kind = &akin_store_kind},
                            &work->collection->table,
                            work->slots,
                            akin_vectors_slice(vectors, work->store.first, work->count),
                            malloc(vectors->count * work->count * sizeof *job->validations)};
    if (job->validations) {
        akin_engine_submit(work->collection->resources->engine, &job->job, stored);
        return;
    }
    akin_error_set(&job->job.error, AKIN_EXHAUSTED, "no memory to check %zu rows", work->count);
    job_ended(&job->job);
}

static void encode(akin_field_work *work) {
    akin_encode_job *job = &work->dense.encode;
    *job = (akin_encode_job){.job.kind = &akin_encode_kind,
                             .table = &work->collection->table,
                             .slots = work->slots,
                             .ordinals = work->encode.ordinals,
                             .ids = work->encode.ids,
                             .count = work->count,
                             .sample = work->encode.sample,
                             .took_sample = job->took_sample};
    akin_engine_submit(work->collection->resources->engine, &job->job, job_ended);
}

static void fetch(akin_field_work *work) {
    work->dense.fetch =
        (akin_fetch_job){{&akin_fetch_kind, work->fetch.requester, .bulky = work->fetch.bulky},
                         &work->collection->table,
                         work->slots,
                         work->count,
                         work->fetch.output};
    akin_engine_submit(work->collection->resources->engine, &work->dense.fetch.job, job_ended);
}

static void copied(akin_job *job) {
    free(AKIN_CONTAINER(job, akin_copy_job, job)->present);
    job_ended(job);
}

static void copy(akin_field_work *work) {
    akin_collection *collection = work->collection;
    size_t fields = collection->spec.fields.count;
    akin_copy_job *job = &work->dense.copy;
    *job = (akin_copy_job){{.kind = &akin_copy_kind},
                           &collection->table,
                           work->copy.from,
                           work->slots,
                           work->count,
                           work->copy.fields,
                           malloc(fields * work->count)};
    if (!job->present) {
        akin_error_set(&job->job.error, AKIN_EXHAUSTED, "no memory to copy %zu rows", work->count);
        job_ended(&job->job);
        return;
    }
    for (size_t row = 0; row < work->count; row++) {
        unsigned has = akin_slots_fields(&collection->pool.slots, job->from[row]);
        for (size_t field = 0; field < fields; field++)
            job->present[field * work->count + row] = has >> field & 1;
    }
    akin_engine_submit(collection->resources->engine, &job->job, copied);
}

static void codes_added(akin_job *job) {
    akin_add_codes_job *self = AKIN_CONTAINER(job, akin_add_codes_job, job);
    akin_collection_release(AKIN_CONTAINER(self->table, akin_collection, table));
    free(self);
}

/* Scoring every row makes a large batch several times slower, so a small table that gets one is
 * worth its codes. Only speed is at stake, so a failure is ignored. */
static void add_codes_if_due(akin_collection *collection, size_t queries) {
    enum { MANY_QUERIES = 256 };
    bool is_due = queries >= MANY_QUERIES && !akin_table_has_room_for_codes(&collection->table);
    akin_add_codes_job *self = is_due ? malloc(sizeof *self) : NULL;
    if (!self)
        return;
    *self = (akin_add_codes_job){{.kind = &akin_add_codes_kind},
                                 &akin_collection_hold(collection)->table};
    akin_engine_submit(collection->resources->engine, &self->job, codes_added);
}

static void prepare_scan(akin_collection *collection, unsigned fields, size_t queries,
                         akin_search_job *job) {
    akin_basis_note_search(collection);
    add_codes_if_due(collection, queries);
    job->table = &collection->table;
    job->fields = fields;
}

const akin_field_kind akin_dense_field_kind = {
    .check_spec = check_spec,
    .check_input = check_input,
    .query_bytes = query_bytes,
    .pack_query = pack_query,
    .lay_out = lay_out,
    .close = akin_basis_forget,
    .stages = {[AKIN_STORE_FIELDS] = store,
               [AKIN_ENCODE_FIELDS] = encode,
               [AKIN_FETCH_FIELDS] = fetch,
               [AKIN_COPY_FIELDS] = copy},
    .committed = akin_basis_note_commit,
    .prepare_scan = prepare_scan,
};
