#include "client/lib/cursor.h"

#include "client/lib/arguments.h"
#include "client/lib/connection.h"

#include <stdlib.h>

static akin_status read_part(void *context, const msgpack_object *reply, akin_error *err) {
    akin__cursor *self = context;
    akin__link *part = NULL;
    akin_status status = self->kind->parse(reply, &part, err);
    if (status != AKIN_OK) {
        self->kind->discard(part);
        return status;
    }
    *(self->first ? &self->last->next : &self->first) = part;
    self->last = part;
    return AKIN_OK;
}

static akin_status wait_for_a_part(akin__cursor *self, akin_error *err) {
    if (!self->call.done)
        akin__notice_fork(self->client);
    while (!self->first && !self->call.done)
        akin__receive(self->client, true);
    return self->first ? AKIN_OK : akin__propagate(&self->call.outcome, err);
}

akin_status akin__cursor_open_once(akin_client *client, const akin__part_kind *kind,
                                   akin__sender *send, const void *context, void *out,
                                   akin_error *err) {
    AKIN__REQUIRE(out);
    AKIN_TRY(akin__enter(client, err));
    akin__cursor *self = malloc(sizeof *self);
    if (!self)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for a request");
    *self = (akin__cursor){client, {.read = read_part, .context = self}, .kind = kind};
    akin_status status = send(client, &self->call, context, err);
    self->call.done |= status != AKIN_OK;
    if (status == AKIN_OK)
        status = wait_for_a_part(self, err);
    if (status == AKIN_OK)
        memcpy(out, &self, sizeof(akin__cursor *));
    else
        akin__cursor_free(self);
    return status;
}

akin_status akin__cursor_open(akin_client *client, const akin__part_kind *kind, akin__sender *send,
                              const void *context, void *out, akin_error *err) {
    AKIN__RETURN_REPEATED(akin__cursor_open_once, client, kind, send, context, out);
}

akin_status akin__cursor_take(akin__cursor *cursor, akin__link **out, akin_error *err) {
    AKIN_TRY(wait_for_a_part(cursor, err));
    *out = cursor->first;
    if (cursor->first)
        cursor->first = cursor->first->next;
    return AKIN_OK;
}

void akin__cursor_free(akin__cursor *cursor) {
    if (!cursor)
        return;
    cursor->kind->discard(cursor->lent);
    for (akin__link *part; (part = cursor->first); cursor->kind->discard(part))
        cursor->first = part->next;
    if (!cursor->call.done)
        akin__notice_fork(cursor->client);
    if (cursor->call.done) {
        free(cursor);
        return;
    }
    cursor->call.read = NULL;
    cursor->call.discard = free;
    cursor->call.orphaned = true;
    akin__cancel(cursor->client, cursor->call.id);
}
