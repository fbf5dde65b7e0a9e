/* A call whose parts are taken one by one: an export, or a stream. */
#pragma once

#include "client/lib/call.h"

/* The first member of a part. */
typedef struct akin__link {
    struct akin__link *next;
} akin__link;

typedef struct {
    /* Sets *out as soon as there is something to free. */
    akin_status (*parse)(const msgpack_object *reply, akin__link **out, akin_error *err);
    void (*discard)(akin__link *part); /* Accepts NULL. */
} akin__part_kind;

typedef struct {
    akin_client *client; /* It may have been closed once the call is done. */
    akin__call call;
    const akin__part_kind *kind;
    akin__link *first, *last; /* Parts that have come, but not been taken. */
    akin__link *lent;         /* Optional; freed with the cursor. */
} akin__cursor;

/* Enters the client, and makes a cursor whose call is ready to be sent. */
akin_status akin__cursor_new(akin_client *client, const akin__part_kind *kind, akin__cursor **out,
                             akin_error *err);
/* `sent` is the outcome of sending its call. Waits for the first part; a failure frees the cursor.
 */
akin_status akin__cursor_start(akin__cursor *cursor, akin_status sent, akin_error *err);
/* The caller's to free; NULL after the last. */
akin_status akin__cursor_take(akin__cursor *cursor, akin__link **out, akin_error *err);
/* Cancels a call that has not ended. Accepts NULL. */
void akin__cursor_free(akin__cursor *cursor);
