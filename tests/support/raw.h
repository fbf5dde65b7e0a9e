/* A client without libakin, for requests that the library would never send. Any error in these
 * helpers fails the test.
 *
 *   test_raw raw = test_raw_connect(test_socket());
 *   akin_put_text(test_raw_request(&raw, "info"), "name", "missing");
 *   ASSERT_REFUSED(test_raw_ask(&raw), "not_found", "missing");
 *   test_raw_close(&raw);
 */
#pragma once

#include "protocol/tensor.h"
#include "tests/support/test.h"

typedef struct {
    int fd;
    uint64_t id; /* The last request's id. Ids count from 1. */
    akin_writer request;
    void *body;
    msgpack_unpacked reply;
} test_raw;

test_raw test_raw_connect(const char *path);
void test_raw_close(test_raw *raw);

void test_raw_send_bytes(test_raw *raw, const void *bytes, size_t size, const int *descriptors,
                         size_t descriptor_count);
/* Sends any body behind a valid header. */
void test_raw_send_body(test_raw *raw, const void *body, size_t size);

/* Starts a request with the next id. The caller adds keys and then calls one of the next three. */
akin_writer *test_raw_request(test_raw *raw, const char *op);
/* Finishes the request without sending it. Its header announces `descriptors`. */
const akin_writer *test_raw_frame(test_raw *raw, uint16_t descriptors);
/* Sends the request, and returns its id. */
uint64_t test_raw_send(test_raw *raw);
/* Sends the request and reads one frame, which must have its id. */
const msgpack_object *test_raw_ask(test_raw *raw);

/* These return the next frame, which is valid until the next read. The first returns NULL once the
 * peer has closed. */
const msgpack_object *test_raw_read_or_end(test_raw *raw);
const msgpack_object *test_raw_read(test_raw *raw);

/* Offers a descriptor with `attach`, and returns the reply. */
const msgpack_object *test_raw_attach(test_raw *raw, int descriptor);
/* Writes an inline f32 tensor. */
void test_put_floats(akin_writer *request, const char *key, const float *values, size_t rows,
                     size_t dim);

/* These read keys that must be present. A text is valid for the next 15 calls. */
uint64_t test_reply_uint(const msgpack_object *map, const char *key);
const char *test_reply_text(const msgpack_object *map, const char *key);
const msgpack_object *test_reply_map(const msgpack_object *map, const char *key);
/* These return an error's code and message, or "" if the reply is not an error. */
const char *test_reply_code(const msgpack_object *reply);
const char *test_reply_message(const msgpack_object *reply);

#define ASSERT_ACCEPTED(reply)                              \
    do {                                                    \
        const char *refusal_ = test_reply_message(reply);   \
        ck_assert_msg(!*refusal_, "refused: %s", refusal_); \
    } while (0)
#define ASSERT_REFUSED(reply, code, words)                  \
    do {                                                    \
        const msgpack_object *reply_ = (reply);             \
        ck_assert_str_eq(test_reply_code(reply_), code);    \
        ASSERT_CONTAINS(test_reply_message(reply_), words); \
    } while (0)
