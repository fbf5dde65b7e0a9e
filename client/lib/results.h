/* An array of the caller's that an answer's parts fill, one after another. */
#pragma once

#include "client/lib/staging.h"
#include "protocol/tensor.h"

typedef struct {
    uint8_t *values;
    size_t bytes, filled;
    const akin_buffer *buffer; /* Where the daemon is to put them, if anywhere. */
    size_t offset, size;
} akin__results;

akin_status akin__results_init(akin__results *results, float *values, size_t rows, size_t width,
                               akin_error *err);
/* Picks the array itself as the reply buffer, if it is shared and apart from the inputs. Like the
 * next function, it comes before akin__request. */
bool akin__results_place_directly(akin__results *results, akin_client *client,
                                  const akin__staged *inputs, size_t input_count);
/* Does that if it can, and else borrows a buffer of the pool for a large array. */
void akin__results_place(akin__results *results, akin_client *client, akin__call *call,
                         const akin__staged *inputs, size_t input_count);
/* Adds "reply_buffer", sends the request, and waits for all the values. */
akin_status akin__results_ask(akin__results *results, akin_client *client, akin__call *call,
                              akin_error *err);
/* Copies in values that have been located. */
akin_status akin__results_append(akin__results *results, const akin_tensor *tensor,
                                 akin_error *err);
/* Copies in a part's float32 values. The call's `read` calls this. */
akin_status akin__results_add(akin__results *results, const msgpack_object *part, const char *key,
                              akin_error *err);

void akin__borrow_reply_buffer(akin_client *client, akin__call *call, size_t bytes);
void akin__put_reply_buffer(akin_writer *request, const akin_buffer *buffer, size_t offset,
                            size_t size);
