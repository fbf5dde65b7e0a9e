#include "tests/bench/cuda/profiles.h"

#include "client/cli/gaussian.h"
#include "protocol/common.h"
#include "tests/bench/cuda/trace.h"

#include <stdio.h>

enum { ROWS = 1000000, DIM = 768, PATTERNS = 100000, WIDE = 1536, BATCH = 1024, FUSED = 9088 };

static const size_t expert_dims[] = {384, 384, 512,  512,  768,  768,
                                     768, 896, 1024, 1024, 1024, 1024};
static const char *const field_names[] = {"image", "audio", "text"};

static akin_client *client;
static float *values, *results;
static int64_t *ids;

/* Each takes a number of fields or of queries. */
typedef akin_status work(size_t count, akin_error *err);

static akin_status pairs(size_t fields, akin_error *err) {
    return akin_pairs(client, fields > 1 ? "fields" : "rows",
                      &(akin_ids){(size_t)2 * ROWS, ids, NULL}, NULL, results, err);
}

static akin_status hopfield(size_t queries, akin_error *err) {
    return akin_hopfield(client, "patterns",
                         &(akin_matrix){AKIN_F32, queries, WIDE, values + (size_t)PATTERNS * WIDE},
                         &(akin_hopfield_options)AKIN_INIT(akin_hopfield_options, .beta = 8),
                         results, NULL, err);
}

static akin_status fuse(size_t rows, akin_error *err) {
    return akin_fuse(client, "model", &(akin_matrix){AKIN_F32, rows, FUSED, values}, 1, results,
                     WIDE, err);
}

static akin_status dedupe(size_t fields, akin_error *err) {
    (void)fields;
    akin_stream *stream;
    const akin_part *part;
    akin_status status;
    AKIN_TRY(akin_dedupe_begin(client, "rows", 0.9f, NULL, &stream, err));
    while ((status = akin_stream_next(stream, &part, err)) == AKIN_OK && part)
        continue;
    akin_stream_free(stream);
    return status;
}

static akin_status profile(const char *what, work *run, size_t count, akin_error *err) {
    for (int i = 0; i < (run == dedupe ? 1 : 20); i++)
        AKIN_TRY(run(count, err));
    trace_begin();
    double began = akin_now();
    AKIN_TRY(run(count, err));
    printf("%s, %zu: %.3f ms with events", what, count, 1e3 * (akin_now() - began));
    trace_end();
    for (size_t i = 0; trace_name(i); i++)
        printf("; %s %.3f", trace_name(i), 1e3 * trace_seconds_of(trace_name(i)));
    if (run == pairs)
        printf("; rows read at %.0f GB/s",
               1e-9 * (double)(count * 4 * ROWS * DIM) / trace_seconds_of("score_pairs"));
    putchar('\n');
    return AKIN_OK;
}

static akin_status add(const char *name, size_t rows, size_t dim, size_t fields, akin_error *err) {
    akin_field_options shapes[AKIN_COUNT(field_names)];
    akin_field_vectors vectors[AKIN_COUNT(field_names)];
    akin_matrix matrix = {AKIN_F32, rows, dim, values};
    for (size_t i = 0; i < fields; i++) {
        shapes[i] = (akin_field_options){field_names[i], .dim = dim};
        vectors[i] = (akin_field_vectors){field_names[i], matrix, NULL};
    }
    akin_create_options create =
        AKIN_INIT(akin_create_options, .type = AKIN_F16, .flags = AKIN_CREATE_EPHEMERAL,
                  .fields = shapes, .field_count = fields);
    akin_rows all = AKIN_INIT(akin_rows, .fields = fields ? vectors : NULL, .field_count = fields);
    all.vectors = fields ? all.vectors : matrix;
    return akin_upsert(client, name, &all,
                       &(akin_write_options)AKIN_INIT(akin_write_options, .create = &create), NULL,
                       err);
}

static akin_status profile_rows(akin_error *err) {
    cli_random random = {3};
    cli_random_rows(&random, AKIN_F16, values, ROWS, DIM);
    for (size_t i = 0; i < (size_t)2 * ROWS; i++)
        ids[i] = (int64_t)(cli_random_bits(&random) % ROWS);
    AKIN_TRY(add("rows", ROWS, DIM, 0, err));
    AKIN_TRY(add("fields", ROWS, DIM, AKIN_COUNT(field_names), err));
    AKIN_TRY(profile("pairs, fields", pairs, 1, err));
    AKIN_TRY(profile("pairs, fields", pairs, AKIN_COUNT(field_names), err));
    return profile("dedupe, fields", dedupe, 1, err);
}

static akin_status profile_products(akin_error *err) {
    akin_matrix experts[AKIN_COUNT(expert_dims)],
        gate = {AKIN_F32, AKIN_COUNT(experts), WIDE, values};
    cli_random_rows(&(cli_random){4}, AKIN_F16, values, PATTERNS + BATCH, WIDE);
    for (size_t i = 0; i < AKIN_COUNT(experts); i++)
        experts[i] =
            (akin_matrix){AKIN_F32, expert_dims[i], WIDE, values + (i + 1) * BATCH * WIDE * 8};
    AKIN_TRY(add("patterns", PATTERNS, WIDE, 0, err));
    AKIN_TRY(akin_model_add(client, "model", &gate, experts, AKIN_COUNT(experts), err));
    for (size_t count = 1; count <= BATCH; count *= 32) {
        AKIN_TRY(profile("hopfield, queries", hopfield, count, err));
        AKIN_TRY(profile("fuse, rows", fuse, count, err));
    }
    return akin_model_drop(client, "model", err);
}

akin_status print_profiles(akin_client *own, akin_error *err) {
    akin_buffer *input, *output, *pair_ids;
    client = own;
    AKIN_TRY(akin_buffer_new(client, sizeof(float[ROWS][DIM]), &input, err));
    AKIN_TRY(akin_buffer_new(client, sizeof(float[BATCH][WIDE]), &output, err));
    AKIN_TRY(akin_buffer_new(client, sizeof(int64_t[ROWS][2]), &pair_ids, err));
    values = akin_buffer_data(input);
    results = akin_buffer_data(output);
    ids = akin_buffer_data(pair_ids);
    AKIN_TRY(profile_products(err));
    return profile_rows(err);
}

void print_traces_on_request(void) {
    char line[16];
    for (size_t nth = 0; fgets(line, sizeof line, stdin); nth++) {
        bool ends = nth > 0 && nth % 2 == 0;
        if (ends)
            trace_end();
        else if (nth > 0)
            trace_begin();
        putchar('{');
        for (size_t i = 0; ends && trace_name(i); i++)
            printf("%s\"%s\": %.1f", i ? ", " : "", trace_name(i),
                   1e6 * trace_seconds_of(trace_name(i)));
        puts("}");
        fflush(stdout);
    }
}
