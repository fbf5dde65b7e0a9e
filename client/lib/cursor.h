/* A call whose parts are taken one by one: an export, or a stream. */
#pragma once

#include "client/lib/call.h"

/* Every part begins with this link. */
typedef struct akin__link {
    struct akin__link *next;
} akin__link;

typedef struct {
    /* Sets *out as soon as there is something to free. */
    akin_status (*parse)(const msgpack_object *reply, akin__link **out, akin_error *err);
    void (*discard)(akin__link *part); /* Accepts NULL. */
} akin__part_kind;

typedef struct {
    akin_client *client; /* The client may have been closed once the call is done. */
    akin__call call;
    const akin__part_kind *kind;
    akin__link *first, *last; /* Parts that have come, but not been taken. */
    /* The part that the user holds, if any. It is freed with the cursor. */
    akin__link *lent;
} akin__cursor;

/* Builds a request and sends it. */
typedef akin_status akin__sender(akin_client *client, akin__call *call, const void *context,
                                 akin_error *err);

/* Sends a request through `send`, and waits for the first part. akin_stream and akin_export are
 * both names of a cursor, and `out` points at either. */
akin_status akin__cursor_open_once(akin_client *client, const akin__part_kind *kind,
                                   akin__sender *send, const void *context, void *out,
                                   akin_error *err);
/* Like akin__cursor_open_once, but asks again if the daemon was lost. */
akin_status akin__cursor_open(akin_client *client, const akin__part_kind *kind, akin__sender *send,
                              const void *context, void *out, akin_error *err);
/* Takes the next part, which the caller frees. *out is NULL after the last. */
akin_status akin__cursor_take(akin__cursor *cursor, akin__link **out, akin_error *err);
/* Cancels a call that has not ended. Accepts NULL. */
void akin__cursor_free(akin__cursor *cursor);
