#include "client/lib/hits.h"

#include "client/lib/call.h"
#include "client/lib/stored_vectors.h"
#include "protocol/common.h"

#include <stdlib.h>
#include <string.h>

struct akin_hits {
    size_t expected, queries;
    akin__array starts; /* Query i has the hits from entry i up to entry i + 1. */
    akin__columns columns;
    akin__array scores, field_scores;
    size_t fields;
    akin__values groups;
    akin__stored_vectors vectors;
    akin__array skipped; /* The numbers of those queries, as rising uint64_t. */
};

akin_status akin__hits_new(size_t queries, akin_hits **out, akin_error *err) {
    if (!(*out = calloc(1, sizeof **out)))
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for hits");
    (*out)->expected = queries;
    return akin__array_add(&(*out)->starts, &(size_t){0}, sizeof(size_t), err);
}

static size_t start_of(const akin_hits *hits, size_t query) {
    return ((const size_t *)(const void *)hits->starts.data)[query];
}

static akin_status add_field_scores(akin_hits *hits, const msgpack_object *part, size_t count,
                                    const akin_buffer *shared, akin_error *err) {
    akin_tensor scores;
    if (!hits->fields && !akin_find(part, "field_scores"))
        return AKIN_OK;
    AKIN_TRY(akin__read_tensor(part, "field_scores", AKIN_F32, shared, &scores, err));
    if (scores.rows != count ||
        (hits->fields ? hits->fields != scores.dim : hits->columns.count != count))
        return akin_fail(err, AKIN_PROTOCOL, "its hits and their fields' scores disagree");
    hits->fields = scores.dim;
    return akin__array_add(&hits->field_scores, scores.data, scores.bytes, err);
}

/* All queries are likely to have as many hits as the first ones. malloc reuses blocks of a steady
 * size from search to search, but maps growing ones anew, and their page faults are slow. */
static void expect_hits(akin_hits *hits, size_t queries, size_t count) {
    enum { MOST_EXPECTED = 1 << 22 };
    size_t expected = akin_ceil_div(count, akin_max(queries, 1)) * hits->expected;
    if (hits->scores.data || hits->expected > MOST_EXPECTED || expected <= count ||
        expected > MOST_EXPECTED)
        return;
    akin__array_reserve(&hits->columns.integers, expected * sizeof(int64_t));
    akin__array_reserve(&hits->scores, expected * sizeof(float));
}

/* A part of a stream is hits of its own, whose queries are numbered from its first. */
static akin_status add_skipped(akin_hits *hits, const msgpack_object *part, size_t first,
                               const akin_buffer *shared, akin_error *err) {
    akin_tensor skipped;
    uint64_t first_of_part = 0;
    if (!akin_find(part, "skipped"))
        return AKIN_OK;
    AKIN_TRY(akin__need_uint(part, "first", &first_of_part, err));
    AKIN_TRY(akin__read_list(part, "skipped", AKIN_I64, shared, &skipped, err));
    for (uint64_t i = 0, query; i < skipped.dim; i++) {
        memcpy(&query, (const uint8_t *)skipped.data + i * sizeof query, sizeof query);
        query -= first_of_part - first;
        AKIN_TRY(akin__array_add(&hits->skipped, &query, sizeof query, err));
    }
    return AKIN_OK;
}

/* Adds the hits of the queries from `first`, which may continue the last query so far. */
static akin_status add_hits(akin_hits *hits, const msgpack_object *part, size_t first,
                            const akin_tensor *counts, const akin_buffer *shared, akin_error *err) {
    akin_tensor scores;
    size_t end = hits->columns.count, i = 0;
    AKIN_TRY(akin__read_list(part, "scores", AKIN_F32, shared, &scores, err));
    if (akin_find(part, "ids") && akin_find(part, "ids")->type != MSGPACK_OBJECT_ARRAY)
        expect_hits(hits, counts->dim, scores.dim);
    AKIN_TRY(akin__columns_add(&hits->columns, part, shared, err));
    const bool has_all_scores = scores.dim == hits->columns.count - end;
    for (uint64_t count; i < counts->dim; i++) {
        memcpy(&count, (const uint8_t *)counts->data + i * sizeof count, sizeof count);
        if (count > hits->columns.count - end)
            break;
        end += count;
        hits->queries = first + i + 1;
        hits->starts.size = hits->queries * sizeof end;
        AKIN_TRY(akin__array_add(&hits->starts, &end, sizeof end, err));
    }
    if (!has_all_scores || i < counts->dim || end != hits->columns.count)
        return akin_fail(err, AKIN_PROTOCOL, "its counts, ids and scores disagree");
    AKIN_TRY(akin__array_add(&hits->scores, scores.data, scores.bytes, err));
    AKIN_TRY(add_field_scores(hits, part, scores.dim, shared, err));
    AKIN_TRY(akin__stored_vectors_add(&hits->vectors, part, hits->columns.count, err));
    AKIN_TRY(add_skipped(hits, part, first, shared, err));
    return akin__values_add(&hits->groups, part, "groups", scores.dim, err);
}

akin_status akin__hits_of_part(const msgpack_object *part, akin_hits **out, akin_error *err) {
    akin_tensor counts;
    AKIN_TRY(akin__read_list(part, "counts", AKIN_I64, NULL, &counts, err));
    AKIN_TRY(akin__hits_new(counts.dim, out, err));
    return add_hits(*out, part, 0, &counts, NULL, err);
}

akin_status akin__hits_add(akin_hits *hits, const msgpack_object *part, const akin_buffer *shared,
                           akin_error *err) {
    akin_tensor counts;
    uint64_t first = 0;
    bool more = false;
    AKIN_TRY(akin__need_uint(part, "first", &first, err));
    AKIN_TRY(akin_get_bool(part, "more", &more, err));
    AKIN_TRY(akin__read_list(part, "counts", AKIN_I64, shared, &counts, err));

    bool follows = first == hits->queries || (hits->queries && first == hits->queries - 1);
    size_t left = hits->expected - first;
    if (!follows || counts.dim > left || (!more && counts.dim < left && hits->expected != SIZE_MAX))
        return akin_fail(err, AKIN_PROTOCOL, "its parts do not cover the queries in order");
    return add_hits(hits, part, first, &counts, shared, err);
}

size_t akin_hits_queries(const akin_hits *hits) {
    return hits ? hits->queries : 0;
}

size_t akin_hits_count(const akin_hits *hits, size_t query) {
    return query < akin_hits_queries(hits) ? start_of(hits, query + 1) - start_of(hits, query) : 0;
}

const int64_t *akin_hits_ids(const akin_hits *hits, size_t query) {
    const void *ids = query < akin_hits_queries(hits) ? hits->columns.integers.data : NULL;
    return ids ? (const int64_t *)ids + start_of(hits, query) : NULL;
}

const float *akin_hits_scores(const akin_hits *hits, size_t query) {
    const void *scores = query < akin_hits_queries(hits) ? hits->scores.data : NULL;
    return scores ? (const float *)scores + start_of(hits, query) : NULL;
}

const char *akin_hits_string_id(const akin_hits *hits, size_t query, size_t hit) {
    return hit < akin_hits_count(hits, query)
               ? akin__columns_string_id(&hits->columns, start_of(hits, query) + hit)
               : NULL;
}

const akin_value *akin_hits_attributes(const akin_hits *hits, size_t query, size_t hit) {
    return hit < akin_hits_count(hits, query)
               ? akin__values_at(&hits->columns.attributes, start_of(hits, query) + hit)
               : NULL;
}

const akin_value *akin_hits_group(const akin_hits *hits, size_t query, size_t hit) {
    return hit < akin_hits_count(hits, query)
               ? akin__values_at(&hits->groups, start_of(hits, query) + hit)
               : NULL;
}

const float *akin_hits_field_scores(const akin_hits *hits, size_t query, size_t hit) {
    const void *scores = hit < akin_hits_count(hits, query) ? hits->field_scores.data : NULL;
    return scores ? (const float *)scores + (start_of(hits, query) + hit) * hits->fields : NULL;
}

akin_matrix akin_hits_vectors(const akin_hits *hits, size_t query) {
    if (query >= akin_hits_queries(hits))
        return (akin_matrix){0};
    return akin__stored_matrix(&hits->vectors, start_of(hits, query), akin_hits_count(hits, query));
}

akin_field_vectors akin_hits_field(const akin_hits *hits, size_t query, size_t index) {
    if (query >= akin_hits_queries(hits))
        return (akin_field_vectors){0};
    return akin__stored_field(&hits->vectors, index, start_of(hits, query),
                              akin_hits_count(hits, query));
}

static int compare_numbers(const void *a, const void *b) {
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

bool akin_hits_skipped(const akin_hits *hits, size_t query) {
    return hits && hits->skipped.size &&
           bsearch(&(uint64_t){query}, hits->skipped.data, hits->skipped.size / sizeof(uint64_t),
                   sizeof(uint64_t), compare_numbers);
}

void akin_hits_free(akin_hits *hits) {
    if (!hits)
        return;
    akin__columns_free(&hits->columns);
    akin__values_free(&hits->groups);
    akin__stored_vectors_free(&hits->vectors);
    free(hits->skipped.data);
    free(hits->starts.data);
    free(hits->scores.data);
    free(hits->field_scores.data);
    free(hits);
}
