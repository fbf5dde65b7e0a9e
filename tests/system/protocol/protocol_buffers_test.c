/* Shared buffers on the wire: which descriptors the daemon takes, and which bytes it touches. */
#include "protocol/common.h"
#include "tests/support/raw.h"
#include "tests/support/sequence.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SIZE = 8192, ROWS = 20, DIM = 2, ROW_BYTES = DIM * sizeof(float), UNTOUCHED = 0xA5 };

static int make_memfd(off_t size, int seals) {
    int fd = memfd_create("test", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    ck_assert(fd >= 0 && ftruncate(fd, size) == 0 && fcntl(fd, F_ADD_SEALS, seals) == 0);
    return fd;
}

static const msgpack_object *attach_and_close(test_raw *raw, int fd) {
    const msgpack_object *reply = test_raw_attach(raw, fd);
    close(fd);
    return reply;
}

typedef struct {
    test_raw raw;
    uint64_t number;
    uint8_t *bytes;
} attached;

/* Starts with the test rows stored, and a connection that has a buffer of SIZE bytes. */
static attached set_up(void) {
    akin_client *client = test_connect();
    test_add_sequence(client, ROWS, DIM);
    akin_close(client);
    int fd = make_memfd(SIZE, F_SEAL_SHRINK);
    attached self = {.raw = test_raw_connect(test_socket()),
                     .bytes = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)};
    ck_assert(self.bytes != MAP_FAILED);
    const msgpack_object *reply = attach_and_close(&self.raw, fd);
    ck_assert(test_reply_uint(reply, "size") == SIZE && akin_find(reply, "pinned"));
    self.number = test_reply_uint(reply, "buffer");
    return self;
}

static akin_writer *request_at(test_raw *raw, const char *op, uint64_t buffer, uint64_t offset) {
    akin_writer *request = test_raw_request(raw, op);
    akin_put_text(request, "name", "sequence");
    akin_open_tensor(request, strcmp(op, "add") == 0 ? "vectors" : "queries", AKIN_F32,
                     (size_t[]){DIM}, 1);
    akin_put_uint(request, "buffer", buffer);
    akin_put_uint(request, "offset", offset);
    akin_close_container(request);
    return request;
}

static int64_t best_id(const msgpack_object *reply, const uint8_t *buffer) {
    akin_tensor ids;
    akin_error err;
    int64_t id;
    ASSERT_ACCEPTED(reply);
    ASSERT_OK(akin_get_tensor(reply, "ids", &ids, &err));
    memcpy(&id, ids.data ? ids.data : buffer + ids.offset, sizeof id);
    return id;
}

TEST(a_tensor_may_lie_anywhere_in_a_buffer, .on = ON_EVERY_BACKEND) {
    static const size_t offsets[] = {0, 1, 4093, SIZE - ROW_BYTES};
    attached self = set_up();
    for (size_t i = 0; i < AKIN_COUNT(offsets); i++) {
        memcpy(self.bytes + offsets[i], (float[DIM]){(float)(ROWS + i), (float)(ROWS + i)},
               ROW_BYTES);
        request_at(&self.raw, "add", self.number, offsets[i]);
        ASSERT_ACCEPTED(test_raw_ask(&self.raw));
        request_at(&self.raw, "search", self.number, offsets[i]);
        ck_assert_int_eq(best_id(test_raw_ask(&self.raw), self.bytes), (int64_t)(ROWS + i));
    }
    test_raw_close(&self.raw);
}

TEST(a_tensor_may_not_pass_the_end_or_use_anothers_buffer, .on = ON_CPU, .loops = 2) {
    static const uint64_t offsets[] = {SIZE - ROW_BYTES + 1, SIZE, UINT64_MAX - 3,
                                       (uint64_t)1 << 32};
    const char *op = _i ? "add" : "search";
    attached self = set_up();
    test_raw other = test_raw_connect(test_socket());
    for (size_t i = 0; i < AKIN_COUNT(offsets); i++) {
        request_at(&self.raw, op, self.number, offsets[i]);
        ASSERT_REFUSED(test_raw_ask(&self.raw), "invalid", "buffer");
    }
    request_at(&other, op, self.number, 0);
    ASSERT_REFUSED(test_raw_ask(&other), "not_found", "buffer");
    test_raw_close(&other);
    test_raw_close(&self.raw);
}

TEST(a_request_in_flight_keeps_a_detached_buffer, .on = ON_EVERY_BACKEND) {
    attached self = set_up();
    test_sequence_in(self.bytes, 7, 1, DIM);
    request_at(&self.raw, "search", self.number, 0);
    uint64_t search = test_raw_send(&self.raw);
    akin_put_uint(test_raw_request(&self.raw, "detach"), "buffer", self.number);
    test_raw_send(&self.raw);
    for (int i = 0; i < 2; i++) {
        const msgpack_object *reply = test_raw_read(&self.raw);
        ASSERT_ACCEPTED(reply);
        ck_assert(test_reply_uint(reply, "id") != search || best_id(reply, self.bytes) == 7);
    }
    request_at(&self.raw, "search", self.number, 0);
    ASSERT_REFUSED(test_raw_ask(&self.raw), "not_found", "buffer");
    akin_put_uint(test_raw_request(&self.raw, "detach"), "buffer", self.number);
    ASSERT_REFUSED(test_raw_ask(&self.raw), "not_found", "buffer");
    test_raw_close(&self.raw);
}

/* Searches for what lies at the start of the buffer. */
static const msgpack_object *search_into(attached *self, uint64_t offset, uint64_t size) {
    akin_writer *request = request_at(&self->raw, "search", self->number, 0);
    akin_put_uint(request, "k", 3);
    akin_open_map(request, "reply_buffer");
    akin_put_uint(request, "buffer", self->number);
    akin_put_uint(request, "offset", offset);
    akin_put_uint(request, "size", size);
    akin_close_container(request);
    return test_raw_ask(&self->raw);
}

/* Checks a tensor's place, marks its bytes as untouched again, and returns whether it has one. */
static bool reclaim(const msgpack_object *reply, const char *key, size_t start, size_t size,
                    uint8_t *bytes) {
    akin_tensor tensor;
    akin_error err;
    ASSERT_OK(akin_get_tensor(reply, key, &tensor, &err));
    if (tensor.data)
        return false;
    ck_assert(tensor.offset >= start && tensor.offset + tensor.bytes <= start + size);
    ck_assert_uint_eq((tensor.offset - start) % 8, 0);
    ck_assert_msg(bytes[tensor.offset] != UNTOUCHED, "\"%s\" lies over another tensor", key);
    memset(bytes + tensor.offset, UNTOUCHED, tensor.bytes);
    return true;
}

TEST(replies_stay_in_their_range_and_what_does_not_fit_comes_inline, .on = ON_EVERY_BACKEND) {
    enum { START = 1001, ALL_THREE = 8 + 24 + 16 };
    attached self = set_up();
    uint8_t expected[SIZE];
    memset(self.bytes, UNTOUCHED, SIZE);
    test_sequence_in(self.bytes, 7, 1, DIM);
    memcpy(expected, self.bytes, SIZE);
    for (size_t size = 1; size <= ALL_THREE; size++) {
        const msgpack_object *reply = search_into(&self, START, size);
        ck_assert_int_eq(best_id(reply, self.bytes), 7);
        int placed = reclaim(reply, "counts", START, size, self.bytes);
        placed += reclaim(reply, "ids", START, size, self.bytes);
        placed += reclaim(reply, "scores", START, size, self.bytes);
        ck_assert(size < ALL_THREE || placed == 3);
        ck_assert(memcmp(self.bytes, expected, SIZE) == 0);
    }
    ASSERT_REFUSED(search_into(&self, SIZE - 8, 9), "invalid", "buffer");
    ASSERT_REFUSED(search_into(&self, 16, UINT64_MAX - 7), "invalid", "buffer");
    test_raw_close(&self.raw);
}

TEST(only_a_memfd_that_cannot_shrink_is_attached, .on = ON_CPU) {
    test_raw raw = test_raw_connect(test_socket());
    int file = open(test_path("file"), O_RDWR | O_CREAT | O_CLOEXEC, 0600), ends[2];
    ck_assert(ftruncate(file, SIZE) == 0 && pipe(ends) == 0);
    ASSERT_REFUSED(attach_and_close(&raw, make_memfd(SIZE, 0)), "invalid", "F_SEAL_SHRINK");
    ASSERT_REFUSED(attach_and_close(&raw, make_memfd(SIZE, F_SEAL_GROW)), "invalid",
                   "F_SEAL_SHRINK");
    ASSERT_REFUSED(attach_and_close(&raw, make_memfd(0, F_SEAL_SHRINK)), "invalid", "");
    ASSERT_REFUSED(attach_and_close(&raw, file), "invalid", "memfd");
    ASSERT_REFUSED(attach_and_close(&raw, ends[1]), "invalid", "memfd");
    /* The daemon must have closed the descriptor that it refused. */
    ck_assert_int_eq(read(ends[0], &(char){0}, 1), 0);
    ASSERT_ACCEPTED(attach_and_close(&raw, make_memfd(1, F_SEAL_SHRINK)));
    test_raw_close(&raw);
}

TEST(buffers_are_limited_in_number_and_size, .on = ON_CPU) {
    test_raw raw = test_raw_connect(test_socket());
    test_raw_request(&raw, "hello");
    const msgpack_object *limits = test_reply_map(test_raw_ask(&raw), "limits");
    uint64_t count = test_reply_uint(limits, "buffers");
    off_t too_large = (off_t)test_reply_uint(limits, "buffer_bytes") + 1;
    ASSERT_REFUSED(attach_and_close(&raw, make_memfd(too_large, F_SEAL_SHRINK)), "limit", "buffer");
    for (uint64_t i = 0; i < count; i++)
        ASSERT_ACCEPTED(attach_and_close(&raw, make_memfd(SIZE, F_SEAL_SHRINK)));
    ASSERT_REFUSED(attach_and_close(&raw, make_memfd(SIZE, F_SEAL_SHRINK)), "limit", "buffer");
    test_raw_close(&raw);
}

static const struct {
    const char *op;
    uint16_t announced;
    size_t sent;
} mismatches[] = {
    {"attach", 0, 0},   {"attach", 1, 0}, {"attach", 0, 1}, {"attach", 2, 2},
    {"attach", 1, 200}, {"list", 1, 1},   {"list", 1, 0},
};

/* Every descriptor is a pipe's write end, so the pipe ends once the daemon has closed them all. */
TEST(missing_or_surplus_descriptors_are_refused_and_never_kept, .on = ON_CPU) {
    for (size_t i = 0; i < AKIN_COUNT(mismatches); i++) {
        test_raw raw = test_raw_connect(test_socket());
        int ends[2], descriptors[200];
        ck_assert_int_eq(pipe(ends), 0);
        for (size_t j = 0; j < mismatches[i].sent; j++)
            descriptors[j] = ends[1];
        test_raw_request(&raw, mismatches[i].op);
        const akin_writer *frame = test_raw_frame(&raw, mismatches[i].announced);
        test_raw_send_bytes(&raw, frame->bytes, frame->size, descriptors, mismatches[i].sent);
        ASSERT_CONTAINS(test_reply_message(test_raw_read(&raw)), "descriptor");
        test_raw_close(&raw);
        close(ends[1]);
        ck_assert_int_eq(read(ends[0], &(char){0}, 1), 0);
        close(ends[0]);
    }
}

TEST(an_attach_that_lost_its_descriptor_leaves_the_connection_and_its_writes, .on = ON_CPU) {
    test_raw raw = test_raw_connect(test_socket());
    akin_writer *request = test_raw_request(&raw, "begin");
    akin_put_text(request, "name", "made");
    akin_open_map(request, "create");
    akin_put_uint(request, "dim", 2);
    akin_close_container(request);
    uint64_t write = test_reply_uint(test_raw_ask(&raw), "write");

    test_raw_request(&raw, "attach");
    const akin_writer *frame = test_raw_frame(&raw, 1);
    test_raw_send_bytes(&raw, frame->bytes, frame->size, NULL, 0);
    const msgpack_object *reply = test_raw_read(&raw);
    ck_assert_uint_eq(test_reply_uint(reply, "id"), raw.id);
    ASSERT_REFUSED(reply, "unsupported", "forwarded");

    akin_put_uint(test_raw_request(&raw, "commit"), "write", write);
    ASSERT_ACCEPTED(test_raw_ask(&raw));
    test_raw_close(&raw);
}

/* One recvmsg may return the bytes of a plain frame together with a later frame's descriptor. */
TEST(pipelined_descriptors_stay_with_their_frames, .on = ON_CPU) {
    enum { BUFFERS = 20 };
    test_raw raw = test_raw_connect(test_socket());
    for (int i = 0; i < BUFFERS; i++) {
        test_raw_request(&raw, "list");
        test_raw_send(&raw);
        test_raw_request(&raw, "attach");
        const akin_writer *frame = test_raw_frame(&raw, 1);
        int fd = make_memfd((off_t)raw.id, F_SEAL_SHRINK);
        test_raw_send_bytes(&raw, frame->bytes, frame->size, &fd, 1);
        close(fd);
    }
    for (int i = 0; i < 2 * BUFFERS; i++) {
        const msgpack_object *reply = test_raw_read(&raw);
        uint64_t id = test_reply_uint(reply, "id");
        ASSERT_ACCEPTED(reply);
        ck_assert(id % 2 == 1 || test_reply_uint(reply, "size") == id);
    }
    test_raw_close(&raw);
}
