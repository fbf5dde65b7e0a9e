#include "tests/fuzz/service.h"

#include "client/json/scan.h"
#include "daemon/config.h"
#include "daemon/request/halt.h"
#include "daemon/request/intake.h"
#include "daemon/store/catalog.h"
#include "daemon/tensor/library.h"
#include "daemon/util/free_list.h"
#include "tests/fuzz/fuzz.h"

#include <sanitizer/allocator_interface.h>
#include <semaphore.h>
#include <time.h>
#include <unistd.h>

/* Instrumented code is some tens of times slower, so this stands for about 10 ms. */
#define LONGEST_TURN_SECONDS 0.4
#define UNCOUNTED_BYTES (2 * AKIN_MIB)

static akin_service service;
static akin_library library;
static size_t uncounted_at_first;
static akin_session session;
static void (*listener)(const msgpack_object *reply);
static size_t unanswered;
static sem_t woken;
static char folder[] = "/tmp/akin-fuzz-XXXXXX";

static void wake(void *context) {
    sem_post(context);
}

static double processor_seconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void expect_memory_to_be_counted(void) {
    const akin_resources *resources = &service.resources;
    /* A worker frees a large request only after it has ceased to count. */
    if (akin_workers_outstanding(resources->workers))
        return;
    size_t counted = akin_account_used(&service.request_memory) + resources->budget.used +
                     resources->budget.columns.bytes + resources->budget.masks.bytes;
    EXPECT(__sanitizer_get_current_allocated_bytes() <=
           uncounted_at_first + counted + counted / 10 + UNCOUNTED_BYTES);
}

static void serve(void) {
    if (session.parked && !session.closed) {
        akin_session_resume(&session);
    } else if (sem_wait(&woken) == 0) {
        double start = processor_seconds();
        akin_resources_serve(&service.resources);
        EXPECT(processor_seconds() - start < LONGEST_TURN_SECONDS);
        expect_memory_to_be_counted();
    }
}

static void hear(akin_session *from, uint8_t *frame, size_t size) {
    (void)from;
    msgpack_unpacked reply;
    EXPECT(frame && akin_reply_parse(frame + AKIN_HEADER_BYTES, size - AKIN_HEADER_BYTES, &reply,
                                     NULL) == AKIN_OK);
    if (!akin_find(&reply.data, "more"))
        EXPECT(unanswered-- > 0);
    if (listener)
        listener(&reply.data);
    msgpack_unpacked_destroy(&reply);
    free(frame);
}

static bool is_congested(const akin_session *of) {
    (void)of;
    return false;
}

static bool has_left(const akin_session *of) {
    return of->closed;
}

static void ignore(akin_session *of) {
    (void)of;
}

static void keep(akin_shared *shared) {
    (void)shared;
}

static void remove_folder(void) {
    rmdir(folder);
}

static void open_service(void) {
    static akin_config config;
    akin_error err;
    akin_config_defaults(&config);
    config.cpu.threads = 1;
    EXPECT(mkdtemp(folder) && atexit(remove_folder) == 0 && sem_init(&woken, 0, 0) == 0);
    EXPECT(akin_cpu_type.open(&config.cpu, 128 * AKIN_MIB, &service.backend, &err) == AKIN_OK);
    akin_resource_options options = {0, 64 * AKIN_MIB, folder, wake, &woken, 0};
    EXPECT(akin_resources_open(&service.resources, service.backend, &options, &err) == AKIN_OK);
    akin_kernel_settings *kernels = &config.server.reloadable.kernels;
    kernels->memory = 4 * AKIN_MIB; /* This limit keeps every input quick. */
    kernels->without = ~0u;
    service.library = &library;
    library = (akin_library){service.backend, service.resources.engine, folder,
                             .workers = service.resources.background};
    EXPECT(akin_library_open(&library, kernels, &err) == AKIN_OK);
    service.limits = config.server.reloadable.limits;
    service.limits.buffer_bytes = AKIN_MIB;
    service.request_memory.limit = 64 * AKIN_MIB;
    service.catalog = (akin_catalog){.resources = &service.resources, .limit = 4};
    service.socket = "fuzz.sock";
}

static akin_shared buffer;

void fuzz_connect(void (*heard)(const msgpack_object *reply)) {
    static const akin_transport transport = {hear, is_congested, has_left, ignore, ignore};
    static float values[1024];
    if (!service.backend)
        open_service();
    for (size_t i = 0; i < AKIN_COUNT(values); i++)
        values[i] = (float)(i * i % 23);
    listener = heard;
    uncounted_at_first = __sanitizer_get_current_allocated_bytes();
    buffer = (akin_shared){akin_on_host(values), sizeof values, true, 1, keep};
    akin_session_open(&session, &service, &transport);
    EXPECT(akin_handles_reserve(&session.buffers, 1, "buffers", NULL) == AKIN_OK);
    akin_handles_add(&session.buffers, &buffer);
}

void fuzz_send(const void *body, size_t size) {
    unanswered++;
    double start = processor_seconds();
    akin_session_is_urgent(&session, body, size);
    akin_intake_receive(&session, memcpy(akin_free_list_take(size), body, size), size, -1);
    EXPECT(processor_seconds() - start < LONGEST_TURN_SECONDS);
}

bool fuzz_send_json(const char *text) {
    akin_error err;
    akin_writer frame;
    akin_writer_begin(&frame);
    size_t start = frame.size + 1; /* Skips the empty key. */
    bool sound = akin_json_copy_map(text, &frame, "", &err) == AKIN_OK && !frame.failed;
    if (sound)
        fuzz_send(frame.bytes + start, frame.size - start);
    free(frame.bytes);
    return sound;
}

void fuzz_wait(void) {
    akin_enforce_deadlines(&service);
    while (service.requests)
        serve();
    EXPECT(unanswered == 0);
}

static void dropped(akin_dropping *dropping, const akin_error *error) {
    EXPECT(!error);
    free(dropping);
}

void fuzz_disconnect(void) {
    akin_session_close(&session);
    fuzz_wait();
    while (service.catalog.count) {
        akin_dropping *dropping = calloc(1, sizeof *dropping);
        dropping->done = dropped;
        akin_drop_collection(&service.catalog, service.catalog.collections[0], dropping);
    }
    while (akin_resources_are_in_use(&service.resources))
        serve();
    const akin_memory *memory = akin_engine_memory(service.resources.engine);
    EXPECT(memory->used == memory->scratch_bytes && buffer.references == 0);
    EXPECT(service.sessions == 0 && akin_account_used(&service.request_memory) == 0 &&
           session.jobs == 0);
    EXPECT(library.registry->references == 1);
    EXPECT(service.resources.budget.used == 0 && service.resources.budget.columns.bytes == 0 &&
           service.resources.budget.masks.bytes == 0);
}

static const char first_rows[] =
    "{\"id\": 1, \"op\": \"add\", \"name\": \"c\", \"create\": {\"ephemeral\": true},"
    " \"vectors\": {\"type\": \"f32\", \"shape\": [4, 3], \"buffer\": 1},"
    " \"attributes\": [{\"n\": 1}, {\"n\": [2, \"x\"]}, {\"a\": {\"b\": null}}, null]}";

static void expect_no_internal_error(const msgpack_object *reply) {
    const msgpack_object *error = akin_find(reply, "error");
    char code[32] = "";
    if (error)
        EXPECT(akin_get_text(error, "code", code, sizeof code, NULL) == AKIN_OK &&
               akin_status_from_name(code) != AKIN_INTERNAL);
}

void fuzz_run_script(const uint8_t *data, size_t size) {
    fuzz_connect(expect_no_internal_error);
    EXPECT(fuzz_send_json(first_rows));
    fuzz_wait();
    for (const uint8_t *line = data, *end; line < data + size; line = end + 1) {
        end = memchr(line, '\n', (size_t)(data + size - line));
        end = end ? end : data + size;
        char *text = strndup((const char *)line, (size_t)(end - line));
        if (line == end)
            fuzz_wait();
        else if (!fuzz_send_json(text))
            fuzz_send(line, (size_t)(end - line));
        free(text);
    }
    fuzz_disconnect();
}
