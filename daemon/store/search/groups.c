#include "daemon/store/search/groups.h"

#include "daemon/store/data/attributes.h"

#include <search.h>
#include <stdlib.h>

static akin_status no_memory(akin_error *err) {
    return akin_fail(err, AKIN_EXHAUSTED, "no memory to group hits");
}

static akin_datum value_of(akin_hit hit, const akin_view *view, const akin_datum *path) {
    return akin_attributes_first(akin_view_find(view, akin_hit_rank(hit)), path);
}

static void leave_key(void *key) {
    (void)key;
}

akin_status akin_groups_add(akin_hit_list *found, size_t k, akin_hit_list hits,
                            const akin_view *view, const akin_datum *path, akin_error *err) {
    size_t known = found->count, count = 0;
    akin_datum *values = calloc(akin_min(k, known + hits.count) + 1, sizeof *values);
    void *tree = NULL;
    bool whole = values != NULL;
    for (size_t i = 0; whole && count < k && i < known + hits.count; i++) {
        akin_hit hit = i < known ? found->hits[i] : hits.hits[i - known];
        values[count] = value_of(hit, view, path);
        akin_datum **first = tsearch(&values[count], &tree, akin_datum_order);
        whole = first != NULL;
        if (first && *first == &values[count])
            found->hits[count++] = hit;
    }
    found->count = count;
    tdestroy(tree, leave_key);
    free(values);
    return whole ? AKIN_OK : no_memory(err);
}

akin_status akin_groups_others(akin_hit_list found, const akin_view *view, const akin_datum *path,
                               akin_condition **out, akin_error *err) {
    akin_datum *values = calloc(found.count + 1, sizeof *values);
    if (!values)
        return no_memory(err);
    for (size_t i = 0; i < found.count; i++)
        values[i] = value_of(found.hits[i], view, path);
    /* Sorted, so that queries that have found the same values share a mask. */
    qsort(values, found.count, sizeof *values, akin_datum_order);
    akin_status status = akin_condition_others(path, values, found.count, out, err);
    free(values);
    return status;
}
