#include "client/cli/results.h"

#include "client/cli/formats/reader.h"
#include "client/cli/print.h"
#include "protocol/common.h"

#include <inttypes.h>
#include <strings.h>

typedef struct {
    size_t count;
    const int64_t *ids;
    const float *scores;
} hit_list;

struct cli_results_format {
    bool rectangular; /* Every query must have the same number of hits. */
    akin_status (*write)(cli_results *results, hit_list hits, akin_error *err);
    akin_status (*finish)(cli_results *results, akin_error *err); /* Optional. */
};

static akin_status write_table(cli_results *results, hit_list hits, akin_error *err) {
    (void)err;
    FILE *stream = results->output->stream;
    if (results->queries == 0)
        fprintf(stream, "%7s %6s %10s  %s\n", "query", "rank", "id",
                results->distances ? "distance" : "score");
    for (size_t i = 0; i < hits.count; i++)
        fprintf(stream, "%7zu %6zu %10" PRId64 "  %s\n", results->queries, i + 1, hits.ids[i],
                cli_score(hits.scores[i]).text);
    return AKIN_OK;
}

static akin_status write_json(cli_results *results, hit_list hits, akin_error *err) {
    (void)err;
    FILE *stream = results->output->stream;
    fprintf(stream, "{\"query\": %zu, \"hits\": [", results->queries);
    for (size_t i = 0; i < hits.count; i++)
        fprintf(stream, "%s{\"id\": %" PRId64 ", \"score\": %s}", i ? ", " : "", hits.ids[i],
                cli_score(hits.scores[i]).text);
    fputs("]}\n", stream);
    return AKIN_OK;
}

static void put_int32(FILE *stream, int32_t value) {
    fwrite(&value, sizeof value, 1, stream);
}

static akin_status write_ivecs(cli_results *results, hit_list hits, akin_error *err) {
    put_int32(results->output->stream, (int32_t)hits.count);
    for (size_t i = 0; i < hits.count; i++) {
        if (hits.ids[i] < INT32_MIN || hits.ids[i] > INT32_MAX)
            return akin_fail(err, AKIN_INVALID,
                             "id %" PRId64 " does not fit the 32 bits of .ivecs; write .npy",
                             hits.ids[i]);
        put_int32(results->output->stream, (int32_t)hits.ids[i]);
    }
    return AKIN_OK;
}

/* Always 128 bytes, so that it can be written again once the number of rows is known. */
static void put_npy_header(const cli_results *results, size_t rows) {
    static const char start[] = "\x93NUMPY\x01\x00\x76\x00";
    char text[0x76];
    snprintf(text, sizeof text, "{'descr': '<i8', 'fortran_order': False, 'shape': (%zu, %zu), }",
             rows, results->width);
    fwrite(start, 1, sizeof start - 1, results->output->stream);
    fprintf(results->output->stream, "%-*s\n", (int)sizeof text - 1, text);
}

static akin_status write_npy(cli_results *results, hit_list hits, akin_error *err) {
    (void)err;
    if (results->queries == 0)
        put_npy_header(results, results->expected_queries);
    if (hits.count)
        fwrite(hits.ids, sizeof *hits.ids, hits.count, results->output->stream);
    return AKIN_OK;
}

static akin_status finish_npy(cli_results *results, akin_error *err) {
    if (results->queries && results->queries == results->expected_queries)
        return AKIN_OK;
    if (results->queries && fseek(results->output->stream, 0, SEEK_SET) != 0)
        return akin_fail(err, AKIN_INVALID,
                         "cannot go back to complete the header of %s; write to a regular file",
                         results->output->name);
    put_npy_header(results, results->queries);
    return AKIN_OK;
}

static const cli_results_format table = {.write = write_table};
static const cli_results_format json_lines = {.write = write_json};
static const cli_results_format ivecs = {.rectangular = true, .write = write_ivecs};
static const cli_results_format npy = {
    .rectangular = true, .write = write_npy, .finish = finish_npy};

/* Those without a format promise a file that a table is not, so they are refused. */
static const struct {
    const char *extension;
    const cli_results_format *format;
} extensions[] = {
    {"jsonl", &json_lines}, {"json", &json_lines}, {"ivecs", &ivecs}, {"npy", &npy},
    {"csv", NULL},          {"tsv", NULL},         {"npz", NULL},     {"gz", NULL},
    {"fvecs", NULL},        {"bvecs", NULL},       {"bin", NULL},     {"fbin", NULL},
    {"ibin", NULL},         {"parquet", NULL},     {"arrow", NULL},   {"h5", NULL},
    {"hdf5", NULL},         {"safetensors", NULL}, {"xlsx", NULL},
};

akin_status cli_results_format_for(const char *path, bool json, const cli_results_format **out,
                                   akin_error *err) {
    const cli_results_format *format = json ? &json_lines : &table;
    for (size_t i = 0; path && i < AKIN_COUNT(extensions); i++)
        if (strcasecmp(cli_path_extension(path), extensions[i].extension) == 0)
            format = extensions[i].format;
    if (!format)
        return akin_fail(
            err, AKIN_UNSUPPORTED,
            "akin cannot write .%s yet; use .npy, .ivecs, .jsonl or, for a table, .txt",
            cli_path_extension(path));
    *out = format;
    return AKIN_OK;
}

static akin_status write_query(cli_results *results, hit_list hits, akin_error *err) {
    if (results->queries == 0)
        results->width = hits.count;
    if (results->format->rectangular && hits.count != results->width)
        return akin_fail(err, AKIN_INVALID,
                         "query %zu has %zu hits and query 0 has %zu, which %s cannot hold: the "
                         "collection changed meanwhile; search again, or write .jsonl",
                         results->queries, hits.count, results->width, results->output->name);
    AKIN_TRY(results->format->write(results, hits, err));
    results->queries++;
    return AKIN_OK;
}

akin_status cli_results_write(cli_results *results, const akin_hits *hits, akin_error *err) {
    FILE *stream = results->output->stream;
    for (size_t i = 0; i < akin_hits_queries(hits) && !ferror(stream); i++) {
        hit_list list = {akin_hits_count(hits, i), akin_hits_ids(hits, i),
                         akin_hits_scores(hits, i)};
        AKIN_TRY(write_query(results, list, err));
    }
    return cli_flush(stream, results->output->name, err);
}

akin_status cli_results_finish(cli_results *results, akin_error *err) {
    return results->format->finish ? results->format->finish(results, err) : AKIN_OK;
}
