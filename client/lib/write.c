/* The calls that write. A large change goes in parts, so that the shared memory it needs is
 * bounded. Two parts are in flight, so that copying one overlaps the daemon's work on the other. */

#include "client/lib/arguments.h"
#include "client/lib/buffer.h"
#include "client/lib/change.h"
#include "client/lib/connection.h"
#include "client/lib/labels.h"

#include <stdlib.h>

#define PART_BYTES (16 * AKIN_MIB)

enum { PARTS_IN_FLIGHT = 2 };

struct akin_write {
    akin_client *client;
    /* The daemon's number for the write, which is valid in that epoch only. */
    uint64_t number, epoch;
    size_t part_bytes, rows_sent;
    akin_error failure; /* The first failure, which every later call repeats. */
    akin_write *next;
};

/* Where a write goes: a collection, how to make it if it is missing, and what to delete first. */
typedef struct {
    const char *name;
    bool creates;
    akin_create_options create;
    const char *replace_where;
} target;

static akin_status read_target(const char *name, const akin_write_options *given, target *out,
                               akin_error *err) {
    akin_write_options options;
    AKIN_TRY(akin__check_name(name, err));
    AKIN_TRY(AKIN__READ_STRUCT(akin_write_options, given, &options, err));
    *out = (target){
        .name = name, .creates = options.create != NULL, .replace_where = options.replace_where};
    return akin__read_create_options(options.create, &out->create, err);
}

static void put_target(akin_writer *request, const target *to) {
    akin_put_text(request, "name", to->name);
    if (to->creates) {
        akin_open_map(request, "create");
        akin__put_create_options(request, &to->create);
        akin_close_container(request);
    }
    akin__put_where(request, "replace_where", to->replace_where);
}

static akin_status read_result(void *context, const msgpack_object *reply, akin_error *err) {
    akin_write_result *result = context;
    uint64_t first_id = 0;
    AKIN_TRY(akin__need_uint(reply, "first_id", &first_id, err));
    result->first_id = (int64_t)first_id;
    AKIN_TRY(akin__need_uint(reply, "added", &result->added, err));
    AKIN_TRY(akin_get_uint(reply, "replaced", 0, UINT64_MAX, &result->replaced, err));
    AKIN_TRY(akin_get_uint(reply, "updated", 0, UINT64_MAX, &result->updated, err));
    AKIN_TRY(akin_get_uint(reply, "deleted", 0, UINT64_MAX, &result->deleted, err));
    return akin__need_uint(reply, "rows", &result->rows, err);
}

static akin_status ask_to_commit(akin_client *client, akin__call *call, akin_write_result *out,
                                 akin_error *err) {
    akin_write_result result = {0};
    call->read = read_result;
    call->context = &result;
    call->commits = true;
    akin_status status = akin__round_trip(client, call, err);
    call->context = NULL;
    if (status == AKIN_OK)
        akin__fill_struct(out, &result, sizeof result);
    return status;
}

static akin_status read_begun(void *context, const msgpack_object *reply, akin_error *err) {
    akin_write *write = context;
    return akin__need_uint(reply, "write", &write->number, err);
}

static akin_status begin(akin_client *client, const target *to, akin_write *write,
                         akin_error *err) {
    *write = (akin_write){.client = client, .epoch = client->epoch, .part_bytes = PART_BYTES};
    akin__call call = {.read = read_begun, .context = write};
    put_target(akin__request(client, &call, "begin"), to);
    return akin__round_trip(client, &call, err);
}

/* Returns the failure that dooms this write, if there is one. */
static akin_status check_health(akin_write *write, akin_error *err) {
    akin__notice_fork(write->client);
    if (write->failure.status == AKIN_OK && write->epoch != write->client->epoch)
        akin_error_set(&write->failure, AKIN_UNAVAILABLE,
                       "this write's connection was lost, or stayed with the parent of a fork; "
                       "begin a new write");
    return akin__propagate(&write->failure, err);
}

/* Sends the part that starts at row *next, and moves that on. */
static akin_status send_part(akin_write *write, akin__call *call, const akin__change *change,
                             size_t *next, akin_error *err) {
    akin_client *client = write->client;
    akin__change part = akin__part_of(client, change, *next, write->part_bytes);
    akin__staged staged[AKIN_MAX_FIELDS];
    *call = (akin__call){0};
    if (akin__vectors_is_chain(&change->vectors)) {
        AKIN_TRY(akin__stage_part(client, call, &part, staged, err));
    } else if (akin__stage_part(client, call, &part, staged, NULL) != AKIN_OK) {
        /* No shared memory is available, so from here on a part is what a frame holds. */
        write->part_bytes = akin_min(write->part_bytes, akin__inline_room(client));
        part = akin__part_of(client, change, *next, write->part_bytes);
        AKIN_TRY(akin__stage_part(client, call, &part, staged, err));
    }
    akin_writer *request = akin__request(client, call, change->part_op);
    akin_put_uint(request, "write", write->number);
    akin__put_part(request, &part, staged, write->rows_sent);
    *next += part.count;
    write->rows_sent += part.count;
    return akin__send(client, call, err);
}

/* Returns once the daemon is done with every part that was sent, even after a failure. */
static akin_status send_parts(akin_write *write, const akin__change *change, akin_error *err) {
    akin__call calls[PARTS_IN_FLIGHT];
    akin_status status = AKIN_OK;
    size_t sent = 0, ended = 0, next = 0;
    while (status == AKIN_OK && (sent == 0 || next < change->count)) {
        if (sent - ended == PARTS_IN_FLIGHT) {
            status = akin__wait(write->client, &calls[ended++ % PARTS_IN_FLIGHT], err);
        } else {
            status = send_part(write, &calls[sent % PARTS_IN_FLIGHT], change, &next, err);
            sent += status == AKIN_OK;
        }
    }
    for (; ended < sent; ended++) {
        akin__call *call = &calls[ended % PARTS_IN_FLIGHT];
        akin__wait(write->client, call, NULL);
        if (status == AKIN_OK)
            status = akin__propagate(&call->outcome, err);
    }
    akin__pool_trim(write->client);
    return status;
}

static akin_status commit(const akin_write *write, akin_write_result *result, akin_error *err) {
    akin__call call = {0};
    akin_put_uint(akin__request(write->client, &call, "commit"), "write", write->number);
    return ask_to_commit(write->client, &call, result, err);
}

static void cancel(const akin_write *write) {
    if (write->epoch != write->client->epoch)
        return;
    akin__call call = {0};
    akin_put_uint(akin__request(write->client, &call, "abort"), "write", write->number);
    akin__round_trip(write->client, &call, NULL);
}

static void release(akin_write *write) {
    akin_write **link = &write->client->writes;
    while (*link != write)
        link = &(*link)->next;
    *link = write->next;
    free(write);
}

akin_status akin_write_begin(akin_client *client, const char *name,
                             const akin_write_options *options, akin_write **out, akin_error *err) {
    target to;
    AKIN__REQUIRE(out);
    AKIN_TRY(read_target(name, options, &to, err));
    AKIN_TRY(akin__enter_to_write(client, err));
    akin_write *write = malloc(sizeof *write);
    if (!write)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for a write");
    akin_status status = begin(client, &to, write, err);
    if (status != AKIN_OK) {
        free(write);
        return status;
    }
    write->next = client->writes;
    *out = client->writes = write;
    return AKIN_OK;
}

/* `checked` is the outcome of making the change, and `flaw` its cause. */
static akin_status add_change(akin_write *write, akin_status checked, const akin__change *change,
                              const akin_error *flaw, akin_error *err) {
    AKIN__REQUIRE(write);
    AKIN_TRY(check_health(write, err));
    if (checked == AKIN_OK)
        send_parts(write, change, &write->failure);
    else
        write->failure = *flaw;
    return akin__propagate(&write->failure, err);
}

akin_status akin_write_upsert(akin_write *write, const akin_rows *rows, akin_error *err) {
    akin__change change;
    akin_error flaw;
    return add_change(write, akin__upsert_of(rows, &change, &flaw), &change, &flaw, err);
}

akin_status akin_write_append(akin_write *write, const akin_matrix *vectors, akin_error *err) {
    akin__change change;
    akin_error flaw;
    return add_change(write, akin__append_of(vectors, &change, &flaw), &change, &flaw, err);
}

akin_status akin_write_update(akin_write *write, const akin_ids *ids, const char *const *attributes,
                              uint64_t flags, akin_error *err) {
    akin__change change;
    akin_error flaw;
    akin_status checked = akin__update_of(ids, attributes, flags, &change, &flaw);
    return add_change(write, checked, &change, &flaw, err);
}

akin_status akin_write_update_where(akin_write *write, const char *where, const char *attributes,
                                    uint64_t flags, akin_error *err) {
    akin__change change;
    akin_error flaw;
    akin_status checked = akin__update_where(where, attributes, flags, &change, &flaw);
    return add_change(write, checked, &change, &flaw, err);
}

akin_status akin_write_update_vectors(akin_write *write, const akin_rows *rows, akin_error *err) {
    akin__change change;
    akin_error flaw;
    return add_change(write, akin__vector_update_of(rows, &change, &flaw), &change, &flaw, err);
}

akin_status akin_write_delete(akin_write *write, const akin_ids *ids, akin_error *err) {
    akin__change change;
    akin_error flaw;
    return add_change(write, akin__deletion_of(ids, &change, &flaw), &change, &flaw, err);
}

akin_status akin_write_delete_where(akin_write *write, const char *where, akin_error *err) {
    akin__change change;
    akin_error flaw;
    return add_change(write, akin__deletion_where(where, &change, &flaw), &change, &flaw, err);
}

akin_status akin_write_commit(akin_write *write, akin_write_result *result, akin_error *err) {
    AKIN__REQUIRE(write);
    akin_status status = check_health(write, err);
    if (status == AKIN_OK)
        status = akin__check_size("akin_write_result", result, err);
    if (status == AKIN_OK)
        status = commit(write, result, err);
    else
        cancel(write);
    release(write);
    return status;
}

void akin_write_abort(akin_write *write) {
    if (!write)
        return;
    akin__notice_fork(write->client);
    cancel(write);
    release(write);
}

/* Finds the width of a model's output. Leaves *out alone if there is no such model. */
static akin_status find_width(akin_client *client, const char *model, size_t *out,
                              akin_error *err) {
    akin_value *models;
    AKIN_TRY(akin_model_list(client, &models, err));
    for (size_t i = 0; i < akin_value_count(models); i++) {
        const akin_value *one = akin_value_at(models, i);
        if (strcmp(akin_value_text(akin_value_get(one, "name")), model) == 0)
            *out = (size_t)akin_value_int(akin_value_get(one, "out"));
    }
    akin_value_free(models);
    return AKIN_OK;
}

static akin_status write_in_parts(akin_client *client, target *to, const akin__change *change,
                                  akin_write_result *result, akin_error *err) {
    akin_write write;
    const akin__vectors *vectors = &change->vectors;
    bool lacks_dim = to->creates && !to->create.dim && !to->create.field_count && !change->field;
    if (lacks_dim && vectors->model)
        AKIN_TRY(find_width(client, vectors->model, &to->create.dim, err));
    else if (lacks_dim && !vectors->names[0])
        to->create.dim = vectors->of[0].dim;
    AKIN_TRY(begin(client, to, &write, err));
    akin_status status = send_parts(&write, change, err);
    if (status == AKIN_OK)
        return commit(&write, result, err);
    cancel(&write);
    return status;
}

/* Makes a write of a single change, in one request if it fits. */
static akin_status write_alone(akin_client *client, const char *name, akin__change *change,
                               const akin_write_options *options, akin_write_result *result,
                               akin_error *err) {
    target to;
    AKIN_TRY(read_target(name, options, &to, err));
    AKIN_TRY(akin__check_size("akin_write_result", result, err));
    AKIN_TRY(akin__enter_to_write(client, err));

    akin__call call = {0};
    akin__staged staged[AKIN_MAX_FIELDS];
    if (akin__vectors_is_chain(&change->vectors))
        AKIN_TRY(akin__stage_part(client, &call, change, staged, err));
    else if (akin__part_of(client, change, 0, PART_BYTES).count < change->count ||
             akin__stage_part(client, &call, change, staged, NULL) != AKIN_OK)
        return write_in_parts(client, &to, change, result, err);
    akin_writer *request = akin__request(client, &call, change->op);
    put_target(request, &to);
    akin__put_part(request, change, staged, 0);
    akin_status status = ask_to_commit(client, &call, result, err);
    akin__pool_trim(client);
    return status;
}

akin_status akin_upsert(akin_client *client, const char *name, const akin_rows *rows,
                        const akin_write_options *options, akin_write_result *result,
                        akin_error *err) {
    akin__change change;
    AKIN_TRY(akin__upsert_of(rows, &change, err));
    return write_alone(client, name, &change, options, result, err);
}

akin_status akin_add(akin_client *client, const char *name, const akin_matrix *vectors,
                     const akin_write_options *options, akin_write_result *result,
                     akin_error *err) {
    akin__change change;
    AKIN_TRY(akin__append_of(vectors, &change, err));
    return write_alone(client, name, &change, options, result, err);
}

akin_status akin_update(akin_client *client, const char *name, const akin_ids *ids,
                        const char *const *attributes, uint64_t flags, akin_write_result *result,
                        akin_error *err) {
    akin__change change;
    AKIN_TRY(akin__update_of(ids, attributes, flags, &change, err));
    return write_alone(client, name, &change, NULL, result, err);
}

akin_status akin_update_where(akin_client *client, const char *name, const char *where,
                              const char *attributes, uint64_t flags, akin_write_result *result,
                              akin_error *err) {
    akin__change change;
    AKIN_TRY(akin__update_where(where, attributes, flags, &change, err));
    return write_alone(client, name, &change, NULL, result, err);
}

akin_status akin_update_vectors(akin_client *client, const char *name, const akin_rows *rows,
                                akin_write_result *result, akin_error *err) {
    akin__change change;
    AKIN_TRY(akin__vector_update_of(rows, &change, err));
    return write_alone(client, name, &change, NULL, result, err);
}

akin_status akin_delete(akin_client *client, const char *name, const akin_ids *ids,
                        akin_write_result *result, akin_error *err) {
    akin__change change;
    AKIN_TRY(akin__deletion_of(ids, &change, err));
    return write_alone(client, name, &change, NULL, result, err);
}

akin_status akin_delete_where(akin_client *client, const char *name, const char *where,
                              akin_write_result *result, akin_error *err) {
    akin__change change;
    AKIN_TRY(akin__deletion_where(where, &change, err));
    return write_alone(client, name, &change, NULL, result, err);
}
