#include "tests/support/raw.h"

#include "protocol/address.h"
#include "protocol/common.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MOST_DESCRIPTORS = 253, LIVE_TEXTS = 16 };

test_raw test_raw_connect(const char *path) {
    struct sockaddr_un address;
    akin_error err;
    ASSERT_OK(akin_socket_address(path, &address, &err));
    test_raw raw = {.fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)};
    ck_assert_msg(connect(raw.fd, (struct sockaddr *)&address, sizeof address) == 0,
                  "cannot connect to %s: %s", path, strerror(errno));
    return raw;
}

void test_raw_close(test_raw *raw) {
    close(raw->fd);
    msgpack_unpacked_destroy(&raw->reply);
    free(raw->body);
    free(raw->request.bytes);
    *raw = (test_raw){.fd = -1};
}

void test_raw_send_bytes(test_raw *raw, const void *bytes, size_t size, const int *descriptors,
                         size_t descriptor_count) {
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(MOST_DESCRIPTORS * sizeof(int))] = {0};
    struct iovec span = {(void *)bytes, size};
    struct msghdr message = {.msg_iov = &span, .msg_iovlen = 1};
    if (descriptor_count) {
        ck_assert_uint_le(descriptor_count, MOST_DESCRIPTORS);
        message.msg_control = control;
        message.msg_controllen = CMSG_SPACE(descriptor_count * sizeof(int));
        struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
        rights->cmsg_len = CMSG_LEN(descriptor_count * sizeof(int));
        rights->cmsg_level = SOL_SOCKET;
        rights->cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(rights), descriptors, descriptor_count * sizeof(int));
    }
    if (sendmsg(raw->fd, &message, MSG_NOSIGNAL) != (ssize_t)size)
        ck_abort_msg("cannot send %zu bytes: %s", size, strerror(errno));
}

void test_raw_send_body(test_raw *raw, const void *body, size_t size) {
    uint8_t header[AKIN_HEADER_BYTES];
    akin_header_pack((akin_header){.length = (uint32_t)size}, header);
    test_raw_send_bytes(raw, header, sizeof header, NULL, 0);
    test_raw_send_bytes(raw, body, size, NULL, 0);
}

akin_writer *test_raw_request(test_raw *raw, const char *op) {
    free(raw->request.bytes);
    akin_writer_begin(&raw->request);
    akin_put_uint(&raw->request, "id", ++raw->id);
    akin_put_text(&raw->request, "op", op);
    return &raw->request;
}

const akin_writer *test_raw_frame(test_raw *raw, uint16_t descriptors) {
    akin_error err;
    ASSERT_OK(akin_writer_end(&raw->request, descriptors, &err));
    return &raw->request;
}

uint64_t test_raw_send(test_raw *raw) {
    const akin_writer *frame = test_raw_frame(raw, 0);
    test_raw_send_bytes(raw, frame->bytes, frame->size, NULL, 0);
    return raw->id;
}

static bool receive_exactly(const test_raw *raw, void *bytes, size_t size) {
    ssize_t got = recv(raw->fd, bytes, size, MSG_WAITALL);
    if (got == 0 || (got < 0 && errno == ECONNRESET))
        return false;
    ck_assert_msg(got == (ssize_t)size, "a frame ended after %zd of %zu bytes", got, size);
    return true;
}

const msgpack_object *test_raw_read_or_end(test_raw *raw) {
    uint8_t bytes[AKIN_HEADER_BYTES];
    akin_header header;
    akin_error err;
    if (!receive_exactly(raw, bytes, sizeof bytes))
        return NULL;
    ASSERT_OK(akin_header_unpack(bytes, &header, &err));
    msgpack_unpacked_destroy(&raw->reply);
    free(raw->body);
    raw->body = malloc(header.length);
    ck_assert(raw->body && receive_exactly(raw, raw->body, header.length));
    ASSERT_OK(akin_body_parse(raw->body, header.length, &raw->reply, NULL, &err));
    return &raw->reply.data;
}

const msgpack_object *test_raw_read(test_raw *raw) {
    const msgpack_object *reply = test_raw_read_or_end(raw);
    ck_assert_msg(reply, "the peer closed the connection");
    return reply;
}

static const msgpack_object *read_own_reply(test_raw *raw) {
    const msgpack_object *reply = test_raw_read(raw);
    ck_assert_uint_eq(test_reply_uint(reply, "id"), raw->id);
    return reply;
}

const msgpack_object *test_raw_ask(test_raw *raw) {
    test_raw_send(raw);
    return read_own_reply(raw);
}

const msgpack_object *test_raw_attach(test_raw *raw, int descriptor) {
    test_raw_request(raw, "attach");
    const akin_writer *frame = test_raw_frame(raw, 1);
    test_raw_send_bytes(raw, frame->bytes, frame->size, &descriptor, 1);
    return read_own_reply(raw);
}

void test_put_floats(akin_writer *request, const char *key, const float *values, size_t rows,
                     size_t dim) {
    size_t bytes = rows * dim * sizeof *values;
    akin_open_tensor(request, key, AKIN_F32, (size_t[]){rows, dim}, 2);
    void *to = akin_put_bin(request, "data", bytes);
    ck_assert(to);
    memcpy(to, values, bytes);
    akin_close_container(request);
}

static const msgpack_object *need(const msgpack_object *map, const char *key,
                                  msgpack_object_type type) {
    const msgpack_object *value = akin_find(map, key);
    ck_assert_msg(value && value->type == type, "\"%s\" is missing or of another type. %s", key,
                  test_reply_message(map));
    return value;
}

uint64_t test_reply_uint(const msgpack_object *map, const char *key) {
    return need(map, key, MSGPACK_OBJECT_POSITIVE_INTEGER)->via.u64;
}

const char *test_reply_text(const msgpack_object *map, const char *key) {
    static char texts[LIVE_TEXTS][1024];
    static size_t used;
    msgpack_object_str value = need(map, key, MSGPACK_OBJECT_STR)->via.str;
    char *text = texts[used++ % LIVE_TEXTS];
    snprintf(text, sizeof texts[0], "%.*s", (int)value.size, value.ptr);
    return text;
}

const msgpack_object *test_reply_map(const msgpack_object *map, const char *key) {
    return need(map, key, MSGPACK_OBJECT_MAP);
}

static const char *error_text(const msgpack_object *reply, const char *key) {
    const msgpack_object *error = akin_find(reply, "error");
    return error && error->type == MSGPACK_OBJECT_MAP ? test_reply_text(error, key) : "";
}

const char *test_reply_code(const msgpack_object *reply) {
    return error_text(reply, "code");
}

const char *test_reply_message(const msgpack_object *reply) {
    return error_text(reply, "message");
}
