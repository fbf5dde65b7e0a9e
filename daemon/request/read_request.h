/* The course of a request that reads one state of a collection and answers in parts.
 *
 * It takes a snapshot, reads its other keys, looks up its ids, applies its filter and, if need be,
 * lists the rows that pass. Then it goes on a step at a time. Each step waits for the client to
 * read, so a request of any size needs bounded memory and gives others their turn. */
#pragma once

#include "daemon/query/slot_list.h"
#include "daemon/query/sorter.h"
#include "daemon/request/prepare.h"
#include "daemon/request/reply_space.h"

typedef struct akin_read_request akin_read_request;

typedef akin_status akin_read_fn(akin_read_request *read_request, akin_error *err);

/* All but `step` are optional. After a failure of any, the read request ends with that error. */
typedef struct akin_read_request_kind {
    /* Default: the collection that "name" names. */
    akin_status (*find)(const akin_request *request, akin_collection **out, akin_error *err);
    /* Resolves the handler's own arguments. It may add to the lookup, and set the slot list's
     * order. */
    akin_read_fn *read;
    /* Called once `rows` and the slot list are ready. */
    akin_read_fn *begin;
    /* Does one step, which ends by sending a part, pausing, starting a job or failing. */
    akin_read_fn *step;
    void (*destroy)(akin_read_request *read_request);
    bool defers_filter; /* Whether it can apply a deferral. */
} akin_read_request_kind;

/* The first member of the handler's state. */
struct akin_read_request {
    const akin_read_request_kind *kind;
    akin_request *request;
    akin_snapshot snapshot;
    akin_index_reader reader; /* Keeps its ids in the index while they are looked up. */
    akin_mask *rows;          /* The rows that pass the filter, */
    akin_deferral *deferred;  /* unless this is set, and narrows them further. */
    akin_slot_list slot_list;
    akin_reply_space space;
    bool lends_buffer; /* A job may be writing to the reply buffer, so an error has to wait. */
    bool is_halted;    /* The error that waits is the request's `intake.failure`. */
};

/* The handler of a read request that has this type of state and these members of its kind. */
#define AKIN_READ_HANDLER(state, ...)                                                        \
    {                                                                                        \
        .read = &(const akin_read_request_kind){__VA_ARGS__}, .state_bytes = sizeof(state),  \
        .prepare = akin_prepare_read, .run = akin_start_read, .halt = akin_halt_read_request \
    }

akin_status akin_start_read(akin_request *request, akin_error *err);
/* The `run` of a request that answers in parts but reads no collection. It starts at `begin`. */
akin_status akin_start_parts(akin_request *request, akin_error *err);
bool akin_halt_read_request(akin_request *request, const akin_error *why);

static inline const akin_memory *akin_read_request_memory(const akin_read_request *read_request) {
    return akin_engine_memory(read_request->request->service->resources.engine);
}

/* Takes room in the reply for values that a job is about to write. */
akin_status akin_read_request_take_room(akin_read_request *read_request, size_t values,
                                        akin_reply_room *out, akin_error *err);
void akin_read_request_submit(akin_read_request *read_request, akin_job *job,
                              void (*done)(akin_job *job));
/* Fills in the caller's members of a sorter from the request, whose next step follows the sort. */
void akin_read_request_set_sorter(akin_read_request *read_request, akin_sorter *sorter);
/* Call this after any asynchronous work, whose `error` may be NULL. If the work failed or the
 * request was withdrawn, it ends the request and returns false. */
bool akin_read_request_continues(akin_read_request *read_request, const akin_error *error);

/* A step ends with one of these, or returns an error, but never both. Failing and sending the last
 * part both free the handler's state. */
void akin_read_request_send(akin_read_request *read_request, akin_writer *reply, bool is_last);
/* Calls `begin`, unless that is NULL, and then does the next step. */
void akin_read_request_begin(akin_read_request *read_request, akin_read_fn *begin);
void akin_read_request_step(akin_read_request *read_request);
void akin_read_request_pause(akin_read_request *read_request);
void akin_read_request_fail(akin_read_request *read_request, const akin_error *error);
