#include "client/cli/own_filters.h"

#include "client/cli/write/print.h"
#include "client/json/scan.h"
#include "protocol/common.h"

#include <stdlib.h>
#include <strings.h>

#define QUERY_KEYS "its keys are id, vector or the fields' names, where, only and exclude"

typedef struct {
    akin_ids ids;
    int64_t *integers;
    char **strings;
} id_list;

typedef struct cli_own_filter {
    akin_filter filter;
    char *where;
    id_list only, exclude;
} own_filter;

static akin_status no_memory(akin_error *err) {
    return akin_fail(err, AKIN_EXHAUSTED, "no memory for its filter");
}

static akin_status read_id(akin_json *json, id_list *list, akin_error *err) {
    akin_json_number number;
    akin_json_string text;
    bool is_string = akin_json_peek(json) == '"';
    if (list->strings && is_string) {
        AKIN_TRY(akin_json_read_string(json, &text, err));
        char *copy = list->strings[list->ids.count++] = strndup(text.bytes, text.size);
        free(text.decoded);
        if (!copy)
            return no_memory(err);
        return strlen(copy) == text.size
                   ? AKIN_OK
                   : akin_fail(err, AKIN_INVALID, "an id must not hold a NUL");
    }
    if (!list->integers || akin_json_read_number(json, &number, err) != AKIN_OK || !number.fits)
        return akin_fail(err, AKIN_INVALID,
                         "\"only\" and \"exclude\" take ids: all integers, or all strings");
    list->integers[list->ids.count++] = number.integer;
    return AKIN_OK;
}

/* The list's text has `length` bytes, and so under half as many items. */
static akin_status read_ids(akin_json json, size_t length, id_list *list, akin_error *err) {
    bool more;
    AKIN_TRY(akin_json_next(&json, "[]", 0, &more, err));
    if (akin_json_peek(&json) == '"')
        list->strings = calloc(length / 2, sizeof *list->strings);
    else
        list->integers = calloc(length / 2, sizeof *list->integers);
    if (!list->strings && !list->integers)
        return no_memory(err);
    list->ids = (akin_ids){0, list->integers, (const char *const *)list->strings};
    while (more) {
        AKIN_TRY(read_id(&json, list, err));
        AKIN_TRY(akin_json_next(&json, "[]", list->ids.count, &more, err));
    }
    return AKIN_OK;
}

/* A file of rows serves as queries too, so most other keys only get a warning. These would be taken
 * for options that had been obeyed. */
static akin_status pass_over(cli_own_filters *all, const akin_json_string *key, akin_error *err) {
    static const char *const misleading[] = {"where",   "only", "exclude",  "filter",
                                             "filters", "k",    "group_by", "threshold"};
    char name[sizeof all->ignored[0]];
    snprintf(name, sizeof name, "%.*s", (int)key->size, key->bytes);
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

static akin_status read_member(akin_json *json, const akin_json_string *key, cli_own_filters *all,
                               own_filter *own, akin_error *err) {
    bool is_null = akin_json_peek(json) == 'n';
    bool where = akin_json_is(key, "where"), only = akin_json_is(key, "only");
    akin_json value = *json;
    AKIN_TRY(akin_json_copy(json, NULL, NULL, err));
    size_t length = (size_t)(json->at - value.at);
    if (!where && !only && !akin_json_is(key, "exclude"))
        return pass_over(all, key, err);
    const akin_ids **ids = only ? &own->filter.only : &own->filter.exclude;
    if (where ? own->where != NULL : *ids != NULL)
        return akin_fail(err, AKIN_INVALID, "it has \"%.*s\" twice", (int)key->size, key->bytes);
    if (is_null)
        return AKIN_OK;
    if (where) {
        own->filter.where = own->where = strndup(value.at, length);
        return own->where ? AKIN_OK : no_memory(err);
    }
    id_list *list = only ? &own->only : &own->exclude;
    *ids = &list->ids;
    return read_ids(value, length, list, err);
}

static akin_status read_filter(akin_json json, cli_own_filters *all, own_filter *own,
                               akin_error *err) {
    own->filter.size = sizeof own->filter;
    for (size_t index = 0;; index++) {
        bool more;
        akin_json_string key;
        AKIN_TRY(akin_json_next(&json, "{}", index, &more, err));
        if (!more)
            return AKIN_OK;
        AKIN_TRY(akin_json_read_key(&json, &key, err));
        akin_status status = read_member(&json, &key, all, own, err);
        free(key.decoded);
        AKIN_TRY(status);
    }
}

akin_status cli_own_filters_read(cli_own_filters *own, const cli_labels *labels, akin_error *err) {
    cli_own_filters_clear(own);
    if (labels->bytes == 0)
        return AKIN_OK;
    own->filters = calloc(labels->count, sizeof(akin_filter *));
    own->storage = calloc(labels->count, sizeof *own->storage);
    if (!own->filters || !own->storage)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for %zu filters", labels->count);
    own->count = labels->count;
    for (size_t i = 0; i < labels->count; i++) {
        const cli_label *query = &labels->rows[i];
        if (!query->attributes)
            continue;
        if (read_filter((akin_json){query->attributes}, own, &own->storage[i], err) != AKIN_OK)
            return akin_fail(err, err->status, "%s, line %zu: %s", labels->file, query->line,
                             err->message);
        own->filters[i] = &own->storage[i].filter;
    }
    return AKIN_OK;
}

static void free_list(id_list *list) {
    for (size_t i = 0; list->strings && i < list->ids.count; i++)
        free(list->strings[i]);
    free(list->strings);
    free(list->integers);
}

void cli_own_filters_clear(cli_own_filters *own) {
    for (size_t i = 0; i < own->count; i++) {
        free(own->storage[i].where);
        free_list(&own->storage[i].only);
        free_list(&own->storage[i].exclude);
    }
    free(own->storage);
    free(own->filters);
    own->storage = NULL;
    own->filters = NULL;
    own->count = 0;
}
