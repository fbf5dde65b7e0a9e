/* The daemon in a thread of this process, on a driver that records events.
 *
 *   akin-device-bench                              copies, launches, allocations and overlap
 *   akin-device-bench --profiles                   the kernels of each request beyond search
 *   akin-device-bench --serve SOCKET KEY=VALUE...  the kernels of another program's requests */
#include "akin.h"
#include "client/cli/gaussian.h"
#include "daemon/backends/cuda/backend.h"
#include "daemon/config.h"
#include "tests/bench/cuda/profiles.h"
#include "tests/bench/cuda/trace.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { DIM = 768, ROWS = 1000000, QUERIES = 100000, ALLOCATIONS = 1000 };

static akin_config config;
static akin_backend *backend;
static akin_listener listener;
static akin_error err;

static void must(akin_status status) {
    if (status == AKIN_OK)
        return;
    fprintf(stderr, "akin-device-bench: %s\n", err.message);
    _exit(1);
}

/* In pieces of a job's size, each waited for, as the engine makes them. */
static double copy_rate(bool in, char *host, void *card, size_t bytes) {
    double began = akin_now();
    for (size_t at = 0; at < bytes; at += AKIN_UPLOAD_BYTES) {
        akin_plan plan = {.role = in ? AKIN_ROLE_UPLOAD : AKIN_ROLE_DOWNLOAD};
        akin_buffer_ref near = {AKIN_SPACE_PINNED, host, at}, far = akin_on_device(card);
        akin_plan_copy(&plan, in ? far : near, in ? near : far, AKIN_UPLOAD_BYTES);
        must(backend->ops->start(backend, &plan, &err));
        for (bool finished = false; !finished;)
            must(backend->ops->poll(backend, plan.role, &finished, &err));
    }
    return 1e-9 * (double)bytes / (akin_now() - began);
}

static void time_copies(void) {
    void *card;
    int file = memfd_create("buffer", 0);
    char *host = ftruncate(file, AKIN_GIB)
                     ? MAP_FAILED
                     : mmap(NULL, AKIN_GIB, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (host == MAP_FAILED || !backend->ops->pin(backend, host, AKIN_GIB))
        must(akin_fail(&err, AKIN_EXHAUSTED, "cannot pin a shared buffer"));
    must(backend->ops->allocate(backend, AKIN_ROLE_UPLOAD, AKIN_UPLOAD_BYTES, &card, &err));
    copy_rate(true, host, card, AKIN_GIB);
    double in = copy_rate(true, host, card, AKIN_GIB), out = copy_rate(false, host, card, AKIN_GIB);
    printf("a shared buffer to the card: %.1f GB/s; and back: %.1f GB/s\n", in, out);
    backend->ops->release(backend, card, AKIN_UPLOAD_BYTES);
    backend->ops->unpin(backend, host, AKIN_GIB);
    munmap(host, AKIN_GIB);
    close(file);
}

static void time_allocations(void) {
    double whole = 0;
    trace_begin();
    for (int i = 0; i < ALLOCATIONS; i++) {
        void *block;
        double began = akin_now();
        must(backend->ops->allocate(backend, AKIN_ROLE_UPLOAD, AKIN_MIB, &block, &err));
        whole += (akin_now() - began) / ALLOCATIONS;
        backend->ops->release(backend, block, AKIN_MIB);
    }
    printf("1 MiB from the pool: %.1f us; zeroed and waited for: %.1f us\n",
           1e6 * trace_end().allocation, 1e6 * whole);
}

static void *serve(void *context) {
    (void)context;
    akin_error failure;
    if (akin_serve(&listener, backend, &config.server, &failure) != AKIN_OK)
        must((err = failure).status);
    return NULL;
}

static akin_client *connect_to_daemon(void) {
    akin_client *client;
    must(akin_connect(
        &(akin_connect_options)AKIN_INIT(akin_connect_options, .socket = config.socket), &client,
        &err));
    return client;
}

static akin_matrix random_rows(akin_client *client, size_t rows, uint64_t seed) {
    akin_buffer *buffer;
    must(akin_buffer_new(client, rows * DIM * sizeof(float), &buffer, &err));
    cli_random_rows(&(cli_random){seed}, AKIN_F16, akin_buffer_data(buffer), rows, DIM);
    return (akin_matrix){AKIN_F32, rows, DIM, akin_buffer_data(buffer)};
}

static akin_client *client;
static akin_matrix rows, queries;

static akin_write *append(const char *name) {
    akin_create_options create = AKIN_INIT(akin_create_options, .dim = DIM, .metric = AKIN_DOT,
                                           .type = AKIN_F16, .flags = AKIN_CREATE_EPHEMERAL);
    akin_write *write;
    must(akin_write_begin(client, name,
                          &(akin_write_options)AKIN_INIT(akin_write_options, .create = &create),
                          &write, &err));
    must(akin_write_append(write, &rows, &err));
    return write;
}

static double time_upload(void) {
    double began = akin_now();
    akin_write *write = append("more");
    double seconds = akin_now() - began;
    must(akin_write_commit(write, NULL, &err) || akin_drop(client, "more", &err));
    return seconds;
}

static double time_search(void) {
    akin_hits *hits;
    double began = akin_now();
    must(akin_search(client, "rows", &queries, NULL, &hits, &err));
    akin_hits_free(hits);
    return akin_now() - began;
}

static double time_both(void) {
    akin_ticket ticket;
    akin_hits *hits;
    double began = akin_now();
    must(akin_search_send(client, "rows", &queries, NULL, &ticket, &err));
    akin_write *write = append("more");
    must(akin_search_receive(client, ticket, &hits, &err));
    double seconds = akin_now() - began;
    akin_hits_free(hits);
    must(akin_write_commit(write, NULL, &err) || akin_drop(client, "more", &err));
    return seconds;
}

/* Both figures are from one run, since a card at its power limit is the slower the busier it is. */
static void report(const char *what, double (*job)(void)) {
    job();
    double plain = job();
    trace_begin();
    double seconds = job();
    trace_summary t = trace_end();
    printf("%s: %.1f ms (%.1f without events), %.2f times the larger of copies (%.1f ms) and "
           "kernels (%.1f ms)\n",
           what, 1e3 * seconds, 1e3 * plain, seconds / fmax(t.copying, t.computing),
           1e3 * t.copying, 1e3 * t.computing);
    printf("  copies beside kernels: %.1f ms; two streams at work: %.1f ms; a launch: %.1f us\n",
           1e3 * t.both, 1e3 * t.two_streams, 1e6 * t.launch);
}

static void time_jobs(void) {
    rows = random_rows(client, ROWS, 1);
    queries = random_rows(client, QUERIES, 2);
    must(akin_write_commit(append("rows"), NULL, &err));
    report("100,000 queries", time_search);
    report("an upload of 1M x 768 f32", time_upload);
    report("both at once", time_both);
}

static void configure(char **settings) {
    for (; *settings; settings++) {
        const char *key = strsep(settings, "=");
        must(akin_config_set(&config, key, *settings ? *settings : "", &err));
    }
}

int main(int argc, char **argv) {
    bool profiles = argc > 1 && strcmp(argv[1], "--profiles") == 0;
    bool serves = argc > 2 && strcmp(argv[1], "--serve") == 0;
    static char folder[] = "/tmp/akin-device-bench-XXXXXX";
    akin_driver driver;
    sigset_t signals;
    akin_server_signals(&signals);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    akin_config_defaults(&config);
    config.cuda.graphs = false; /* Events cannot time the kernels inside a graph. */
    config.server.folder = mkdtemp(folder);
    config.server.reloadable.limits.buffer_bytes = 16 * AKIN_GIB;
    config.server.attribute_bytes = config.server.reloadable.limits.request_memory = 4 * AKIN_GIB;
    if (serves) {
        snprintf(config.socket, sizeof config.socket, "%s", argv[2]);
        configure(argv + 3);
    } else {
        snprintf(config.socket, sizeof config.socket, "%s/akin.sock", folder);
        config.cuda.pool_start = config.cuda.pool_keep = 6 * AKIN_GIB;
    }
    akin_log_set_level(AKIN_LOG_WARNING);
    must(trace_driver(&driver, &err));
    must(akin_cuda_open_with(&driver, &config.cuda, &backend, &err));
    if (!serves)
        printf("%s\n", backend->device);
    if (!profiles && !serves) {
        time_copies();
        time_allocations();
    }

    must(akin_listener_open(config.socket, "none", &listener, &err));
    pthread_t daemon;
    pthread_create(&daemon, NULL, serve, NULL);
    client = connect_to_daemon();
    if (serves)
        print_traces_on_request();
    else if (profiles)
        must(print_profiles(client, &err));
    else
        time_jobs();
    akin_close(client);
    kill(getpid(), SIGTERM);
    pthread_join(daemon, NULL);
    backend->ops->close(backend);
    return rmdir(folder);
}
