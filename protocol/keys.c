#include "protocol/keys.h"

#include "protocol/common.h"

#include <inttypes.h>
#include <stdio.h>

enum { QUOTED_BYTES = 64 };

#define FORM(name) (1u << MSGPACK_OBJECT_##name)
#define ROW(TYPE, ...) {.name = __VA_ARGS__},

static const struct {
    const char *name;
    unsigned forms;
    const char *wanted;
} types[] = {AKIN_KEY_TYPES(ROW)};

const char *akin_key_type_name(akin_key_type type) {
    return types[type].name;
}

static akin_status read_count(const msgpack_object *map, const akin_key *key,
                              const msgpack_object *value, uint64_t *out, akin_error *err) {
    if (value->type != MSGPACK_OBJECT_BOOLEAN)
        return akin_get_uint(map, key->name, key->least, key->most, out, err);
    *out = value->via.boolean ? AKIN_ALL : 0;
    return AKIN_OK;
}

static akin_status read_names(const akin_key *key, const msgpack_object *value,
                              akin_chosen_names *out, akin_error *err) {
    if (value->type == MSGPACK_OBJECT_BOOLEAN) {
        out->any = value->via.boolean;
        return AKIN_OK;
    }
    bool is_valid = value->type == MSGPACK_OBJECT_ARRAY && value->via.array.size <= key->most;
    for (uint32_t i = 0; is_valid && i < value->via.array.size; i++)
        is_valid = value->via.array.ptr[i].type == MSGPACK_OBJECT_STR;
    if (!is_valid)
        return akin_fail(err, AKIN_INVALID,
                         "\"%s\" must be true, false, or a list of up to %" PRIu64 " names",
                         key->name, key->most);
    *out = (akin_chosen_names){true, &value->via.array};
    return AKIN_OK;
}

static akin_status check_form(const akin_key *key, const msgpack_object *value, akin_error *err) {
    if (!(types[key->type].forms >> value->type & 1))
        return akin_fail(err, AKIN_INVALID, "\"%s\" must be %s", key->name,
                         types[key->type].wanted);
    if (!key->most)
        return AKIN_OK;
    uint32_t length =
        value->type == MSGPACK_OBJECT_BIN ? value->via.bin.size : value->via.array.size;
    if (length >= key->least && length <= key->most)
        return AKIN_OK;
    char least[24] = "up";
    if (key->least)
        snprintf(least, sizeof least, "%" PRIu64, key->least);
    return akin_fail(err, AKIN_INVALID, "\"%s\" must be %s of %s to %" PRIu64 " %s", key->name,
                     types[key->type].wanted, least, key->most, key->unit);
}

static akin_status read_value(const akin_key *key, msgpack_object_kv *pair, void *out,
                              akin_error *err) {
    /* The getters of reader.h take a map. One of this pair alone spares them their search. */
    const msgpack_object map = {MSGPACK_OBJECT_MAP, .via.map = {1, pair}}, *value = &pair->val;
    void *member = (char *)out + key->offset;
    switch (key->type) {
    case AKIN_KEY_BOOL:
        return akin_get_bool(&map, key->name, member, err);
    case AKIN_KEY_INTEGER:
        return akin_get_uint(&map, key->name, key->least, key->most ? key->most : UINT64_MAX,
                             member, err);
    case AKIN_KEY_NUMBER: {
        akin_optional_number *number = member;
        number->given = true;
        return akin_get_number(&map, key->name, key->lowest, key->highest, &number->value, err);
    }
    case AKIN_KEY_TEXT:
        return akin_get_text(&map, key->name, member, key->most + 1, err);
    case AKIN_KEY_PATH:
        if (value->type != MSGPACK_OBJECT_STR || value->via.str.size == 0)
            return akin_fail(err, AKIN_INVALID, "\"%s\" must be the name of an attribute",
                             key->name);
        *(msgpack_object_str *)member = value->via.str;
        return AKIN_OK;
    case AKIN_KEY_METRIC:
        return akin_get_metric(&map, key->name, member, err);
    case AKIN_KEY_TYPE:
        return akin_get_type(&map, key->name, member, err);
    case AKIN_KEY_COUNT:
        return read_count(&map, key, value, member, err);
    case AKIN_KEY_NAMES:
        return read_names(key, value, member, err);
    default:
        AKIN_TRY(check_form(key, value, err));
        *(const msgpack_object **)member = value;
        return key->type == AKIN_KEY_MAP
                   ? akin_read_keys(value, key->name, key->keys, NULL, out, err)
                   : AKIN_OK;
    }
}

static void store_default(const msgpack_object *map, const akin_key *key, void *out) {
    uint64_t preset =
        key->with.key && akin_find(map, key->with.key) ? key->with.preset : key->preset;
    void *member = (char *)out + key->offset;
    if (key->type == AKIN_KEY_BOOL)
        *(bool *)member = true;
    else if (key->type == AKIN_KEY_NAMES)
        ((akin_chosen_names *)member)->any = true;
    else if (key->type == AKIN_KEY_METRIC)
        *(akin_metric *)member = (akin_metric)preset;
    else if (key->type == AKIN_KEY_TYPE)
        *(akin_type *)member = (akin_type)preset;
    else
        *(uint64_t *)member = preset;
}

/* A list of keys, and what a map has of them: bit i stands for keys[i]. */
typedef struct {
    const akin_key *keys;
    uint32_t seen, given; /* A key whose value is nil is seen, but not given. */
} tally;

static const akin_key *find_key(const akin_key *keys, const msgpack_object *name) {
    for (; keys && keys->name; keys++)
        if (akin_key_is(name, keys->name))
            return keys;
    return NULL;
}

static akin_status refuse_unknown(const msgpack_object *name, const char *what,
                                  const akin_key *keys, akin_error *err) {
    char known[256] = "no others";
    for (size_t i = 0, at = 0; keys[i].name && at < sizeof known; i++)
        at += (size_t)snprintf(known + at, sizeof known - at, "%s%s", i ? ", " : "", keys[i].name);
    return akin_fail(err, AKIN_INVALID, "unknown key \"%.*s\" in %s, which takes %s",
                     (int)akin_min(name->via.str.size, QUOTED_BYTES), name->via.str.ptr, what,
                     known);
}

static akin_status refuse_choice(const char *what, const akin_key *keys, char letter,
                                 akin_error *err) {
    char names[128] = "";
    for (size_t at = 0; keys->name && at < sizeof names; keys++)
        if (keys->one_of == letter)
            at += (size_t)snprintf(names + at, sizeof names - at, "%s\"%s\"", at ? " or " : "",
                                   keys->name);
    return akin_fail(err, AKIN_INVALID, "%s needs either %s", what, names);
}

static akin_status check_company(const msgpack_object *map, const akin_key *key, akin_error *err) {
    const char *first = key->goes_with[0], *second = key->goes_with[1];
    if (akin_find(map, first) || (second && akin_find(map, second)))
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID, "\"%s\" must go with a \"%s%s%s\"", key->name, first,
                     second ? "\" or a \"" : "", second ? second : "");
}

/* Applies the rules that concern several keys, or absent ones. */
static akin_status complete(const msgpack_object *map, const char *what, tally list, void *out,
                            akin_error *err) {
    uint32_t choices = 0, made = 0; /* Bit i stands for the letter 'a' + i. */
    for (const akin_key *key = list.keys; key && key->name; key++, list.given >>= 1) {
        uint32_t choice = key->one_of ? 1u << (key->one_of - 'a') : 0;
        choices |= choice;
        if (list.given & 1) {
            if (made & choice)
                return refuse_choice(what, list.keys, key->one_of, err);
            made |= choice;
            if (key->goes_with[0])
                AKIN_TRY(check_company(map, key, err));
        } else if (key->required) {
            return akin_fail(err, AKIN_INVALID, "%s needs the key \"%s\"", what, key->name);
        } else if (key->preset && out) {
            store_default(map, key, out);
        }
    }
    if (made == choices)
        return AKIN_OK;
    return refuse_choice(what, list.keys, (char)('a' + __builtin_ctz(choices & ~made)), err);
}

akin_status akin_read_keys(const msgpack_object *map, const char *what, const akin_key *keys,
                           const akin_key *shared, void *out, akin_error *err) {
    tally own = {.keys = keys}, common = {.keys = shared};
    /* A long map meets an unknown or a repeated key early, so this loop stays short. */
    for (uint32_t i = 0; i < map->via.map.size; i++) {
        msgpack_object_kv *pair = &map->via.map.ptr[i];
        const akin_key *key = find_key(shared, &pair->key);
        tally *list = key ? &common : &own;
        key = key ? key : find_key(keys, &pair->key);
        if (!key)
            return refuse_unknown(&pair->key, what, keys, err);
        uint32_t bit = 1u << (key - list->keys);
        if (list->seen & bit)
            return akin_fail(err, AKIN_INVALID, "the key \"%s\" appears twice in %s", key->name,
                             what);
        list->seen |= bit;
        if (pair->val.type == MSGPACK_OBJECT_NIL)
            continue;
        list->given |= bit;
        if (out)
            AKIN_TRY(read_value(key, pair, out, err));
    }
    AKIN_TRY(complete(map, what, common, out, err));
    return complete(map, what, own, out, err);
}

akin_status akin_check_keys(const msgpack_object *map, const char *what, const akin_key *keys,
                            const akin_key *shared, akin_error *err) {
    return akin_read_keys(map, what, keys, shared, NULL, err);
}
