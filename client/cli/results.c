#include "client/cli/results.h"

#include "client/cli/formats/npy_header.h"
#include "client/cli/formats/reader.h"
#include "client/json/print.h"
#include "protocol/common.h"

#include <inttypes.h>
#include <strings.h>

enum { WIDEST_ID_COLUMN = 60 };

/* One query's. */
typedef struct {
    const akin_hits *all;
    size_t query, count;
    cli_id label;
    const int64_t *ids;
    const float *scores;
} hit_list;

struct cli_results_format {
    bool rectangular; /* It holds integer ids alone, and as many for every query. */
    akin_status (*write)(cli_results *results, hit_list hits, akin_error *err);
    akin_status (*finish)(cli_results *results, akin_error *err); /* Optional. */
};

static hit_list hits_of(const akin_hits *all, size_t query, cli_id label) {
    return (hit_list){all,
                      query,
                      akin_hits_count(all, query),
                      label,
                      akin_hits_ids(all, query),
                      akin_hits_scores(all, query)};
}

static cli_id id_of(hit_list hits, size_t i) {
    return (cli_id){akin_hits_string_id(hits.all, hits.query, i), hits.ids ? hits.ids[i] : 0};
}

static void widen(int *columns, cli_id id) {
    size_t needed = akin_min(strlen(cli_id_text(id).text), WIDEST_ID_COLUMN);
    *columns = (int)akin_max((size_t)*columns, needed);
}

/* From the first batch, since later ones are not there yet. */
static void choose_columns(cli_results *results, const akin_hits *all, const cli_id *queries) {
    results->query_columns = 7;
    results->id_columns = 10;
    for (size_t query = 0; query < akin_hits_queries(all); query++) {
        hit_list hits = hits_of(all, query, queries[query]);
        widen(&results->query_columns, hits.label);
        for (size_t i = 0; i < akin_min(hits.count, 100); i++)
            widen(&results->id_columns, id_of(hits, i));
    }
}

static void print_after(FILE *stream, const char *before, const akin_value *value) {
    if (!value)
        return;
    fputs(before, stream);
    akin_json_print(stream, value);
}

static akin_status write_table(cli_results *results, hit_list hits, akin_error *err) {
    (void)err;
    FILE *stream = results->output->stream;
    int score_columns = results->grouped || results->all_attributes ? 14 : 0;
    if (results->queries == 0)
        fprintf(stream, "%*s %6s %*s  %-*s%s%s\n", results->query_columns, "query", "rank",
                results->id_columns, "id", score_columns, results->distances ? "distance" : "score",
                results->grouped ? "  group" : "", results->all_attributes ? "  attributes" : "");
    for (size_t i = 0; i < hits.count; i++) {
        fprintf(stream, "%*s %6zu %*s  %-*s", results->query_columns, cli_id_text(hits.label).text,
                i + 1, results->id_columns, cli_id_text(id_of(hits, i)).text, score_columns,
                cli_score(hits.scores[i]).text);
        print_after(stream, "  ", akin_hits_group(hits.all, hits.query, i));
        print_after(stream, "  ", akin_hits_attributes(hits.all, hits.query, i));
        putc('\n', stream);
    }
    return AKIN_OK;
}

static akin_status write_json(cli_results *results, hit_list hits, akin_error *err) {
    (void)err;
    FILE *stream = results->output->stream;
    fputs("{\"query\": ", stream);
    cli_json_id(stream, hits.label);
    fputs(", \"hits\": [", stream);
    for (size_t i = 0; i < hits.count; i++) {
        const akin_value *attributes = akin_hits_attributes(hits.all, hits.query, i);
        fputs(i ? ", {\"id\": " : "{\"id\": ", stream);
        cli_json_id(stream, id_of(hits, i));
        fprintf(stream, ", \"score\": %s", cli_score(hits.scores[i]).text);
        print_after(stream, ", \"group\": ", akin_hits_group(hits.all, hits.query, i));
        if (results->all_attributes || akin_value_count(attributes))
            print_after(stream, ", \"attributes\": ", attributes);
        putc('}', stream);
    }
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

static void put_npy_header(const cli_results *results, size_t rows) {
    cli_npy_header_put(results->output->stream, "<i8", rows, results->width);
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

akin_status cli_results_check_string_ids(const cli_results *results, akin_error *err) {
    if (results->format->rectangular)
        return akin_fail(err, AKIN_INVALID, "%s cannot hold string ids; write .jsonl",
                         results->output->name);
    return AKIN_OK;
}

bool cli_results_show_attributes(const cli_results_format *format, bool asked) {
    return format == &json_lines || (asked && format == &table);
}

static akin_status write_query(cli_results *results, hit_list hits, akin_error *err) {
    if (results->queries == 0)
        results->width = hits.count;
    if (!hits.ids)
        AKIN_TRY(cli_results_check_string_ids(results, err));
    if (results->format->rectangular && hits.count != results->width)
        return akin_fail(err, AKIN_INVALID,
                         "query %zu has %zu hits and query 0 has %zu, which %s cannot hold; "
                         "write .jsonl",
                         results->queries, hits.count, results->width, results->output->name);
    AKIN_TRY(results->format->write(results, hits, err));
    results->queries++;
    results->hits += hits.count;
    return AKIN_OK;
}

akin_status cli_results_write(cli_results *results, const akin_hits *hits, const cli_id *queries,
                              akin_error *err) {
    FILE *stream = results->output->stream;
    if (results->queries == 0)
        choose_columns(results, hits, queries);
    for (size_t i = 0; i < akin_hits_queries(hits) && !ferror(stream); i++)
        AKIN_TRY(write_query(results, hits_of(hits, i, queries[i]), err));
    return cli_flush(stream, results->output->name, err);
}

akin_status cli_results_finish(cli_results *results, akin_error *err) {
    return results->format->finish ? results->format->finish(results, err) : AKIN_OK;
}
