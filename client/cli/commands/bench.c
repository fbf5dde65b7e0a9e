/* Times searches through the socket, of the user's collection or of a temporary one. */
#include "client/cli/command.h"
#include "client/cli/gaussian.h"
#include "client/cli/input.h"
#include "client/cli/read/element.h"
#include "client/cli/read/lines.h"
#include "client/cli/timing.h"
#include "client/cli/write/interrupt.h"
#include "client/cli/write/output.h"
#include "client/cli/write/progress.h"
#include "protocol/query_options.h"

#include <unistd.h>

enum { GPU_ROWS = 1000000, CPU_ROWS = 50000, DEFAULT_DIM = 768 };
enum { ROW_SEED = 1, QUERY_SEED = 2 };
/* The pool has at least this many queries, so that small batches do not time one lucky query over
 * and over. */
enum { LEAST_POOL = 1024 };

static const cli_size_list default_batches = {3, {1, 64, 1024}};

typedef struct {
    akin_client *client;
    const cli_args *args;
    const cli_size_list *batches;
    const char *name;
    char temporary_name[64];
    size_t dim;
    akin_type type;
    akin_value *daemon, *collection;
    cli_reader *reader;
    cli_batch pool;
    size_t pool_rows;
    char *filter_lines; /* The lines of --filters, each ended by a NUL. */
    size_t filter_count;
    akin_filter *filters;
    const akin_filter **filter_cycle;
} bench;

static akin_status check(const cli_args *args, akin_error *err) {
    if (args->operand_count &&
        (args->rows || args->dim || args->type || args->metric || args->given[CLI_HOST_ROWS]))
        return akin_fail(err, AKIN_INVALID,
                         "--rows, --dim, --type, --metric and --host-rows describe generated rows; "
                         "leave out either them or NAME");
    if (!args->queries && (args->format || args->input_type))
        return akin_fail(err, AKIN_INVALID, "--format and --input-type need --queries FILE");
    return AKIN_OK;
}

static akin_status choose_collection(bench *b, akin_error *err) {
    const cli_args *args = b->args;
    if (args->operand_count) {
        b->name = args->operands[0];
        AKIN_TRY(akin_info(b->client, b->name, &b->collection, err));
        if (akin_value_get(b->collection, "fields"))
            return akin_fail(err, AKIN_UNSUPPORTED, "bench cannot time a collection with fields");
        b->dim = cli_size_of(b->collection, "dim");
        b->type = akin_type_from_name(cli_text_of(b->collection, "type").text);
    } else {
        /* Processes in different containers may have the same pid, so the clock is part of the
         * name. */
        snprintf(b->temporary_name, sizeof b->temporary_name, "bench-%d-%llx", (int)getpid(),
                 (unsigned long long)(1e9 * akin_now()));
        b->name = b->temporary_name;
        b->dim = args->dim ? args->dim : DEFAULT_DIM;
        b->type = args->type ? args->type : AKIN_F16;
    }
    if (!args->queries)
        return AKIN_OK;

    const cli_reader_options input = cli_reader_options_of(args, cli_size_of(b->collection, "dim"));
    AKIN_TRY(cli_reader_open(args->queries, &input, &b->reader, err));
    const cli_contents *contents = cli_reader_contents(b->reader);
    b->dim = contents->dim;
    return b->collection ? cli_check_dim(b->collection, contents, err) : AKIN_OK;
}

/* A file with fewer queries than the pool is repeated. */
static akin_status read_pool(bench *b, akin_error *err) {
    static double row[AKIN_MAX_DIM];
    const cli_contents *contents = cli_reader_contents(b->reader);
    float *pool = b->pool.data;
    size_t count = 0;
    for (size_t got = 1; got && count < b->pool_rows; count += got) {
        AKIN_TRY(cli_reader_read(b->reader, row, 1, &got, err));
        cli_values_to_f32(contents->type, row, got * b->dim, pool + count * b->dim);
    }
    if (count == 0)
        return akin_fail(err, AKIN_INVALID, "%s has no rows; leave --queries out for random ones",
                         contents->name);
    for (size_t i = count * b->dim; i < b->pool_rows * b->dim; i++)
        pool[i] = pool[i - count * b->dim];
    return AKIN_OK;
}

static akin_status make_pool(bench *b, akin_error *err) {
    b->pool_rows = LEAST_POOL;
    for (size_t i = 0; i < b->batches->count; i++)
        b->pool_rows = akin_max(b->pool_rows, b->batches->sizes[i]);
    AKIN_TRY(cli_batch_new(b->client, b->pool_rows * b->dim * sizeof(float), &b->pool, err));
    if (b->reader)
        return read_pool(b, err);
    cli_random_rows(&(cli_random){QUERY_SEED}, b->type, b->pool.data, b->pool_rows, b->dim);
    return AKIN_OK;
}

static akin_status copy_filter_lines(bench *b, cli_lines *lines, FILE *copy, akin_error *err) {
    AKIN_TRY(cli_source_open_text(lines->source, b->args->filters, err));
    for (bool got;; b->filter_count++) {
        AKIN_TRY(cli_lines_next(lines, &got, err));
        if (!got)
            return AKIN_OK;
        if (cli_check_json(CLI_FILTERS, lines->text, err) != AKIN_OK)
            return cli_lines_locate_error(lines, err);
        if (fputs(lines->text, copy) == EOF || fputc('\0', copy) == EOF)
            return cli_no_memory(b->args->filters, err);
    }
}

static akin_status read_filters(bench *b, akin_error *err) {
    static cli_source source;
    const char *path = b->args->filters;
    size_t bytes;
    FILE *copy = open_memstream(&b->filter_lines, &bytes);
    if (!copy)
        return cli_no_memory(path, err);
    cli_lines lines = {.source = &source};
    akin_status status = copy_filter_lines(b, &lines, copy, err);
    free(lines.text);
    cli_source_close(&source);
    if (fclose(copy) != 0 || !b->filter_lines)
        return cli_no_memory(path, err);
    AKIN_TRY(status);
    if (b->filter_count == 0)
        return akin_fail(err, AKIN_INVALID, "%s has no filters; give one on each line", path);

    size_t cycle = b->filter_count + b->pool_rows;
    b->filters = calloc(b->filter_count, sizeof *b->filters);
    b->filter_cycle = calloc(cycle, sizeof(akin_filter *));
    if (!b->filters || !b->filter_cycle)
        return cli_no_memory(path, err);
    const char *line = b->filter_lines;
    for (size_t i = 0; i < b->filter_count; i++, line += strlen(line) + 1)
        b->filters[i] = (akin_filter)AKIN_INIT(akin_filter, .where = line);
    for (size_t i = 0; i < cycle; i++)
        b->filter_cycle[i] = &b->filters[i % b->filter_count];
    return AKIN_OK;
}

static akin_status append_rows(const bench *b, akin_write *write, size_t rows, akin_error *err) {
    const size_t capacity = akin_min(rows, cli_streaming_rows(b->dim * sizeof(float)));
    CLI_SCOPED(cli_batch_free) cli_batch batch = {0};
    AKIN_TRY(cli_batch_new(b->client, capacity * b->dim * sizeof(float), &batch, err));
    cli_random random = {ROW_SEED};
    CLI_SCOPED(cli_progress_clear)
    cli_progress progress = cli_progress_start("Generating", "rows", rows);
    for (size_t done = 0; done < rows; done += capacity) {
        cli_progress_update(&progress, done);
        const akin_matrix vectors = {AKIN_F32, akin_min(capacity, rows - done), b->dim, batch.data};
        cli_random_rows(&random, b->type, batch.data, vectors.rows, b->dim);
        AKIN_TRY(akin_write_append(write, &vectors, err));
        AKIN_TRY(cli_interrupt_poll(err));
    }
    return AKIN_OK;
}

static akin_status generate_collection(bench *b, akin_error *err) {
    bool on_cpu = strcmp(cli_text_of(b->daemon, "backend").text, "cpu") == 0;
    size_t rows = b->args->rows ? b->args->rows : on_cpu ? CPU_ROWS : GPU_ROWS;
    const akin_create_options create =
        AKIN_INIT(akin_create_options, .dim = b->dim, .metric = b->args->metric, .type = b->type,
                  .flags = AKIN_CREATE_EPHEMERAL | b->args->create_flags);
    const akin_write_options options = AKIN_INIT(akin_write_options, .create = &create);
    akin_write *write = NULL;
    AKIN_TRY(akin_write_begin(b->client, b->name, &options, &write, err));
    akin_status status = append_rows(b, write, rows, err);
    if (status != AKIN_OK) {
        akin_write_abort(write);
        return status;
    }
    AKIN_TRY(akin_write_commit(write, NULL, err));
    return akin_info(b->client, b->name, &b->collection, err);
}

static void print_heading(const bench *b, size_t k) {
    printf("%s x %zu %s, %s, k = %zu, on %s (%s)\n\n",
           cli_count(cli_size_of(b->collection, "rows")).text, b->dim, akin_type_name(b->type),
           cli_text_of(b->collection, "metric").text, k, cli_text_of(b->daemon, "backend").text,
           cli_text_of(b->daemon, "device").text);
    printf("%7s %12s %12s %14s\n", "batch", "median ms", "p99 ms", "queries/s");
}

static void print_json_entry(const akin_value *map, const char *key) {
    printf(", \"%s\": ", key);
    cli_json_text(stdout, akin_value_text(akin_value_get(map, key)));
}

static void print_json(const bench *b, const cli_timing_plan *plan, const cli_timing *timing) {
    printf("{\"batch\": %zu, \"k\": %zu, \"rows\": %zu, \"dim\": %zu", plan->batch, plan->k,
           cli_size_of(b->collection, "rows"), b->dim);
    print_json_entry(b->collection, "type");
    print_json_entry(b->collection, "metric");
    print_json_entry(b->daemon, "backend");
    print_json_entry(b->daemon, "device");
    printf(", \"median_ms\": %.4f, \"p99_ms\": %.4f, \"queries_per_second\": %.2f, \"clients\": "
           "%zu, \"max_ms\": %.4f}\n",
           timing->median_ms, timing->p99_ms, timing->queries_per_second, plan->clients,
           timing->max_ms);
}

static akin_status measure(const bench *b, akin_error *err) {
    const cli_args *args = b->args;
    cli_timing_plan plan = {
        .name = b->name,
        .pool = {AKIN_F32, b->pool_rows, b->dim, b->pool.data},
        .k = args->k ? args->k : AKIN_DEFAULT_K,
        .where = args->where,
        .filters = b->filter_cycle,
        .filter_count = b->filter_count,
        .clients = args->clients ? args->clients : 1,
        .seconds = args->given[CLI_SECONDS] ? args->seconds : 1,
    };
    if (!args->given[CLI_JSON])
        print_heading(b, plan.k);
    for (size_t i = 0; i < b->batches->count; i++) {
        plan.batch = b->batches->sizes[i];
        cli_timing timing;
        AKIN_TRY(cli_time_search(b->client, &plan, &timing, err));
        if (args->given[CLI_JSON])
            print_json(b, &plan, &timing);
        else
            printf("%7zu %12.3f %12.3f %14s\n", plan.batch, timing.median_ms, timing.p99_ms,
                   cli_count((size_t)(timing.queries_per_second + 0.5)).text);
        AKIN_TRY(cli_flush(stdout, "standard output", err));
    }
    return AKIN_OK;
}

static akin_status measure_generated(bench *b, akin_error *err) {
    cli_interrupt_defer();
    akin_status status = generate_collection(b, err);
    if (status == AKIN_OK)
        status = measure(b, err);
    akin_status dropped = akin_drop(b->client, b->name, status == AKIN_OK ? err : NULL);
    cli_interrupt_resume();
    return status == AKIN_OK ? dropped : status;
}

static void release(bench *b) {
    cli_batch_free(&b->pool);
    free(b->filter_lines);
    free(b->filters);
    free(b->filter_cycle);
    cli_reader_close(b->reader);
    akin_value_free(b->collection);
    akin_value_free(b->daemon);
}

static akin_status prepare_and_measure(bench *b, akin_error *err) {
    AKIN_TRY(akin_daemon_status(b->client, &b->daemon, err));
    AKIN_TRY(choose_collection(b, err));
    AKIN_TRY(make_pool(b, err));
    if (b->args->filters)
        AKIN_TRY(read_filters(b, err));
    return b->collection ? measure(b, err) : measure_generated(b, err);
}

static akin_status run(akin_client *client, const cli_args *args, akin_error *err) {
    bench b = {client, args, .batches = args->given[CLI_BATCH] ? &args->batches : &default_batches};
    akin_status status = prepare_and_measure(&b, err);
    release(&b);
    return status;
}

static const cli_option_use options[] = {
    {CLI_ROWS, "rows to generate (default: 1000000; 50000 on the CPU)"},
    {CLI_DIM, "their dimension (default: that of --queries, else 768)"},
    {CLI_TYPE, "stored as f32, f16 (default), bf16, f8, i8 or u8"},
    {CLI_METRIC, "cosine (default), dot or l2"},
    CLI_HOST_ROWS_OPTION,
    {CLI_K, "hits for each query (default: 10)"},
    {CLI_WHERE, "search only the rows that pass this filter"},
    {CLI_FILTERS, "give the queries these filters in turn, one from each line"},
    {CLI_BATCH, "queries in a request (default: 1,64,1024)"},
    {CLI_CLIENTS, "search from so many connections at once (default: 1)"},
    {CLI_SECONDS, "how long to time each batch size (default: 1)"},
    {CLI_QUERIES, "take queries from FILE (default: Gaussian ones)"},
    CLI_FORMAT_OPTIONS,
    {CLI_INPUT_TYPE, CLI_INPUT_TYPE_HELP},
    {0},
};

const cli_command cli_bench = {
    .name = "bench",
    .synopsis = "[NAME]",
    .summary = "Time searches",
    .details = "Without NAME, it fills a temporary collection with seeded Gaussian unit rows.\n"
               "Times run from f32 queries in host memory to hits in host memory, through the\n"
               "socket, after a warm-up. Each client sends one request after another.\n",
    .examples = "  akin bench\n"
                "  akin bench --clients 128 --batch 1\n"
                "  akin bench docs --queries queries.npy --batch 1,256 -k 100 --json\n",
    .options = options,
    .max_operands = 1,
    .check = check,
    .run = run,
};
