/* An array of the caller's that an answer's parts fill, one after another. */
#pragma once

#include "client/lib/staging.h"

typedef struct {
    float *values;
    size_t width, count, filled; /* All three count values. */
    const akin_buffer *buffer;   /* Where the daemon is to put them, if anywhere. */
    size_t offset, size;
} akin__results;

akin_status akin__results_init(akin__results *results, float *values, size_t rows, size_t width,
                               akin_error *err);
/* Picks the array itself as the reply buffer if it is shared and apart from the inputs, or else for
 * a large one a buffer of the pool. It comes before akin__request. */
void akin__results_place(akin__results *results, akin_client *client, akin__call *call,
                         const akin__staged *inputs, size_t input_count);
/* Adds "reply_buffer", sends the request, and waits for all the values. */
akin_status akin__results_ask(akin__results *results, akin_client *client, akin__call *call,
                              akin_error *err);
/* Copies a part's values in. The call's `read` calls this. */
akin_status akin__results_add(akin__results *results, const msgpack_object *part, const char *key,
                              akin_error *err);

/* Returns the user's buffer that holds this array apart from the inputs, so that the daemon may
 * write straight to it; or NULL. */
const akin_buffer *akin__shared_output(akin_client *client, const void *array, size_t bytes,
                                       const akin__staged *inputs, size_t input_count,
                                       size_t *offset);
/* Borrows a buffer for `bytes` of reply, if that saves time and one is available. */
void akin__borrow_reply_buffer(akin_client *client, akin__call *call, size_t bytes);
void akin__put_reply_buffer(akin_writer *request, const akin_buffer *buffer, size_t offset,
                            size_t size);
