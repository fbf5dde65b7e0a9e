#include "client/cli/write/results.h"

#include "client/cli/read/names.h"
#include "client/cli/read/npy.h"
#include "client/cli/read/reader.h"
#include "client/cli/write/array.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

enum { WIDEST_ID_COLUMN = 60, RANK_COLUMNS = 6, PAIR_ID_COLUMNS = 12 };

typedef struct {
    const akin_hits *all;
    size_t query, count;
    cli_id label;
} hit_list;

static cli_id id_of(const akin_hits *hits, size_t query, size_t i) {
    const int64_t *ids = akin_hits_ids(hits, query);
    return (cli_id){akin_hits_string_id(hits, query, i), ids ? ids[i] : 0};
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
        widen(&results->query_columns, queries[query]);
        for (size_t i = 0; i < akin_min(akin_hits_count(all, query), 100); i++)
            widen(&results->id_columns, id_of(all, query, i));
    }
}

void cli_results_csv_header(const cli_results *results, const char *start) {
    FILE *stream = results->output.stream;
    if (results->format != CLI_AS_CSV)
        return;
    fputs(start, stream);
    for (size_t i = 0; results->fields && i < results->fields->count; i++)
        fprintf(stream, ",score.%s", results->fields->of[i].name);
    fputs(results->grouped ? ",group" : "", stream);
    if (results->vectors)
        cli_csv_vector_columns(stream, results->vectors);
    fputs(results->all_attributes ? ",attributes\n" : "\n", stream);
}

/* Scores are padded only if another column follows. */
static int score_columns(const cli_results *results) {
    return results->grouped || results->all_attributes || results->fields || results->vectors ? 14
                                                                                              : 0;
}

void cli_results_write_pair(cli_results *results, cli_id a, cli_id b, float score,
                            const float *field_scores) {
    cli_line line = {results->output.stream, .format = results->format};
    if (results->hits++ == 0 && results->format == CLI_AS_TABLE)
        fprintf(line.stream, "%*s %*s  %-*s%s\n", PAIR_ID_COLUMNS, "a", PAIR_ID_COLUMNS, "b",
                score_columns(results), results->score_name, results->fields ? "  fields" : "");
    cli_line_id(&line, "a", a, PAIR_ID_COLUMNS);
    cli_line_id(&line, "b", b, PAIR_ID_COLUMNS);
    cli_line_score(&line, score, score_columns(results));
    cli_line_field_scores(&line, results->fields, field_scores);
    cli_line_end(&line);
}

static void write_header(const cli_results *results) {
    cli_results_csv_header(results, "query,rank,id,score");
    if (results->format == CLI_AS_TABLE)
        fprintf(results->output.stream, "%*s %*s %*s  %-*s%s%s%s%s\n", results->query_columns,
                "query", RANK_COLUMNS, "rank", results->id_columns, "id", score_columns(results),
                results->score_name, results->fields ? "  fields" : "",
                results->grouped ? "  group" : "", results->vectors ? "  vector" : "",
                results->all_attributes ? "  attributes" : "");
}

/* JSON has a line for each query, with a list of its hits. The others have one for each hit. */
static akin_status write_lines(cli_results *results, hit_list hits, akin_error *err) {
    FILE *stream = results->output.stream;
    const bool json = results->format == CLI_AS_JSON;
    if (json && !results->is_open) {
        cli_json_id(stream, "{\"query\": ", hits.label);
        if (akin_hits_skipped(hits.all, hits.query))
            fputs(", \"skipped\": true", stream);
        fputs(", \"hits\": [", stream);
    }
    for (size_t i = 0; i < hits.count; i++) {
        const akin_value *attributes = akin_hits_attributes(hits.all, hits.query, i);
        const cli_id rank = {.integer =
                                 (int64_t)(results->ranks_before + results->last_hits + i + 1)};
        cli_line line = {stream, .format = results->format};
        if (!json) {
            cli_line_id(&line, "query", hits.label, results->query_columns);
            cli_line_id(&line, "rank", rank, RANK_COLUMNS);
        } else if (results->last_hits + i) {
            fputs_unlocked(", ", stream);
        }
        cli_line_id(&line, "id", id_of(hits.all, hits.query, i), results->id_columns);
        cli_line_score(&line, akin_hits_scores(hits.all, hits.query)[i], score_columns(results));
        const float *field_scores = akin_hits_field_scores(hits.all, hits.query, i);
        cli_line_field_scores(&line, field_scores ? results->fields : NULL, field_scores);
        if (results->grouped)
            AKIN_TRY(cli_line_value(&line, "group", akin_hits_group(hits.all, hits.query, i), err));
        if (results->vectors)
            cli_line_hit_vectors(&line, hits.all, hits.query, i);
        if (results->all_attributes || akin_value_count(attributes))
            AKIN_TRY(cli_line_value(&line, "attributes", attributes, err));
        putc_unlocked(json ? '}' : '\n', stream);
    }
    return AKIN_OK;
}

static akin_status keep_ids(cli_results *results, hit_list hits, akin_error *err) {
    const int64_t *ids = akin_hits_ids(hits.all, hits.query);
    if (!ids)
        return cli_results_check(results, true, false, err);
    if (!results->last_ids)
        results->last_ids = malloc(AKIN_MAX_K * sizeof *results->last_ids);
    if (!results->last_ids || results->last_hits + hits.count > AKIN_MAX_K)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for a query's hits");
    memcpy(results->last_ids + results->last_hits, ids, hits.count * sizeof *ids);
    return AKIN_OK;
}

static akin_status close_ivecs(cli_results *results, akin_error *err) {
    FILE *stream = results->output.stream;
    fwrite_unlocked(&(int32_t){(int32_t)results->last_hits}, sizeof(int32_t), 1, stream);
    for (const int64_t *id = results->last_ids; id < results->last_ids + results->last_hits; id++) {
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
        err, AKIN_INVALID, "%s %s; write .jsonl", results->output.name,
        has_string_ids
            ? "cannot hold string ids"
            : "needs as many hits for every query, which --threshold without -k does not give");
}

static akin_status close_query(cli_results *results, akin_error *err) {
    FILE *stream = results->output.stream;
    if (!results->is_open)
        return AKIN_OK;
    if (results->queries == 1)
        results->width = results->last_hits;
    if (results->format >= CLI_AS_IVECS && results->last_hits != results->width)
        return akin_fail(err, AKIN_INVALID,
                         "query %zu has %zu hits and query 0 has %zu, which %s cannot hold; "
                         "write .jsonl",
                         results->queries - 1, results->last_hits, results->width,
                         results->output.name);
    if (results->format == CLI_AS_JSON)
        fputs("]}\n", stream);
    if (results->format == CLI_AS_IVECS)
        AKIN_TRY(close_ivecs(results, err));
    if (results->format == CLI_AS_NPY && results->queries == 1)
        cli_npy_header_put(stream, "<i8",
                           &(akin_shape){2, {results->expected_queries, results->width}});
    if (results->format == CLI_AS_NPY)
        fwrite(results->last_ids, sizeof *results->last_ids, results->last_hits, stream);
    results->is_open = false;
    results->last_hits = 0;
    return AKIN_OK;
}

void cli_results_hide_progress(cli_results *results) {
    if (results->output.stream == stdout && isatty(STDOUT_FILENO))
        cli_progress_clear(&results->progress);
}

akin_status cli_results_write(cli_results *results, const akin_hits *hits, size_t first,
                              const cli_id *queries, akin_error *err) {
    FILE *stream = results->output.stream;
    cli_results_hide_progress(results);
    if (results->queries == 0 && akin_hits_queries(hits)) {
        choose_columns(results, hits, queries);
        write_header(results);
    }
    for (size_t i = 0; i < akin_hits_queries(hits) && !ferror(stream); i++) {
        if (first + i == results->queries)
            AKIN_TRY(close_query(results, err));
        hit_list own = {hits, i, akin_hits_count(hits, i), queries[i]};
        if (akin_hits_skipped(hits, i)) {
            cli_report_skipped(own.label);
            results->skipped++;
        }
        AKIN_TRY((results->format < CLI_AS_IVECS ? write_lines : keep_ids)(results, own, err));
        results->queries = first + i + 1;
        results->is_open = true;
        results->last_hits += own.count;
        results->hits += own.count;
    }
    return cli_flush(stream, results->output.name, err);
}

akin_status cli_results_end_query(cli_results *results, akin_error *err) {
    AKIN_TRY(close_query(results, err));
    return cli_flush(results->output.stream, results->output.name, err);
}

akin_status cli_results_finish(cli_results *results, akin_error *err) {
    AKIN_TRY(close_query(results, err));
    if (results->format == CLI_AS_CSV && results->queries == 0)
        write_header(results);
    if (results->format == CLI_AS_NPY &&
        !(results->queries && results->queries == results->expected_queries))
        AKIN_TRY(cli_npy_complete(&results->output, results->queries > 0, "<i8", results->queries,
                                  results->width, err));
    return cli_output_commit(&results->output, err);
}

void cli_results_close(cli_results *results) {
    cli_progress_clear(&results->progress);
    cli_output_close(&results->output);
    free(results->last_ids);
}
