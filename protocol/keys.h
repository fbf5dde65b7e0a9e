/* The typed keys of a map, and the one function that checks a map against them and reads it. */
#pragma once

#include "protocol/reader.h"

/* Keys of these types are checked in full, and all but TEXT are stored as AKIN_STORED_<TYPE>. A
 * COUNT is an integer, or true for AKIN_ALL, or false for 0. NAMES is a list of strings, or true
 * for all, or false for none. X(TYPE, its name in the manual) */
#define AKIN_SIMPLE_KEY_TYPES(X)   \
    X(BOOL, "boolean")             \
    X(INTEGER, "integer")          \
    X(NUMBER, "number")            \
    X(TEXT, "string")              \
    X(PATH, "path")                \
    X(METRIC, "metric")            \
    X(TYPE, "type")                \
    X(COUNT, "boolean or integer") \
    X(NAMES, "boolean or names")

/* Keys of these are stored as a pointer to the parsed value, once its form and length are checked.
 * What is inside may be large or depend on a collection, so the code that uses it checks it. Each
 * item of MAPS has the row's `keys`, and those of a MAP are read along with the outer map's.
 * X(TYPE, its name, the msgpack types that it may have, what completes "must be") */
#define AKIN_COMPOUND_KEY_TYPES(X)                                                   \
    X(BYTES, "bytes", FORM(BIN), "msgpack bin")                                      \
    X(FIELD, "field", FORM(STR), "the name of a field")                              \
    X(IDS, "ids", FORM(ARRAY), "a list")                                             \
    X(ID_RUN, "ids or count", FORM(ARRAY) | FORM(POSITIVE_INTEGER), "a list")        \
    X(PAIRS, "ids or tensor", FORM(ARRAY) | FORM(MAP), "a list of ids, or a tensor") \
    X(FILTER, "filter", FORM(MAP), "a map")                                          \
    X(ATTRIBUTES, "attributes", FORM(ARRAY), "a list")                               \
    X(VALUES, "values by name", FORM(MAP), "a map")                                  \
    X(WEIGHTS, "numbers by field", FORM(MAP), "a map")                               \
    X(TENSOR, "tensor", FORM(MAP), "a map")                                          \
    X(TENSORS, "tensors", FORM(ARRAY), "a list")                                     \
    X(FIELD_TENSORS, "tensors by field", FORM(MAP), "a map")                         \
    X(INTEGERS, "integers", FORM(ARRAY), "a list")                                   \
    X(PARAMS, "parameters", FORM(MAP), "a map")                                      \
    X(MAPS, "maps", FORM(ARRAY), "a list")                                           \
    X(MAP, "map", FORM(MAP), "a map")

#define AKIN_KEY_TYPES(X) AKIN_SIMPLE_KEY_TYPES(X) AKIN_COMPOUND_KEY_TYPES(X)
#define AKIN_KEY_CONSTANT(TYPE, ...) AKIN_KEY_##TYPE,
typedef enum { AKIN_KEY_TYPES(AKIN_KEY_CONSTANT) } akin_key_type;

#define AKIN_ALL UINT64_MAX

typedef struct {
    bool given;
    double value;
} akin_optional_number;

typedef struct {
    bool any;
    const msgpack_object_array *names; /* NULL stands for all. */
} akin_chosen_names;

#define AKIN_STORED_BOOL bool
#define AKIN_STORED_INTEGER uint64_t
#define AKIN_STORED_NUMBER akin_optional_number
#define AKIN_STORED_PATH msgpack_object_str /* Its size is 0 if the key is absent. */
#define AKIN_STORED_METRIC akin_metric
#define AKIN_STORED_TYPE akin_type
#define AKIN_STORED_COUNT uint64_t
#define AKIN_STORED_NAMES akin_chosen_names

typedef struct akin_key {
    const char *name; /* NULL ends a list of keys. */
    bool required;
    /* Of the keys that have the same letter here, exactly one must be given. */
    char one_of;
    akin_key_type type;
    size_t offset; /* Of the member that receives the value. */
    /* The range of an integer, or of the length of a text, bytes or a list. 0 sets no limit. */
    uint64_t least, most;
    const char *unit;       /* What that length counts, in messages: "steps". */
    double lowest, highest; /* The range of a number. */
    uint64_t preset;        /* The default of an integer, a choice or a switch. 0 means none. */
    struct {
        const char *key;
        uint64_t preset;
    } with;                   /* The default when that other key is given. */
    const char *goes_with[2]; /* This key is refused unless one of those is given. */
    const struct akin_key *keys;
    const char *help;
} akin_key;

/* The name by which the manual and generated interfaces know a type. */
const char *akin_key_type_name(akin_key_type type);

/* Refuses unknown, repeated and missing keys, and looks at no value. `what` names the map in
 * messages. `shared`, if not NULL, is a second list that counts as well. Each has up to 32 keys. */
akin_status akin_check_keys(const msgpack_object *map, const char *what, const akin_key *keys,
                            const akin_key *shared, akin_error *err);
/* Also checks each value, and stores it or its default in the struct `out`, which must be zeroed.
 * The time that this takes does not grow with the size of the values. */
akin_status akin_read_keys(const msgpack_object *map, const char *what, const akin_key *keys,
                           const akin_key *shared, void *out, akin_error *err);
