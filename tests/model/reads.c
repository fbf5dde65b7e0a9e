/* Random searches, counts, gets and exports. */
#include "client/cli/read/element.h"
#include "tests/model/model.h"
#include "tests/support/oracle.h"
#include "tests/support/test.h"

#include <stdlib.h>

/* Compares attributes in any order of their keys, because updates reorder them. */
static void check_attributes(const akin_value *got, const model_row *row) {
    char *expected = model_json(row);
    size_t length = strlen("{}");
    for (size_t i = 0; i < akin_value_count(got); i++) {
        char *value = akin_value_json(akin_value_at(got, i)), pair[128];
        length += (i ? 2 : 0) + (size_t)snprintf(pair, sizeof pair, "\"%s\": %s",
                                                 akin_value_key_at(got, i), value);
        if (!strstr(expected, pair))
            ck_abort_msg("row %ld has %s, which is not in %s", row->id, pair, expected);
        free(value);
    }
    if (akin_value_kind_of(got) != AKIN_VALUE_MAP || length != strlen(expected))
        ck_abort_msg("row %ld has %s, not %s", row->id, akin_value_json(got), expected);
    free(expected);
}

static void check_record(const model *m, const akin_records *records, size_t at,
                         const model_row *row) {
    static float got[AKIN_MAX_DIM], expected[AKIN_MAX_DIM];
    akin_matrix vectors = akin_records_vectors(records);
    size_t dim = m->shape.dim;
    int64_t id =
        model_read_id(m, akin_records_ids(records), at, akin_records_string_id(records, at));
    cli_values_to_f32(m->shape.type,
                      (const char *)vectors.data + at * dim * akin_type_size(m->shape.type), dim,
                      got);
    model_vector(m, row->seed, expected);
    bool same = id == row->id && vectors.type == m->shape.type;
    for (size_t i = 0; i < dim; i++)
        same &= got[i] == expected[i];
    if (!same)
        ck_abort_msg("record %zu, with the id %ld, is not row %ld", at, id, row->id);
    check_attributes(akin_records_attributes(records, at), row);
}

static size_t next_passing(const model *m, const model_filter *filter, size_t row) {
    while (filter && row < m->count && !filter->passes[row])
        row++;
    return row;
}

static size_t check_export(const model *m, akin_client *client, const model_filter *filter) {
    akin_error err;
    akin_export *cursor;
    size_t row = next_passing(m, filter, 0), seen = 0;
    ASSERT_OK(akin_export_begin(client, "c", filter ? &filter->filter : NULL, NULL, &cursor, &err));
    for (akin_records *part;; akin_records_free(part)) {
        ASSERT_OK(akin_export_next(cursor, &part, &err));
        if (!part)
            break;
        for (size_t i = 0; i < akin_records_count(part); i++, seen++) {
            if (row == m->count)
                ck_abort_msg("an export has too many rows");
            check_record(m, part, i, &m->rows[row]);
            row = next_passing(m, filter, row + 1);
        }
    }
    ck_assert_uint_eq(row, m->count);
    akin_export_free(cursor);
    return seen;
}

void model_check_everything(model *m, akin_client *client) {
    check_export(m, client, NULL);
}

static model_ids existing_ids(model *m, size_t count) {
    int64_t *integers = calloc(count + 1, sizeof *integers);
    for (size_t i = 0; i < count; i++)
        integers[i] = m->rows[model_below(m, m->count)].id;
    return model_ids_of(m, integers, count);
}

void model_check_reads(model *m, akin_client *client) {
    akin_error err;
    model_filter filter;
    uint64_t count;
    model_random_filter(m, &filter);
    ASSERT_OK(akin_count(client, "c", &filter.filter, &count, &err));
    ck_assert_uint_eq(count, check_export(m, client, &filter));
    model_filter_free(&filter);

    akin_records *records;
    model_ids ids = existing_ids(m, m->count ? model_below(m, 30) : 0);
    ASSERT_OK(akin_get(client, "c", &ids.ids, NULL, &records, &err));
    ck_assert_uint_eq(akin_records_count(records), ids.ids.count);
    for (size_t i = 0; i < ids.ids.count; i++)
        check_record(m, records, i, model_find(m, ids.integers[i]));
    akin_records_free(records);
    model_ids_free(&ids);
}

typedef struct {
    float merit, score;
    size_t row;
} scored;

static int best_first(const void *left, const void *right) {
    const scored *a = left, *b = right;
    return a->merit != b->merit ? (a->merit < b->merit) - (a->merit > b->merit)
                                : (a->row > b->row) - (a->row < b->row);
}

typedef struct {
    size_t k;
    model_attribute group_by; /* ATTRIBUTES means no grouping. */
    const float *rows;
    float *queries;
    model_ids stored;
    model_filter common, *own;
    akin_search_options options;
    akin_hits *hits;
} search;

static size_t rank_rows(const model *m, const search *s, size_t query, scored *out) {
    size_t count = 0, dim = m->shape.dim;
    for (size_t row = 0; row < m->count; row++) {
        if (!s->common.passes[row] || (s->own[query].passes && !s->own[query].passes[row]) ||
            (s->stored.integers && s->stored.integers[query] == m->rows[row].id))
            continue;
        float score =
            oracle_score(m->shape.metric, s->queries + query * dim, s->rows + row * dim, dim);
        out[count++] = (scored){m->shape.metric == AKIN_L2 ? -score : score, score, row};
    }
    qsort(out, count, sizeof *out, best_first);
    return count;
}

static void check_hits(const model *m, const search *s, size_t query) {
    static scored ranked[MODEL_ROWS];
    bool seen[512] = {0};
    size_t hit = 0, got = akin_hits_count(s->hits, query);
    for (size_t i = 0, count = rank_rows(m, s, query, ranked); i < count && hit < s->k; i++) {
        const model_row *row = &m->rows[ranked[i].row];
        int group = s->group_by == ATTRIBUTES ? 0 : row->values[s->group_by];
        if (group == MISSING || seen[group])
            continue;
        seen[group] = s->group_by != ATTRIBUTES;
        if (hit == got)
            ck_abort_msg("query %zu ends after %zu hits, before row %ld", query, got, row->id);
        int64_t id = model_read_id(m, akin_hits_ids(s->hits, query), hit,
                                   akin_hits_string_id(s->hits, query, hit));
        float score = akin_hits_scores(s->hits, query)[hit];
        if (id != row->id || score != ranked[i].score)
            ck_abort_msg("query %zu, hit %zu is row %ld at %.9g, not row %ld at %.9g", query, hit,
                         id, score, row->id, ranked[i].score);
        if (s->group_by == DOC && akin_value_int(akin_hits_group(s->hits, query, hit)) != group)
            ck_abort_msg("query %zu, hit %zu names the wrong group", query, hit);
        if (s->options.flags)
            check_attributes(akin_hits_attributes(s->hits, query, hit), row);
        hit++;
    }
    if (hit != got)
        ck_abort_msg("query %zu has %zu hits, not %zu", query, got, hit);
}

void model_check_search(model *m, akin_client *client) {
    static const char *const paths[] = {"colour", "size", "tags", "doc.n", "when", NULL};
    akin_error err;
    size_t dim = m->shape.dim, count = 1 + model_below(m, model_below(m, 6) ? 4 : 140);
    float *rows = calloc(m->count * dim + 1, sizeof *rows);
    for (size_t row = 0; row < m->count; row++)
        model_vector(m, m->rows[row].seed, rows + row * dim);
    search s = {.rows = rows,
                .queries = calloc(count * dim, sizeof(float)),
                .own = calloc(count, sizeof *s.own)};
    s.k = 1 + model_below(m, model_below(m, 5) ? 12 : 2000);
    s.group_by = model_below(m, 3) ? ATTRIBUTES : model_below(m, ATTRIBUTES);
    if (m->count && model_below(m, 4) == 0)
        s.stored = existing_ids(m, count);
    model_random_filter(m, &s.common);
    const akin_filter **own = model_below(m, 2) ? calloc(count, sizeof(akin_filter *)) : NULL;
    for (size_t i = 0; i < count; i++) {
        uint64_t seed = s.stored.integers ? model_find(m, s.stored.integers[i])->seed
                                          : model_random_row(m).seed;
        model_vector(m, seed, s.queries + i * dim);
        if (own && model_below(m, 4)) {
            model_random_filter(m, &s.own[i]);
            own[i] = &s.own[i].filter;
        }
    }
    s.options = (akin_search_options)AKIN_INIT(
        akin_search_options, .k = s.k, .filter = &s.common.filter, .filters = own,
        .query_ids = s.stored.integers ? &s.stored.ids : NULL, .group_by = paths[s.group_by],
        .flags = model_below(m, 3) ? 0 : AKIN_WITH_ATTRIBUTES);
    akin_matrix queries = {AKIN_F32, count, dim, s.queries};
    ASSERT_OK(
        akin_search(client, "c", s.stored.integers ? NULL : &queries, &s.options, &s.hits, &err));
    for (size_t i = 0; i < count; i++) {
        check_hits(m, &s, i);
        model_filter_free(&s.own[i]);
    }
    akin_hits_free(s.hits);
    model_filter_free(&s.common);
    model_ids_free(&s.stored);
    free(own);
    free(s.own);
    free(s.queries);
    free(rows);
}
