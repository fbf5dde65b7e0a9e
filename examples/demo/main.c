/* akin-demo [FOLDER]: starts a private akind, stores the pictures of Fashion-MNIST in it, and
 * searches them through libakin as any program would. */
#include "client/cli/timing.h"
#include "client/cli/write/interrupt.h"
#include "client/cli/write/output.h"
#include "client/cli/write/print.h"
#include "client/cli/write/progress.h"
#include "examples/demo/gallery.h"
#include "examples/demo/private_daemon.h"
#include "protocol/common.h"

#include <signal.h>
#include <stdarg.h>
#include <string.h>

#define DEFAULT_FOLDER "/usr/share/datasets/fashion-mnist"
#define COLLECTION "pictures"
#define TIMING_SECONDS 0.4
enum { SHOWN_QUERIES = 3, BATCH = 500, TIMED_K = 10, LABEL_WIDTH = 10 };

typedef struct {
    const char *folder;
    demo_gallery gallery;
    demo_daemon daemon;
    demo_dataset data;
} demo;

/* Prints a labelled line of the report, wrapped at spaces. */
__attribute__((format(printf, 3, 4))) static void say(const demo *d, const char *label,
                                                      const char *format, ...) {
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    const size_t width = d->gallery.columns - DEMO_MARGIN - LABEL_WIDTH;
    for (const char *at = text; *at; at += strspn(at, " "), label = "") {
        const char *space = strlen(at) > width ? memrchr(at, ' ', width + 1) : NULL;
        size_t length = space ? (size_t)(space - at) : akin_min(strlen(at), width);
        printf("%*s", DEMO_MARGIN, "");
        demo_print(&d->gallery, DEMO_BOLD, LABEL_WIDTH, label);
        printf("%.*s\n", (int)length, at);
        at += length;
    }
    fflush(stdout);
}

static akin_matrix as_matrix(const demo_pictures *pictures, size_t first, size_t most) {
    size_t rows = akin_min(most, pictures->count - first);
    return (akin_matrix){AKIN_U8, rows, DEMO_PIXELS, demo_picture(pictures, first)};
}

static akin_status start_daemon(demo *d, akin_error *err) {
    AKIN_TRY(demo_daemon_start(&d->daemon, err));
    akin_value *status = NULL;
    AKIN_TRY(akin_daemon_status(d->daemon.client, &status, err));
    putchar('\n');
    say(d, "akin", "%s: exact vector search, here with a private daemon", akin_version());
    say(d, "Back end", "%s: %s", cli_text_of(status, "backend").text,
        cli_text_of(status, "device").text);
    if (akin_value_get(status, "fallback"))
        say(d, "", "No GPU is in use: %s", cli_text_of(status, "fallback").text);
    akin_value_free(status);
    return AKIN_OK;
}

static akin_status load_pictures(demo *d, akin_error *err) {
    akin_status status = demo_load_fashion_mnist(d->folder, &d->data, err);
    if (status == AKIN_OK)
        say(d, "Data", "%s", d->data.credit);
    if (status != AKIN_NOT_FOUND)
        return status;
    demo_dataset_free(&d->data);
    AKIN_TRY(demo_generate_shapes(&d->data, err));
    say(d, "Data", "Using %s, because Fashion-MNIST is not in %s", d->data.credit,
        cli_safe(d->folder).text);
    say(d, "", "Debian and Ubuntu package it as dataset-fashion-mnist.");
    return AKIN_OK;
}

static akin_status store_pictures(demo *d, akin_error *err) {
    const akin_create_options create =
        AKIN_INIT(akin_create_options, .dim = DEMO_PIXELS, .metric = AKIN_L2, .type = AKIN_U8,
                  .flags = AKIN_CREATE_EPHEMERAL);
    const akin_write_options options = AKIN_INIT(akin_write_options, .create = &create);
    const akin_matrix rows = as_matrix(&d->data.stored, 0, SIZE_MAX);
    double started = akin_now();
    AKIN_TRY(akin_add(d->daemon.client, COLLECTION, &rows, &options, NULL, err));
    say(d, "Stored", "%s pictures of %d x %d pixels, as u8 with l2, in %.2f s",
        cli_count(rows.rows).text, DEMO_SIDE, DEMO_SIDE, akin_now() - started);
    return AKIN_OK;
}

static akin_status search(demo *d, size_t first, size_t count, size_t k, akin_hits **hits,
                          akin_error *err) {
    const akin_matrix queries = as_matrix(&d->data.queries, first, count);
    const akin_search_options options = AKIN_INIT(akin_search_options, .k = k);
    return akin_search(d->daemon.client, COLLECTION, &queries, &options, hits, err);
}

static akin_status show_neighbours(demo *d, akin_error *err) {
    akin_hits *hits = NULL;
    AKIN_TRY(search(d, 0, SHOWN_QUERIES, d->gallery.neighbours, &hits, err));
    say(d, "Search", "New pictures, and the nearest of those stored:");
    for (size_t query = 0; query < akin_hits_queries(hits); query++)
        demo_gallery_show(&d->gallery, &d->data, hits, query);
    putchar('\n');
    akin_hits_free(hits);
    return AKIN_OK;
}

static akin_status show_speed(demo *d, akin_error *err) {
    cli_timing_plan plan = {
        .name = COLLECTION,
        .pool = as_matrix(&d->data.queries, 0, SIZE_MAX),
        .batch = 1,
        .k = TIMED_K,
        .seconds = TIMING_SECONDS,
    };
    cli_timing timing;
    AKIN_TRY(cli_time_search(d->daemon.client, &plan, &timing, err));
    say(d, "Speed", "%.2f ms for one query at a time (median, k = %d, via the socket)",
        timing.median_ms, TIMED_K);

    plan.batch = akin_min(BATCH, plan.pool.rows);
    AKIN_TRY(cli_time_search(d->daemon.client, &plan, &timing, err));
    say(d, "", "%s queries a second in batches of %zu",
        cli_count((size_t)timing.queries_per_second).text, plan.batch);
    return AKIN_OK;
}

static akin_status count_right(demo *d, size_t first, size_t *right, akin_error *err) {
    AKIN_TRY(cli_interrupt_poll(err));
    akin_hits *hits = NULL;
    AKIN_TRY(search(d, first, BATCH, 1, &hits, err));
    for (size_t i = 0; i < akin_hits_queries(hits); i++)
        *right +=
            d->data.stored.labels[akin_hits_ids(hits, i)[0]] == d->data.queries.labels[first + i];
    akin_hits_free(hits);
    return AKIN_OK;
}

static akin_status show_accuracy(demo *d, akin_error *err) {
    const size_t count = d->data.queries.count;
    cli_progress progress = cli_progress_start("  Searching", "pictures", count);
    akin_status status = AKIN_OK;
    size_t right = 0;
    for (size_t first = 0; status == AKIN_OK && first < count; first += BATCH) {
        cli_progress_update(&progress, first);
        status = count_right(d, first, &right, err);
    }
    cli_progress_clear(&progress);
    AKIN_TRY(status);
    say(d, "Accuracy", "%.2f%% of %s test pictures share their nearest one's class",
        100.0 * (double)right / (double)count, cli_count(count).text);
    putchar('\n');
    return AKIN_OK;
}

static akin_status run(demo *d, akin_error *err) {
    static akin_status (*const steps[])(demo *, akin_error *) = {
        start_daemon, load_pictures, store_pictures, show_neighbours, show_speed, show_accuracy,
    };
    for (size_t i = 0; i < AKIN_COUNT(steps); i++) {
        AKIN_TRY(cli_interrupt_poll(err));
        AKIN_TRY(steps[i](d, err));
        AKIN_TRY(cli_flush(stdout, "standard output", err));
    }
    return AKIN_OK;
}

int main(int argc, char **argv) {
    if (argc > 2 || (argc == 2 && argv[1][0] == '-')) {
        bool asked = strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0;
        fputs("Usage: akin-demo [FOLDER]\n"
              "FOLDER holds Fashion-MNIST (default: " DEFAULT_FOLDER ").\n",
              asked ? stdout : stderr);
        return asked ? 0 : 2;
    }
    signal(SIGPIPE, SIG_IGN);
    cli_interrupt_defer();

    demo d = {.folder = argc == 2 ? argv[1] : DEFAULT_FOLDER, .gallery = demo_gallery_fit()};
    akin_error err;
    akin_status status = run(&d, &err);
    demo_daemon_stop(&d.daemon);
    demo_dataset_free(&d.data);
    cli_interrupt_resume();
    if (status == AKIN_OK || cli_stdout_was_abandoned())
        return 0;
    fprintf(stderr, "akin-demo: %s\n", err.message);
    return 1;
}
