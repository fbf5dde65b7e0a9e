#include "daemon/store/write/update.h"

#include <ctype.h>
#include <stdlib.h>

/* Fewer whole numbers than this are more likely tags or coordinates than a vector. */
enum { SHORTEST_NAMELESS_VECTOR = 8 };

/* A key that is refused unless the row has it already, which shows that it is an attribute. */
typedef struct {
    akin_datum key; /* It comes first, so that akin_datum_order can sort these structs. */
    bool is_field, is_in_row;
} suspect_key;

static bool has_operator_part(const akin_datum *path) {
    return (path->size && path->bytes[0] == '$') || memmem(path->bytes, path->size, ".$", 2);
}

/* Other keys with a dollar are data here, such as "$oid", "$date" and "$ref". */
static bool starts_with_operator(const akin_datum *value) {
    static const char *const names[] = {"$set", "$unset",  "$inc",      "$mul",        "$min",
                                        "$max", "$rename", "$push",     "$pull",       "$pullAll",
                                        "$pop", "$bit",    "$addToSet", "$currentDate"};
    if (value->kind != AKIN_MAP || value->size == 0)
        return false;
    akin_datum key = akin_datum_open(value->bytes);
    for (size_t i = 0; i < AKIN_COUNT(names); i++)
        if (akin_datum_is(&key, names[i]))
            return true;
    return false;
}

static bool is_named_as_vector(const akin_datum *key) {
    char name[64] = "";
    for (size_t i = 0; i < akin_min(key->size, sizeof name - 1); i++)
        name[i] = (char)tolower(key->bytes[i]);
    return strstr(name, "vec") || strstr(name, "embed") || strcmp(name, "emb") == 0 ||
           strcmp(name, "values") == 0;
}

static bool has_dimension(const akin_spec *spec, size_t size) {
    for (size_t i = 0; i < spec->fields.count; i++)
        if (spec->fields.of[i].dim == size)
            return true;
    return false;
}

static bool looks_like_vector(const akin_datum *list, bool has_its_name, const akin_spec *spec) {
    if (!has_dimension(spec, list->size))
        return false;
    bool has_reals = false;
    const uint8_t *at = list->bytes;
    for (uint32_t i = 0; i < list->size; i++) {
        akin_datum item;
        at = akin_datum_next(at, &item);
        if (item.kind != AKIN_INTEGER && item.kind != AKIN_REAL)
            return false;
        has_reals |= item.kind == AKIN_REAL;
    }
    return has_reals || list->size >= SHORTEST_NAMELESS_VECTOR || has_its_name;
}

static akin_status refuse(const suspect_key *cause, akin_error *err) {
    return akin_fail(err, AKIN_INVALID,
                     "cannot take %s, which %s; attributes change no vector, so update the row's "
                     "vectors instead",
                     akin_datum_quote(&cause->key).text,
                     cause->is_field ? "is a field" : "looks like the row's vector");
}

static akin_status refuse_new_keys(suspect_key *suspects, size_t count, const akin_datum *old,
                                   akin_error *err) {
    qsort(suspects, count, sizeof *suspects, akin_datum_order);
    const uint8_t *at = old->bytes;
    for (uint32_t i = 0; i < old->size; i++) {
        akin_datum key, value;
        at = akin_datum_read(akin_datum_next(at, &key), &value);
        suspect_key *found = bsearch(&key, suspects, count, sizeof *suspects, akin_datum_order);
        if (found)
            found->is_in_row = true;
    }
    for (size_t i = 0; i < count; i++)
        if (!suspects[i].is_in_row)
            return refuse(&suspects[i], err);
    return AKIN_OK;
}

akin_status akin_update_check(const akin_datum *old, const akin_datum *update, bool replaces,
                              const akin_spec *spec, akin_error *err) {
    const akin_field_list *fields = &spec->fields;
    suspect_key suspects[AKIN_ATTRIBUTE_KEYS];
    size_t count = 0;
    const uint8_t *at = update->bytes;
    for (uint32_t i = 0; i < update->size; i++) {
        akin_datum key, value;
        at = akin_datum_read(akin_datum_next(at, &key), &value);
        /* A key with a dollar that a row has been given can still be removed. */
        bool removes = value.kind == AKIN_NULL && !replaces;
        if ((has_operator_part(&key) && !removes) || starts_with_operator(&value))
            return akin_fail(err, AKIN_INVALID,
                             "cannot take %s, as an update has no operators; give the new values "
                             "themselves, such as {\"a.b\": 1}, and null to remove one",
                             akin_datum_quote(&key).text);
        bool is_field =
            key.size && akin_fields_find(fields, (const char *)key.bytes, key.size) < fields->count;
        bool is_vector = value.kind == AKIN_LIST &&
                         looks_like_vector(&value, is_field || is_named_as_vector(&key), spec);
        suspects[count] = (suspect_key){key, .is_field = is_field};
        if (is_field && is_vector)
            return refuse(&suspects[count], err);
        count += is_field || (is_vector && !memchr(key.bytes, '.', key.size));
    }
    return count ? refuse_new_keys(suspects, count, old, err) : AKIN_OK;
}
