#include "client/lib/hits.h"

#include "client/lib/call.h"
#include "client/lib/columns.h"
#include "protocol/common.h"

#include <stdlib.h>
#include <string.h>

struct akin_hits {
    size_t queries, begun;
    akin__columns columns;
    akin__array scores, field_scores;
    size_t fields;
    akin__values groups;
    size_t starts[]; /* Query i has the hits from starts[i] up to starts[i + 1]. */
};

akin_hits *akin__hits_new(size_t queries) {
    akin_hits *hits = malloc(sizeof *hits + (queries + 1) * sizeof hits->starts[0]);
    if (hits) {
        *hits = (akin_hits){.queries = queries};
        hits->starts[0] = 0;
    }
    return hits;
}

akin_status akin__hits_extend(akin_hits **hits, const msgpack_object *part, akin_error *err) {
    akin_tensor counts;
    uint64_t first = 0;
    AKIN_TRY(akin_get_uint(part, "first", 0, (*hits)->begun, &first, err));
    AKIN_TRY(akin__read_list(part, "counts", AKIN_I64, NULL, &counts, err));
    size_t queries = akin_max((*hits)->queries, first + counts.dim);
    akin_hits *grown = realloc(*hits, sizeof *grown + (queries + 1) * sizeof grown->starts[0]);
    if (!grown)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for the hits of %zu queries", queries);
    grown->queries = queries;
    *hits = grown;
    return AKIN_OK;
}

/* Returns whether the counts, of the queries from `first`, add up to `total`. */
static bool add_counts(akin_hits *hits, size_t first, const akin_tensor *counts, size_t total) {
    size_t end = hits->starts[hits->begun];
    for (size_t i = 0; i < counts->dim; i++) {
        uint64_t count;
        memcpy(&count, (const uint8_t *)counts->data + i * sizeof count, sizeof count);
        if (count > total)
            return false;
        total -= count;
        hits->begun = first + i + 1;
        hits->starts[hits->begun] = end += count;
    }
    return total == 0;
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

static akin_status add_hits(akin_hits *hits, const msgpack_object *part, size_t first,
                            const akin_tensor *counts, const akin_buffer *shared, akin_error *err) {
    akin_tensor scores;
    AKIN_TRY(akin__read_list(part, "scores", AKIN_F32, shared, &scores, err));
    AKIN_TRY(akin__columns_add(&hits->columns, part, shared, err));
    if (!add_counts(hits, first, counts, scores.dim) ||
        hits->columns.count != hits->starts[hits->begun])
        return akin_fail(err, AKIN_PROTOCOL, "its counts, ids and scores disagree");
    AKIN_TRY(akin__array_add(&hits->scores, scores.data, scores.bytes, err));
    AKIN_TRY(add_field_scores(hits, part, scores.dim, shared, err));
    return akin__values_add(&hits->groups, part, "groups", scores.dim, err);
}

akin_status akin__hits_of_part(const msgpack_object *part, akin_hits **out, akin_error *err) {
    akin_tensor counts;
    AKIN_TRY(akin__read_list(part, "counts", AKIN_I64, NULL, &counts, err));
    *out = akin__hits_new(counts.dim);
    return *out ? add_hits(*out, part, 0, &counts, NULL, err)
                : akin_fail(err, AKIN_EXHAUSTED, "no memory for hits");
}

akin_status akin__hits_add(akin_hits *hits, const msgpack_object *part, const akin_buffer *shared,
                           akin_error *err) {
    akin_tensor counts;
    uint64_t first = 0;
    bool more = false;
    AKIN_TRY(akin__need_uint(part, "first", &first, err));
    AKIN_TRY(akin_get_bool(part, "more", &more, err));
    AKIN_TRY(akin__read_list(part, "counts", AKIN_I64, shared, &counts, err));

    /* A part may continue the last query of the part before it. */
    bool follows = first == hits->begun || (hits->begun && first == hits->begun - 1);
    size_t left = hits->queries - first;
    if (!follows || counts.dim > left || (!more && counts.dim < left))
        return akin_fail(err, AKIN_PROTOCOL, "its parts do not cover the queries in order");
    return add_hits(hits, part, first, &counts, shared, err);
}

size_t akin_hits_queries(const akin_hits *hits) {
    return hits ? hits->queries : 0;
}

size_t akin_hits_count(const akin_hits *hits, size_t query) {
    return query < akin_hits_queries(hits) ? hits->starts[query + 1] - hits->starts[query] : 0;
}

const int64_t *akin_hits_ids(const akin_hits *hits, size_t query) {
    const void *ids = query < akin_hits_queries(hits) ? hits->columns.integers.data : NULL;
    return ids ? (const int64_t *)ids + hits->starts[query] : NULL;
}

const float *akin_hits_scores(const akin_hits *hits, size_t query) {
    const void *scores = query < akin_hits_queries(hits) ? hits->scores.data : NULL;
    return scores ? (const float *)scores + hits->starts[query] : NULL;
}

const char *akin_hits_string_id(const akin_hits *hits, size_t query, size_t hit) {
    return hit < akin_hits_count(hits, query)
               ? akin__columns_string_id(&hits->columns, hits->starts[query] + hit)
               : NULL;
}

const akin_value *akin_hits_attributes(const akin_hits *hits, size_t query, size_t hit) {
    return hit < akin_hits_count(hits, query)
               ? akin__values_at(&hits->columns.attributes, hits->starts[query] + hit)
               : NULL;
}

const akin_value *akin_hits_group(const akin_hits *hits, size_t query, size_t hit) {
    return hit < akin_hits_count(hits, query)
               ? akin__values_at(&hits->groups, hits->starts[query] + hit)
               : NULL;
}

const float *akin_hits_field_scores(const akin_hits *hits, size_t query, size_t hit) {
    const void *scores = hit < akin_hits_count(hits, query) ? hits->field_scores.data : NULL;
    return scores ? (const float *)scores + (hits->starts[query] + hit) * hits->fields : NULL;
}

void akin_hits_free(akin_hits *hits) {
    if (!hits)
        return;
    akin__columns_free(&hits->columns);
    akin__values_free(&hits->groups);
    free(hits->scores.data);
    free(hits->field_scores.data);
    free(hits);
}
