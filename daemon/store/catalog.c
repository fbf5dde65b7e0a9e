#include "daemon/store/catalog.h"

#include <stdlib.h>

/* The index of the name, or of where it belongs. */
static size_t position_of(const akin_catalog *catalog, const char *name) {
    size_t low = 0, high = catalog->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(catalog->collections[middle]->name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static akin_collection *lookup(const akin_catalog *catalog, const char *name) {
    size_t at = position_of(catalog, name);
    bool found = at < catalog->count && strcmp(catalog->collections[at]->name, name) == 0;
    return found ? catalog->collections[at] : NULL;
}

/* Strict, so that a name is safe as a file name, an argument and a label. */
static akin_status check_name(const char *name, akin_error *err) {
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";
    if (name[0] && name[0] != '-' && name[0] != '.' && name[strspn(name, allowed)] == 0)
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID,
                     "\"%s\" cannot name a collection; use 1 to 128 ASCII letters, digits, '_', "
                     "'-' and '.', starting with neither of the last two",
                     name);
}

static akin_status insert(akin_catalog *catalog, const char *name, const akin_spec *spec,
                          akin_collection **out, akin_error *err) {
    AKIN_TRY(check_name(name, err));
    if (catalog->count >= catalog->limit)
        return akin_fail(err, AKIN_LIMIT,
                         "there are %zu collections already; drop one, or raise limits.collections",
                         catalog->count);
    if (catalog->count == catalog->capacity) {
        size_t capacity = 2 * catalog->capacity + 8;
        akin_collection **grown =
            reallocarray(catalog->collections, capacity, sizeof(akin_collection *));
        if (!grown)
            return akin_fail(err, AKIN_EXHAUSTED, "no memory for a longer list of collections");
        catalog->collections = grown;
        catalog->capacity = capacity;
    }
    AKIN_TRY(akin_collection_new(catalog->engine, name, spec, out, err));
    size_t at = position_of(catalog, name);
    memmove(&catalog->collections[at + 1], &catalog->collections[at],
            (catalog->count++ - at) * sizeof(akin_collection *));
    catalog->collections[at] = *out;
    return AKIN_OK;
}

akin_status akin_catalog_find(const akin_catalog *catalog, const char *name, akin_collection **out,
                              akin_error *err) {
    akin_collection *found = lookup(catalog, name);
    if (!found)
        return akin_fail(err, AKIN_NOT_FOUND,
                         "no collection named \"%s\"; `akin list` shows those that exist", name);
    if (!found->visible)
        return akin_fail(err, AKIN_NOT_FOUND,
                         "no collection named \"%s\" yet; wait for the write that is creating it",
                         name);
    *out = found;
    return AKIN_OK;
}

akin_status akin_catalog_create(akin_catalog *catalog, const char *name, const akin_spec *spec,
                                akin_collection **out, akin_error *err) {
    const akin_collection *found = lookup(catalog, name);
    if (found)
        return akin_fail(err, AKIN_EXISTS, "a collection named \"%s\" %s, or use another name",
                         name,
                         found->visible ? "already exists; drop it first"
                                        : "is being created by a write; wait for that");
    AKIN_TRY(insert(catalog, name, spec, out, err));
    (*out)->visible = true;
    return AKIN_OK;
}

static akin_status check_agreement(const akin_collection *found, const akin_spec *spec,
                                   akin_error *err) {
    akin_status status = akin_collection_check_spec(found, spec, err);
    if (status == AKIN_OK || found->visible)
        return status;
    return akin_fail(err, AKIN_EXISTS,
                     "another write is creating \"%s\", with dimension %u, %s and %s; match that, "
                     "or use another name",
                     found->name, found->spec.dim, akin_metric_name(found->spec.metric),
                     akin_type_name(found->spec.type));
}

akin_status akin_catalog_enter(akin_catalog *catalog, const char *name, const akin_spec *create,
                               akin_collection **out, akin_error *err) {
    akin_collection *found = lookup(catalog, name);
    if (!create && !found)
        return akin_fail(err, AKIN_NOT_FOUND,
                         "no collection named \"%s\"; create it first, or give the write the "
                         "\"create\" option",
                         name);
    if (!create)
        AKIN_TRY(akin_catalog_find(catalog, name, &found, err));
    else if (found)
        AKIN_TRY(check_agreement(found, create, err));
    else
        AKIN_TRY(insert(catalog, name, create, &found, err));
    found->writers++;
    *out = akin_collection_hold(found);
    return AKIN_OK;
}

void akin_catalog_leave(akin_catalog *catalog, akin_collection *collection) {
    if (--collection->writers == 0 && !collection->visible && !collection->dropped)
        akin_catalog_drop(catalog, collection);
    akin_collection_release(collection);
}

void akin_catalog_drop(akin_catalog *catalog, akin_collection *collection) {
    size_t at = position_of(catalog, collection->name);
    memmove(&catalog->collections[at], &catalog->collections[at + 1],
            (--catalog->count - at) * sizeof(akin_collection *));
    collection->dropped = true;
    akin_collection_release(collection);
}

void akin_catalog_clear(akin_catalog *catalog) {
    while (catalog->count)
        akin_catalog_drop(catalog, catalog->collections[catalog->count - 1]);
    free(catalog->collections);
    catalog->collections = NULL;
    catalog->capacity = 0;
}
