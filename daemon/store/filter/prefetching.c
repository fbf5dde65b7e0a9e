#include "daemon/store/filter/prefetching.h"

#include "daemon/util/prefetch.h"

enum {
    LONGEST_TEXT = 256,
    MOST_SLOTS = 256, /* The processor sees the pattern in a longer list by itself. */
};

static bool is_short(const akin_datum *value) {
    return value->kind < AKIN_LIST && (value->kind != AKIN_TEXT || value->size <= LONGEST_TEXT);
}

/* Returns the value that the filter's first condition asks for at `path`, or NULL. Sets `path` if
 * that is NULL. */
static const akin_datum *wanted_value(const akin_predicate *filter, const akin_datum **path) {
    const size_t first = filter ? akin_next_conjunct(filter, 0) : 0;
    if (!filter || first == filter->node_count)
        return NULL;
    const akin_predicate_node *node = &filter->nodes[first];
    const akin_datum *value = &filter->operands[node->first_operand];
    if (node->test != AKIN_IS_IN || node->operands != 1 || !is_short(value) ||
        !is_short(&node->path))
        return NULL;
    *path = *path ? *path : &node->path;
    return akin_datum_compare(*path, &node->path) == 0 ? value : NULL;
}

static void prefetch_postings(const akin_column *column, const akin_datum *const *values,
                              size_t count) {
    const akin_dictionary *dictionary = &column->dictionary;
    uint64_t keys[AKIN_FILTERS_PREFETCHED];
    uint32_t hashes[AKIN_FILTERS_PREFETCHED] = {0};
    for (size_t i = 0; i < count; i++) {
        if (akin_key_of(values[i], &keys[i]))
            continue;
        keys[i] = AKIN_UNUSED_KEY;
        hashes[i] = akin_dictionary_hash(dictionary, values[i]);
        akin_dictionary_prefetch(dictionary, hashes[i]);
    }
    for (size_t i = 0; i < count; i++) {
        if (keys[i] == AKIN_UNUSED_KEY)
            keys[i] = akin_dictionary_find(dictionary, values[i], hashes[i]);
        akin_prefetch(akin_postings_group(&column->postings, keys[i]),
                      AKIN_BUCKETS_IN_A_GROUP * sizeof(akin_posting_bucket));
    }
    for (size_t i = 0; i < count; i++) {
        const akin_posting_list list = akin_postings_find(&column->postings, keys[i]);
        if (list.end - list.at <= MOST_SLOTS)
            akin_prefetch(list.at, (size_t)(list.end - list.at) * sizeof *list.at);
    }
}

void akin_prefetch_filters(const akin_view *view, const akin_criteria *criteria, size_t count) {
    const akin_datum *values[AKIN_FILTERS_PREFETCHED], *path = NULL;
    size_t found = 0;
    for (size_t i = 0; i < akin_min(count, AKIN_FILTERS_PREFETCHED); i++)
        if ((values[found] = wanted_value(criteria[i].where, &path)))
            found++;
    const akin_column_state *state = found > 1 ? akin_view_use_column(view, path) : NULL;
    if (state && state->column->postings.buckets)
        prefetch_postings(state->column, values, found);
}
