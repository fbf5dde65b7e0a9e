#include "client/cli/write/results.h"

#include "client/cli/read/names.h"
#include "client/cli/read/npy_header.h"
#include "client/cli/read/reader.h"
#include "client/cli/write/array.h"
#include "client/cli/write/print_csv.h"
#include "client/json/print.h"
#include "protocol/common.h"

#include <inttypes.h>
#include <stdlib.h>

enum { WIDEST_ID_COLUMN = 60 };

/* The hits of one query. */
typedef struct {
    const akin_hits *all;
    size_t query, count;
    cli_id label;
    const int64_t *ids;
    const float *scores;
} hit_list;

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

/* The widths of the columns come from the first batch, since later ones have not arrived yet. */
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

static void print_own_scores(const cli_results *results, const char *before, hit_list hits,
                             size_t i) {
    const float *scores = akin_hits_field_scores(hits.all, hits.query, i);
    if (scores)
        cli_print_field_scores(results->output->stream, before, results->fields, scores);
}

static void write_table(const cli_results *results, hit_list hits) {
    FILE *stream = results->output->stream;
    int score_columns = results->grouped || results->all_attributes || results->fields ? 14 : 0;
    if (results->queries == 0)
        fprintf(stream, "%*s %6s %*s  %-*s%s%s%s\n", results->query_columns, "query", "rank",
                results->id_columns, "id", score_columns, results->score_name,
                results->fields ? "  fields" : "", results->grouped ? "  group" : "",
                results->all_attributes ? "  attributes" : "");
    for (size_t i = 0; i < hits.count; i++) {
        fprintf(stream, "%*s %6zu %*s  %-*s", results->query_columns, cli_id_text(hits.label).text,
                results->own_hits + i + 1, results->id_columns, cli_id_text(id_of(hits, i)).text,
                score_columns, cli_score(hits.scores[i]).text);
        print_own_scores(results, "  ", hits, i);
        print_after(stream, "  ", akin_hits_group(hits.all, hits.query, i));
        print_after(stream, "  ", akin_hits_attributes(hits.all, hits.query, i));
        putc('\n', stream);
    }
}

static void write_json(const cli_results *results, hit_list hits) {
    FILE *stream = results->output->stream;
    if (!results->is_open) {
        cli_json_id(stream, "{\"query\": ", hits.label);
        fputs(", \"hits\": [", stream);
    }
    for (size_t i = 0; i < hits.count; i++) {
        const akin_value *attributes = akin_hits_attributes(hits.all, hits.query, i);
        cli_json_id(stream, results->own_hits + i ? ", {\"id\": " : "{\"id\": ", id_of(hits, i));
        fprintf(stream, ", \"score\": %s", cli_score(hits.scores[i]).text);
        print_own_scores(results, ", \"field_scores\": ", hits, i);
        print_after(stream, ", \"group\": ", akin_hits_group(hits.all, hits.query, i));
        if (results->all_attributes || akin_value_count(attributes))
            print_after(stream, ", \"attributes\": ", attributes);
        putc('}', stream);
    }
}

static void put_csv_header(const cli_results *results) {
    FILE *stream = results->output->stream;
    fputs("query,rank,id,score", stream);
    cli_csv_field_score_names(stream, results->fields);
    fprintf(stream, "%s%s\n", results->grouped ? ",group" : "",
            results->all_attributes ? ",attributes" : "");
}

static akin_status write_csv(cli_results *results, hit_list hits, akin_error *err) {
    FILE *stream = results->output->stream;
    if (results->queries == 0)
        put_csv_header(results);
    for (size_t i = 0; i < hits.count; i++) {
        cli_csv_id(stream, hits.label);
        fprintf(stream, ",%zu,", results->own_hits + i + 1);
        cli_csv_id(stream, id_of(hits, i));
        fprintf(stream, ",%s", cli_score(hits.scores[i]).text);
        cli_csv_field_scores(stream, results->fields,
                             akin_hits_field_scores(hits.all, hits.query, i));
        if (results->grouped)
            AKIN_TRY(cli_csv_next_value(stream, akin_hits_group(hits.all, hits.query, i), err));
        if (results->all_attributes)
            AKIN_TRY(
                cli_csv_next_value(stream, akin_hits_attributes(hits.all, hits.query, i), err));
        putc('\n', stream);
    }
    return AKIN_OK;
}

static akin_status keep_ids(cli_results *results, hit_list hits, akin_error *err) {
    if (!hits.ids)
        return cli_results_check(results, true, false, err);
    if (!results->own_ids)
        results->own_ids = malloc(AKIN_MAX_K * sizeof *results->own_ids);
    if (!results->own_ids || results->own_hits + hits.count > AKIN_MAX_K)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for a query's hits");
    memcpy(results->own_ids + results->own_hits, hits.ids, hits.count * sizeof *hits.ids);
    return AKIN_OK;
}

static akin_status close_ivecs(cli_results *results, akin_error *err) {
    FILE *stream = results->output->stream;
    fwrite_unlocked(&(int32_t){(int32_t)results->own_hits}, sizeof(int32_t), 1, stream);
    for (const int64_t *id = results->own_ids; id < results->own_ids + results->own_hits; id++) {
        if (*id < INT32_MIN || *id > INT32_MAX)
            return akin_fail(err, AKIN_INVALID,
                             "id %" PRId64 " does not fit the 32 bits of .ivecs; write .npy", *id);
        fwrite_unlocked(&(int32_t){(int32_t)*id}, sizeof(int32_t), 1, stream);
    }
    return AKIN_OK;
}

cli_results_format cli_results_format_of(const char *path, bool json) {
    static const char *const extensions[] = {
        [CLI_UNWRITABLE] =
            "tsv,npz,gz,fvecs,bvecs,bin,fbin,ibin,parquet,arrow,h5,hdf5,safetensors,xlsx",
        [CLI_AS_JSON] = "jsonl,json",
        [CLI_AS_CSV] = "csv",
        [CLI_AS_IVECS] = "ivecs",
        [CLI_AS_NPY] = "npy"};
    for (cli_results_format format = 0; path && format < AKIN_COUNT(extensions); format++)
        if (cli_is_listed(cli_path_extension(path), extensions[format]))
            return format;
    return json ? CLI_AS_JSON : CLI_AS_TABLE;
}

akin_status cli_results_check_path(const char *path, akin_error *err) {
    if (cli_results_format_of(path, false) != CLI_UNWRITABLE)
        return AKIN_OK;
    return akin_fail(err, AKIN_UNSUPPORTED,
                     "akin cannot write .%s; use .npy, .ivecs, .jsonl, .csv or, for a table, .txt",
                     cli_path_extension(path));
}

akin_status cli_results_check(const cli_results *results, bool has_string_ids, bool is_ragged,
                              akin_error *err) {
    if (results->format < CLI_AS_IVECS || (!has_string_ids && !is_ragged))
        return AKIN_OK;
    return akin_fail(
        err, AKIN_INVALID, "%s %s; write .jsonl", results->output->name,
        has_string_ids
            ? "cannot hold string ids"
            : "needs as many hits for every query, which --threshold without -k does not give");
}

/* Writes one run of a query's hits. `is_open` is false only for the first run. */
static akin_status write_run(cli_results *results, hit_list hits, akin_error *err) {
    if (results->format >= CLI_AS_CSV)
        return (results->format == CLI_AS_CSV ? write_csv : keep_ids)(results, hits, err);
    (results->format == CLI_AS_JSON ? write_json : write_table)(results, hits);
    return AKIN_OK;
}

static akin_status close_query(cli_results *results, akin_error *err) {
    FILE *stream = results->output->stream;
    if (!results->is_open)
        return AKIN_OK;
    if (results->queries == 1)
        results->width = results->own_hits;
    if (results->format >= CLI_AS_IVECS && results->own_hits != results->width)
        return akin_fail(err, AKIN_INVALID,
                         "query %zu has %zu hits and query 0 has %zu, which %s cannot hold; "
                         "write .jsonl",
                         results->queries - 1, results->own_hits, results->width,
                         results->output->name);
    if (results->format == CLI_AS_JSON)
        fputs("]}\n", stream);
    if (results->format == CLI_AS_IVECS)
        AKIN_TRY(close_ivecs(results, err));
    if (results->format == CLI_AS_NPY && results->queries == 1)
        cli_npy_header_put(stream, "<i8", results->expected_queries, results->width);
    if (results->format == CLI_AS_NPY)
        fwrite(results->own_ids, sizeof *results->own_ids, results->own_hits, stream);
    results->is_open = false;
    results->own_hits = 0;
    return AKIN_OK;
}

akin_status cli_results_write(cli_results *results, const akin_hits *hits, size_t first,
                              const cli_id *queries, akin_error *err) {
    FILE *stream = results->output->stream;
    if (results->queries == 0)
        choose_columns(results, hits, queries);
    for (size_t i = 0; i < akin_hits_queries(hits) && !ferror(stream); i++) {
        if (first + i == results->queries)
            AKIN_TRY(close_query(results, err));
        AKIN_TRY(write_run(results, hits_of(hits, i, queries[i]), err));
        results->queries = first + i + 1;
        results->is_open = true;
        results->own_hits += akin_hits_count(hits, i);
        results->hits += akin_hits_count(hits, i);
    }
    return cli_flush(stream, results->output->name, err);
}

akin_status cli_results_end_query(cli_results *results, akin_error *err) {
    AKIN_TRY(close_query(results, err));
    return cli_flush(results->output->stream, results->output->name, err);
}

akin_status cli_results_finish(cli_results *results, akin_error *err) {
    AKIN_TRY(close_query(results, err));
    if (results->format == CLI_AS_CSV && results->queries == 0)
        put_csv_header(results);
    if (results->format != CLI_AS_NPY ||
        (results->queries && results->queries == results->expected_queries))
        return AKIN_OK;
    return cli_npy_complete(results->output, results->queries > 0, "<i8", results->queries,
                            results->width, err);
}
