#include "client/cli/commands/search_filters.h"

#include "client/cli/write/print.h"
#include "client/json/scan.h"

#include <stdlib.h>
#include <strings.h>

#define QUERY_KEYS "its keys are id, vector or the fields' names, where, only and exclude"

typedef struct cli_query_filter {
    akin_filter filter;
    akin_ids only, exclude;
    json_t *query; /* Holds the text of string ids. */
} query_filter;

static akin_status no_memory(akin_error *err) {
    return akin_fail(err, AKIN_EXHAUSTED, "no memory for its filter");
}

static akin_status read_ids(const json_t *list, akin_ids *out, akin_error *err) {
    const size_t count = json_array_size(list);
    const bool are_strings = json_is_string(json_array_get(list, 0));
    const char **strings = are_strings ? calloc(count + 1, sizeof *strings) : NULL;
    int64_t *integers = are_strings ? NULL : calloc(count + 1, sizeof *integers);
    *out = (akin_ids){count, integers, strings};
    if (!strings && !integers)
        return no_memory(err);
    bool is_sound = json_is_array(list);
    for (size_t i = 0; is_sound && i < count; i++) {
        const json_t *id = json_array_get(list, i);
        is_sound = are_strings ? json_is_string(id) : json_is_integer(id);
        if (!are_strings)
            integers[i] = json_integer_value(id);
        else if (is_sound && strlen(strings[i] = json_string_value(id)) != json_string_length(id))
            return akin_fail(err, AKIN_INVALID, "an id must not hold a NUL");
    }
    return is_sound ? AKIN_OK
                    : akin_fail(err, AKIN_INVALID,
                                "\"only\" and \"exclude\" take a list of ids: all integers, or all "
                                "strings");
}

/* A file of rows serves as queries too, so most other keys only get a warning. A key that looks
 * like an option is refused, since the user would think that it was obeyed. */
static akin_status ignore_key(cli_query_filters *all, const char *key, akin_error *err) {
    static const char *const misleading[] = {"where",   "only", "exclude",  "filter",
                                             "filters", "k",    "group_by", "threshold"};
    char name[sizeof all->ignored[0]];
    snprintf(name, sizeof name, "%s", key);
    for (size_t i = 0; i < AKIN_COUNT(misleading); i++)
        if (strcasecmp(name, misleading[i]) == 0)
            return akin_fail(err, AKIN_INVALID, "a query cannot have \"%s\"; " QUERY_KEYS, name);
    for (size_t i = 0; i < all->ignored_count; i++)
        if (strcmp(name, all->ignored[i]) == 0)
            return AKIN_OK;
    if (all->ignored_count < AKIN_COUNT(all->ignored)) {
        memcpy(all->ignored[all->ignored_count++], name, sizeof name);
        fprintf(stderr, "akin: ignoring a query's \"%s\"; " QUERY_KEYS "\n", cli_safe(name).text);
    }
    return AKIN_OK;
}

static akin_status read_member(const char *key, const json_t *value, cli_query_filters *all,
                               query_filter *own, akin_error *err) {
    const bool is_where = strcmp(key, "where") == 0, is_only = strcmp(key, "only") == 0;
    if (!is_where && !is_only && strcmp(key, "exclude") != 0)
        return ignore_key(all, key, err);
    if (json_is_null(value))
        return AKIN_OK;
    if (is_where)
        return (own->filter.where = json_dumps(value, JSON_ENCODE_ANY)) ? AKIN_OK : no_memory(err);
    akin_ids *ids = is_only ? &own->only : &own->exclude;
    *(is_only ? &own->filter.only : &own->filter.exclude) = ids;
    return read_ids(value, ids, err);
}

static akin_status read_filter(akin_json json, cli_query_filters *all, query_filter *own,
                               akin_error *err) {
    const char *key;
    json_t *value;
    own->filter.size = sizeof own->filter;
    AKIN_TRY(akin_json_parse(&json, &own->query, err));
    json_object_foreach(own->query, key, value) {
        AKIN_TRY(read_member(key, value, all, own, err));
    }
    return AKIN_OK;
}

akin_status cli_query_filters_read(cli_query_filters *all, const cli_labels *labels,
                                   akin_error *err) {
    cli_query_filters_clear(all);
    if (labels->bytes == 0)
        return AKIN_OK;
    all->filters = calloc(labels->count, sizeof(akin_filter *));
    all->storage = calloc(labels->count, sizeof *all->storage);
    if (!all->filters || !all->storage)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for %zu filters", labels->count);
    all->count = labels->count;
    for (size_t i = 0; i < labels->count; i++) {
        const cli_label *query = &labels->rows[i];
        if (!query->attributes)
            continue;
        if (read_filter((akin_json){query->attributes}, all, &all->storage[i], err) != AKIN_OK)
            return akin_fail(err, err->status, "%s, line %zu: %s", labels->file, query->line,
                             err->message);
        all->filters[i] = &all->storage[i].filter;
    }
    return AKIN_OK;
}

static void free_ids(const akin_ids *ids) {
    free((void *)ids->strings);
    free((void *)ids->integers);
}

void cli_query_filters_clear(cli_query_filters *all) {
    for (size_t i = 0; i < all->count; i++) {
        free((void *)all->storage[i].filter.where);
        json_decref(all->storage[i].query);
        free_ids(&all->storage[i].only);
        free_ids(&all->storage[i].exclude);
    }
    free(all->storage);
    free(all->filters);
    all->storage = NULL;
    all->filters = NULL;
    all->count = 0;
}
