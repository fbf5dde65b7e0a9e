/* The course of a request that reads one state of a collection and answers in parts.
 *
 * It takes a snapshot, reads its other keys, looks up its ids, applies its filter and, if need be,
 * lists the rows that pass. Then it goes on a step at a time. Each step waits for the client to
 * read, so a request of any size needs bounded memory and gives others their turn. */
#pragma once

#include "daemon/ops/lookup.h"
#include "daemon/ops/reply_space.h"
#include "daemon/store/roster.h"

typedef struct akin_inquiry akin_inquiry;

/* All but `go_on` are optional. After a failure of any, the inquiry ends with that error. */
typedef struct {
    /* Default: the collection that "name" names. */
    akin_status (*find)(const akin_request *request, akin_collection **out, akin_error *err);
    /* Reads the op's own keys. It may add to the lookup, and set the roster's order. */
    akin_status (*read)(akin_inquiry *inquiry, akin_error *err);
    /* Once there are `rows`, and the roster. */
    akin_status (*begin)(akin_inquiry *inquiry, akin_error *err);
    /* A step. In the end it sends, pauses or fails. */
    akin_status (*go_on)(akin_inquiry *inquiry, akin_error *err);
    void (*destroy)(akin_inquiry *inquiry);
} akin_inquiry_kind;

/* The first member of the op's state. */
struct akin_inquiry {
    const akin_inquiry_kind *kind;
    akin_request *request;
    akin_snapshot snapshot;
    akin_selection selection;
    akin_mask *rows; /* That pass. */
    akin_roster roster;
    akin_reply_space space;
    bool lends_buffer; /* A job may be writing to the reply buffer, so an error has to wait. */
    akin_error halted;
};

/* An op's `run` and its `halt`. */
akin_status akin_inquire(akin_request *request, const akin_inquiry_kind *kind, akin_error *err);
bool akin_halt_inquiry(akin_request *request, const akin_error *why);

static inline const akin_memory *akin_inquiry_memory(const akin_inquiry *inquiry) {
    return akin_engine_memory(inquiry->request->service->resources.engine);
}

/* Before work that writes to the room. */
akin_status akin_inquiry_take_room(akin_inquiry *inquiry, size_t values, akin_reply_room *out,
                                   akin_error *err);
void akin_inquiry_submit(akin_inquiry *inquiry, akin_job *job, void (*done)(akin_job *job));
/* After any work, whose `error` may be NULL. Returns false if the inquiry has ended. */
bool akin_inquiry_survives(akin_inquiry *inquiry, const akin_error *error);

/* The ends of a step. */
void akin_inquiry_send(akin_inquiry *inquiry, akin_writer *reply, bool is_last);
void akin_inquiry_go_on(akin_inquiry *inquiry);
void akin_inquiry_pause(akin_inquiry *inquiry);
void akin_inquiry_fail(akin_inquiry *inquiry, const akin_error *error);
