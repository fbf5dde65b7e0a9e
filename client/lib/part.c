#include "client/lib/part.h"

#include "client/lib/columns.h"
#include "client/lib/hits.h"
#include "protocol/common.h"

#include <stdlib.h>

typedef struct {
    akin__columns columns;
    const char **strings;
} id_list;

typedef struct {
    akin__link link;
    akin_part shown;
    akin_hits *hits;
    id_list ids, others;
    akin__array numbers; /* A part has at most one tensor beside its ids and hits. */
} part;

const akin_part *akin__part_at(const akin__link *link) {
    return link ? &((const part *)link)->shown : NULL;
}

static akin_status read_ids(const msgpack_object *reply, const char *key, id_list *list,
                            akin_ids *out, akin_error *err) {
    AKIN_TRY(akin__columns_add_ids(&list->columns, reply, key, NULL, err));
    size_t count = list->columns.count;
    if (akin__columns_string_id(&list->columns, 0)) {
        list->strings = calloc(count + 1, sizeof *list->strings);
        if (!list->strings)
            return akin_fail(err, AKIN_EXHAUSTED, "no memory for ids");
        for (size_t i = 0; i < count; i++)
            list->strings[i] = akin__columns_string_id(&list->columns, i);
    }
    *out = (akin_ids){count, (const void *)list->columns.integers.data, list->strings};
    return AKIN_OK;
}

static akin_status read_numbers(part *self, const msgpack_object *reply, const char *key,
                                akin_type type, akin_matrix *out, akin_error *err) {
    akin_tensor tensor;
    AKIN_TRY(akin__read_tensor(reply, key, type, NULL, &tensor, err));
    AKIN_TRY(akin__array_add(&self->numbers, tensor.data, tensor.bytes, err));
    *out = (akin_matrix){type, tensor.rows, tensor.dim, self->numbers.data};
    return AKIN_OK;
}

static akin_status check_lengths(bool agree, akin_error *err) {
    return agree ? AKIN_OK : akin_fail(err, AKIN_PROTOCOL, "its lists have different lengths");
}

static akin_status read_hits(part *self, const msgpack_object *reply, akin_error *err) {
    AKIN_TRY(akin__hits_of_part(reply, &self->hits, err));
    self->shown.hits = self->hits;
    if (!akin_find(reply, "query_ids"))
        return AKIN_OK;
    AKIN_TRY(read_ids(reply, "query_ids", &self->ids, &self->shown.ids, err));
    return check_lengths(self->shown.ids.count == akin_hits_queries(self->hits), err);
}

static akin_status read_pairs(part *self, const msgpack_object *reply, akin_error *err) {
    akin_part *shown = &self->shown;
    akin_matrix scores;
    AKIN_TRY(read_ids(reply, "a", &self->ids, &shown->ids, err));
    AKIN_TRY(read_ids(reply, "b", &self->others, &shown->others, err));
    AKIN_TRY(read_numbers(self, reply, "scores", AKIN_F32, &scores, err));
    shown->scores = scores.data;
    return check_lengths(shown->ids.count == shown->others.count &&
                             shown->ids.count == scores.rows * scores.dim,
                         err);
}

static akin_status read_clusters(part *self, const msgpack_object *reply, akin_error *err) {
    akin_matrix clusters;
    AKIN_TRY(read_ids(reply, "ids", &self->ids, &self->shown.ids, err));
    AKIN_TRY(read_numbers(self, reply, "clusters", AKIN_I64, &clusters, err));
    self->shown.clusters = clusters.data;
    return check_lengths(self->shown.ids.count == clusters.rows * clusters.dim, err);
}

static akin_status read_contents(part *self, const msgpack_object *reply, akin_error *err) {
    akin_part *shown = &self->shown;
    if (akin_find(reply, "counts"))
        return read_hits(self, reply, err);
    if (akin_find(reply, "a"))
        return read_pairs(self, reply, err);
    if (akin_find(reply, "clusters"))
        return read_clusters(self, reply, err);
    if (akin_find(reply, "column_ids"))
        return read_ids(reply, "column_ids", &self->ids, &shown->ids, err);
    if (akin_find(reply, "vectors"))
        return read_numbers(self, reply, "vectors", AKIN_F32, &shown->vectors, err);
    const char *key = akin_find(reply, "attention") ? "attention" : "scores";
    return read_numbers(self, reply, key, AKIN_F32, &shown->values, err);
}

static akin_status parse(const msgpack_object *reply, akin__link **out, akin_error *err) {
    part *self = calloc(1, sizeof *self);
    if (!self)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for a part of an answer");
    *out = &self->link;
    akin_part *shown = &self->shown;
    shown->size = sizeof *shown;
    const struct {
        const char *key;
        uint64_t *value;
    } counts[] = {{"first", &shown->first},     {"done", &shown->done},
                  {"total", &shown->total},     {"first_column", &shown->first_column},
                  {"columns", &shown->columns}, {"steps", &shown->steps}};
    for (size_t i = 0; i < AKIN_COUNT(counts); i++)
        AKIN_TRY(akin_get_uint(reply, counts[i].key, 0, UINT64_MAX, counts[i].value, err));
    bool settled = false;
    AKIN_TRY(akin_get_bool(reply, "settled", &settled, err));
    shown->settled = settled;
    return read_contents(self, reply, err);
}

static void discard(akin__link *link) {
    part *self = (part *)link;
    if (!self)
        return;
    akin_hits_free(self->hits);
    akin__columns_free(&self->ids.columns);
    akin__columns_free(&self->others.columns);
    free(self->ids.strings);
    free(self->others.strings);
    free(self->numbers.data);
    free(self);
}

const akin__part_kind akin__stream_parts = {parse, discard};
