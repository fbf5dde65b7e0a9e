/* Every built-in kernel against PyTorch, by the cases that tests/kernels/make_cases.py stores. */
#include "protocol/common.h"
#include "tests/support/daemon.h"
#include "tests/support/random.h"
#include "tests/support/raw.h"
#include "tests/system/tensor/kernel_results.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

enum { MOST_CASE_BYTES = 64 << 20, MOST_KERNELS = 256, MOST_RESTARTS = 12, SHOWN_LOG_BYTES = 600 };

#define CASES "tests/kernels/cases.msgpack.gz"
#define LIBRARIES "cublas,cudnn,cufft,cblas,kissfft"

typedef struct {
    void *bytes;
    msgpack_unpacked parsed;
    msgpack_object_array cases;
} case_file;

typedef struct {
    size_t count;
    struct {
        char name[64];
        bool is_builtin, is_available;
    } of[MOST_KERNELS];
} kernel_list;

/* The test has a daemon of its own, so that the other cases can go on after one has crashed it. */
typedef struct {
    const char *setting;
    test_daemon daemon;
    test_raw raw;
    kernel_list kernels;
} subject;

static msgpack_object_array list_at(const msgpack_object *map, const char *key) {
    const msgpack_object *list = akin_find(map, key);
    ck_assert_msg(list && list->type == MSGPACK_OBJECT_ARRAY, "\"%s\" is no list. %s", key,
                  test_reply_message(map));
    return list->via.array;
}

static msgpack_object_bin bytes_at(const msgpack_object *map, const char *key) {
    const msgpack_object *bytes = akin_find(map, key);
    ck_assert_msg(bytes && bytes->type == MSGPACK_OBJECT_BIN, "\"%s\" is no bin", key);
    return bytes->via.bin;
}

static case_file read_cases(void) {
    const char *beside_build = test_build_path("../" CASES);
    gzFile packed =
        gzopen(access(beside_build, R_OK) == 0 ? beside_build : test_source_path(CASES), "rb");
    case_file file = {.bytes = malloc(MOST_CASE_BYTES)};
    akin_error err;
    ck_assert(packed && file.bytes);
    int size = gzread(packed, file.bytes, MOST_CASE_BYTES);
    ck_assert(gzclose(packed) == Z_OK && size > 0 && size < MOST_CASE_BYTES);
    ASSERT_OK(akin_reply_parse(file.bytes, (size_t)size, &file.parsed, &err));
    file.cases = list_at(&file.parsed.data, "cases");
    ck_assert_uint_gt(file.cases.size, 0);
    return file;
}

static void free_cases(case_file *file) {
    msgpack_unpacked_destroy(&file->parsed);
    free(file->bytes);
}

static void list_kernels(test_raw *raw, kernel_list *out) {
    akin_error err;
    test_raw_request(raw, "kernels");
    msgpack_object_array listed = list_at(test_raw_ask(raw), "kernels");
    ck_assert(listed.size > 0 && listed.size <= MOST_KERNELS);
    *out = (kernel_list){.count = listed.size};
    for (size_t i = 0; i < listed.size; i++) {
        const msgpack_object *kernel = &listed.ptr[i];
        ASSERT_OK(akin_get_text(kernel, "name", out->of[i].name, sizeof out->of[i].name, &err));
        ASSERT_OK(akin_get_bool(kernel, "available", &out->of[i].is_available, &err));
        out->of[i].is_builtin = strcmp(test_reply_text(kernel, "origin"), "builtin") == 0;
    }
}

static bool uses(msgpack_object_array kernels, const char *name) {
    for (size_t i = 0; i < kernels.size; i++) {
        msgpack_object_str used = kernels.ptr[i].via.str;
        if (used.size == strlen(name) && memcmp(used.ptr, name, used.size) == 0)
            return true;
    }
    return false;
}

static bool is_available(const msgpack_object *stored, const kernel_list *kernels) {
    msgpack_object_array used = list_at(stored, "kernels");
    for (size_t i = 0; i < kernels->count; i++)
        if (!kernels->of[i].is_available && uses(used, kernels->of[i].name))
            return false;
    return true;
}

/* Generates an input exactly as tests/kernels/inputs.py does. */
static void draw_input(const msgpack_object *input, uint8_t *bytes, size_t size) {
    test_random random = {test_reply_uint(input, "seed")};
    uint64_t keep = test_reply_uint(input, "keep"), set = test_reply_uint(input, "set");
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t word = (random_bits(&random) & keep) | set;
        if (size - at >= sizeof word)
            memcpy(bytes + at, &word, sizeof word);
        else
            memcpy(bytes + at, &word, size - at);
    }
    msgpack_object_array patches = list_at(input, "patches");
    for (size_t i = 0; i < patches.size; i++) {
        /* Nothing is asserted for each patch: there are thousands, and a passing assertion costs a
         * system call. */
        msgpack_object_bin patch = akin_find(&patches.ptr[i], "data")->via.bin;
        memcpy(bytes + akin_find(&patches.ptr[i], "offset")->via.u64, patch.ptr, patch.size);
    }
}

static void put_input(akin_writer *request, const msgpack_object *input) {
    akin_type type;
    akin_shape shape;
    akin_error err;
    ASSERT_OK(akin_read_form(input, "input", &type, &shape, &err));
    size_t size = akin_shape_values(&shape) * akin_type_size(type);
    akin_open_tensor(request, NULL, type, shape.of, shape.rank);
    uint8_t *bytes = akin_put_bin(request, "data", size);
    ck_assert(bytes);
    if (akin_find(input, "seed"))
        draw_input(input, bytes, size);
    else
        memcpy(bytes, bytes_at(input, "data").ptr, size);
    akin_close_container(request);
}

static void send_case(test_raw *raw, const msgpack_object *stored) {
    akin_writer *request = test_raw_request(raw, "run");
    msgpack_object_bin chain = bytes_at(stored, "chain");
    msgpack_object_array inputs = list_at(stored, "inputs");
    akin_put_packed(request, "chain", chain.ptr, chain.size);
    akin_open_array(request, "inputs");
    for (size_t i = 0; i < inputs.size; i++)
        put_input(request, &inputs.ptr[i]);
    akin_close_container(request);
    test_raw_send(raw);
}

static akin_status read_part(test_raw *raw, const msgpack_object **out, akin_error *err) {
    const msgpack_object *part = test_raw_read_or_end(raw);
    if (!part)
        return akin_fail(err, AKIN_UNAVAILABLE, "the daemon hung up");
    const char *code = akin_find(part, "error") ? test_reply_code(part) : "";
    if (strcmp(code, "device") == 0 || strcmp(code, "unavailable") == 0)
        return akin_fail(err, AKIN_UNAVAILABLE, "%s: %s", code, test_reply_message(part));
    *out = part;
    return AKIN_OK;
}

static bool has_more(const msgpack_object *part) {
    const msgpack_object *more = akin_find(part, "more");
    return more && more->via.boolean;
}

/* The caller frees out->bytes, whatever the outcome. */
static akin_status read_result(test_raw *raw, const msgpack_object *stored, kernel_result *out,
                               akin_error *err) {
    size_t filled = 0, size = 0;
    for (bool more = true; more;) {
        const msgpack_object *part = NULL;
        AKIN_TRY(read_part(raw, &part, err));
        if (akin_find(part, "error"))
            return akin_fail(err, AKIN_INVALID, "%s: %s", test_reply_code(part),
                             test_reply_message(part));
        if (!out->bytes) {
            AKIN_TRY(akin_read_form(part, "result", &out->type, &out->shape, err));
            size = akin_shape_values(&out->shape) * akin_type_size(out->type);
            out->bytes = malloc(size + 1);
        }
        msgpack_object_bin values = bytes_at(test_reply_map(part, "values"), "data");
        size_t offset = test_reply_uint(part, "first") * akin_type_size(out->type);
        ck_assert_msg(out->bytes && offset == filled && values.size <= size - filled,
                      "a part is out of place in %s", test_reply_text(stored, "name"));
        if (values.size)
            memcpy(out->bytes + filled, values.ptr, values.size);
        filled += values.size;
        more = has_more(part);
    }
    if (filled < size)
        return akin_fail(err, AKIN_INVALID, "only %zu of %zu bytes came", filled, size);
    return AKIN_OK;
}

static akin_status expect_refusal(test_raw *raw, const char *code, akin_error *err) {
    const msgpack_object *part = NULL;
    do
        AKIN_TRY(read_part(raw, &part, err));
    while (has_more(part));
    if (strcmp(test_reply_code(part), code) == 0)
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID, "should be %s, but is %s %s", code,
                     akin_find(part, "error") ? test_reply_code(part) : "accepted",
                     test_reply_message(part));
}

static akin_status run_case(test_raw *raw, const msgpack_object *stored, const kernel_list *kernels,
                            akin_error *err) {
    const msgpack_object *expected = akin_find(stored, "result");
    bool can_run = is_available(stored, kernels);
    if (!expected && !can_run)
        return AKIN_OK; /* Either refusal would be right. */
    send_case(raw, stored);
    if (!expected || !can_run)
        return expect_refusal(raw, can_run ? "invalid" : "unsupported", err);
    kernel_result result = {0};
    akin_status status = read_result(raw, stored, &result, err);
    if (status == AKIN_OK)
        status = kernel_result_check(&result, expected, err);
    free(result.bytes);
    return status;
}

static void start_subject(subject *own) {
    test_daemon_start_on_backend(&own->daemon, own->setting);
    own->raw = test_raw_connect(own->daemon.socket);
    list_kernels(&own->raw, &own->kernels);
}

static void restart_subject(subject *own) {
    test_raw_close(&own->raw);
    int status = test_daemon_signal(&own->daemon, SIGTERM);
    const char *log = test_daemon_log(&own->daemon);
    size_t length = strlen(log);
    printf("  The daemon ended with status %d, and its log with:\n%s\n", status,
           log + (length > SHOWN_LOG_BYTES ? length - SHOWN_LOG_BYTES : 0));
    fflush(stdout);
    test_daemon_stop(&own->daemon);
    start_subject(own);
}

/* Names every case that fails, and then stops the daemon. */
static void run_cases(subject *own) {
    case_file file = read_cases();
    size_t failed = 0, restarts = 0;
    for (size_t i = 0; i < file.cases.size; i++) {
        akin_error err;
        akin_status status = run_case(&own->raw, &file.cases.ptr[i], &own->kernels, &err);
        if (status == AKIN_OK)
            continue;
        printf("  %s: %s\n", test_reply_text(&file.cases.ptr[i], "name"), err.message);
        fflush(stdout); /* A failed assertion would lose buffered output. */
        failed++;
        if (status != AKIN_UNAVAILABLE)
            continue;
        restarts++;
        ck_assert_msg(restarts <= MOST_RESTARTS, "the daemon was lost %zu times by case %zu of %u",
                      restarts, i + 1, file.cases.size);
        restart_subject(own);
    }
    ck_assert_msg(failed == 0, "%zu of %u cases failed, as listed above", failed, file.cases.size);
    free_cases(&file);
    test_raw_close(&own->raw);
    ck_assert_msg(test_daemon_signal(&own->daemon, SIGTERM) == 0, "the daemon ended badly: %.1500s",
                  test_daemon_log(&own->daemon));
    test_daemon_stop(&own->daemon);
}

TEST(kernels_agree_with_pytorch, .on = ON_EVERY_BACKEND, .timeout = 300) {
    subject own = {0};
    start_subject(&own);
    for (size_t i = 0; i < own.kernels.count; i++)
        if (own.kernels.of[i].is_builtin && !own.kernels.of[i].is_available)
            printf("  %s is unavailable, so only its refusal is checked\n", own.kernels.of[i].name);
    fflush(stdout);
    run_cases(&own);
}

static void assert_no_libraries(test_raw *raw) {
    test_raw_request(raw, "kernels");
    msgpack_object_array libraries = list_at(test_raw_ask(raw), "libraries");
    for (size_t i = 0; i < libraries.size; i++) {
        const char *name = test_reply_text(&libraries.ptr[i], "name");
        bool is_loaded = true;
        akin_error err;
        ASSERT_OK(akin_get_bool(&libraries.ptr[i], "available", &is_loaded, &err));
        ck_assert_msg(!is_loaded || !strcasestr(LIBRARIES, name), "%s is still in use", name);
    }
}

TEST(without_libraries_a_kernel_agrees_or_is_refused, .on = ON_EVERY_BACKEND, .timeout = 300) {
    subject own = {.setting = "kernels.without=" LIBRARIES};
    start_subject(&own);
    assert_no_libraries(&own.raw);
    run_cases(&own);
}

static bool has_case(const case_file *file, const char *kernel) {
    for (size_t i = 0; i < file->cases.size; i++) {
        const msgpack_object *stored = &file->cases.ptr[i];
        if (akin_find(stored, "result") && uses(akin_find(stored, "kernels")->via.array, kernel))
            return true;
    }
    return false;
}

TEST(every_builtin_kernel_has_cases, .on = ON_EVERY_BACKEND) {
    case_file file = read_cases();
    test_raw raw = test_raw_connect(test_socket());
    kernel_list kernels;
    list_kernels(&raw, &kernels);
    size_t builtin = 0;
    for (size_t i = 0; i < kernels.count; i++) {
        builtin += kernels.of[i].is_builtin;
        ck_assert_msg(!kernels.of[i].is_builtin || has_case(&file, kernels.of[i].name),
                      "tests/kernels/case_list.py has no case of %s", kernels.of[i].name);
    }
    ck_assert_uint_gt(builtin, 0);
    test_raw_close(&raw);
    free_cases(&file);
}
