#include "client/lib/hits.h"

#include "client/lib/buffer.h"
#include "client/lib/call.h"
#include "protocol/common.h"
#include "protocol/tensor.h"

#include <stdlib.h>
#include <string.h>

struct akin_hits {
    size_t queries, answered;
    size_t capacity; /* Of `ids` and `scores`. */
    int64_t *ids;
    float *scores;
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

/* On success out->data points at the values, unaligned, and out->dim counts them. */
static akin_status read_column(const msgpack_object *part, const char *key, akin_type type,
                               const akin_buffer *shared, akin_tensor *out, akin_error *err) {
    AKIN_TRY(akin_get_tensor(part, key, out, err));
    if (out->type != type || out->rows != 1)
        return akin_fail(err, AKIN_PROTOCOL, "\"%s\" is not a list of %s", key,
                         akin_type_name(type));
    if (out->data)
        return AKIN_OK;
    if (!shared || out->buffer != shared->number || out->offset > shared->size ||
        out->bytes > shared->size - out->offset)
        return akin_fail(err, AKIN_PROTOCOL, "\"%s\" lies outside the reply buffer", key);
    out->data = shared->data + out->offset;
    return AKIN_OK;
}

static akin_status reserve(akin_hits *hits, size_t count, akin_error *err) {
    if (hits->capacity && count <= hits->capacity)
        return AKIN_OK;
    size_t capacity = akin_max(akin_max(count, 1), 2 * hits->capacity);
    int64_t *ids = realloc(hits->ids, capacity * sizeof *ids);
    if (ids)
        hits->ids = ids;
    float *scores = realloc(hits->scores, capacity * sizeof *scores);
    if (scores)
        hits->scores = scores;
    if (!ids || !scores)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for %zu hits; ask for fewer at once",
                         count);
    hits->capacity = capacity;
    return AKIN_OK;
}

/* Returns whether the counts add up to `total`. */
static bool add_counts(akin_hits *hits, const akin_tensor *counts, size_t total) {
    for (size_t i = 0; i < counts->dim; i++, hits->answered++) {
        uint64_t count;
        memcpy(&count, (const uint8_t *)counts->data + i * sizeof count, sizeof count);
        if (count > total)
            return false;
        total -= count;
        hits->starts[hits->answered + 1] = hits->starts[hits->answered] + count;
    }
    return total == 0;
}

akin_status akin__hits_add(akin_hits *hits, const msgpack_object *part, const akin_buffer *shared,
                           akin_error *err) {
    akin_tensor counts, ids, scores;
    uint64_t first = 0;
    bool more = false;
    AKIN_TRY(akin__need_uint(part, "first", &first, err));
    AKIN_TRY(akin_get_bool(part, "more", &more, err));
    AKIN_TRY(read_column(part, "counts", AKIN_I64, shared, &counts, err));
    AKIN_TRY(read_column(part, "ids", AKIN_I64, shared, &ids, err));
    AKIN_TRY(read_column(part, "scores", AKIN_F32, shared, &scores, err));

    size_t left = hits->queries - hits->answered, held = hits->starts[hits->answered];
    if (first != hits->answered || counts.dim > left || (!more && counts.dim < left))
        return akin_fail(err, AKIN_PROTOCOL, "its parts do not cover the queries in order");
    if (ids.dim != scores.dim || !add_counts(hits, &counts, ids.dim))
        return akin_fail(err, AKIN_PROTOCOL, "its counts, ids and scores disagree");
    AKIN_TRY(reserve(hits, held + ids.dim, err));
    memcpy(hits->ids + held, ids.data, ids.bytes);
    memcpy(hits->scores + held, scores.data, scores.bytes);
    return AKIN_OK;
}

size_t akin_hits_queries(const akin_hits *hits) {
    return hits ? hits->queries : 0;
}

size_t akin_hits_count(const akin_hits *hits, size_t query) {
    return query < akin_hits_queries(hits) ? hits->starts[query + 1] - hits->starts[query] : 0;
}

const int64_t *akin_hits_ids(const akin_hits *hits, size_t query) {
    return query < akin_hits_queries(hits) ? hits->ids + hits->starts[query] : NULL;
}

const float *akin_hits_scores(const akin_hits *hits, size_t query) {
    return query < akin_hits_queries(hits) ? hits->scores + hits->starts[query] : NULL;
}

void akin_hits_free(akin_hits *hits) {
    if (!hits)
        return;
    free(hits->ids);
    free(hits->scores);
    free(hits);
}
