#include "daemon/store/filter/dialect.h"

#include <ctype.h>
#include <string.h>

static bool is_among(const akin_datum *word, const char *const *words) {
    while (*words && !akin_datum_is(word, *words))
        words++;
    return *words != NULL;
}

#define IS_AMONG(word, ...) is_among(word, (const char *const[]){__VA_ARGS__, NULL})
#define SHAPES "geo_radius", "geo_bounding_box", "geo_polygon"

bool akin_resembles_condition(const akin_datum *path, const akin_datum *value) {
    if (value->kind != AKIN_MAP)
        return value->kind == AKIN_LIST && akin_datum_is(path, "has_id");
    if (IS_AMONG(path, "filter", "query_filter", "is_empty", "is_null", "nested", SHAPES))
        return true;
    akin_datum first = {.kind = AKIN_NULL};
    if (value->size)
        first = akin_datum_open(value->bytes);
    return IS_AMONG(&first, "gt", "gte", "lt", "lte", "eq", "ne", "in", "nin", "exists", "regex",
                    "match", "any", "except", "range", "values_count", "is_empty", "is_null",
                    "must", "must_not", "should", "min_should", SHAPES);
}

akin_datum akin_path_before_brackets(const akin_datum *path) {
    const uint8_t *open = path->size ? memchr(path->bytes, '[', path->size - 1) : NULL;
    const bool is_list = open && (open[1] == ']' || isdigit(open[1]));
    return (akin_datum){AKIN_TEXT, is_list ? (uint32_t)(open - path->bytes) : 0,
                        .bytes = path->bytes};
}
