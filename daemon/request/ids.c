#include "daemon/request/ids.h"

#include <string.h>

static const char *flaw_of(const msgpack_object *id) {
    _Static_assert(AKIN_MAX_ID_BYTES == 4096, "the message names the limit");
    switch (id->type) {
    case MSGPACK_OBJECT_NEGATIVE_INTEGER:
        return NULL;
    case MSGPACK_OBJECT_POSITIVE_INTEGER:
        return id->via.u64 > INT64_MAX ? "is 2^63 or more; use strings for such ids" : NULL;
    case MSGPACK_OBJECT_STR:
        if (id->via.str.size == 0 || id->via.str.size > AKIN_MAX_ID_BYTES)
            return "must have 1 to 4096 bytes";
        return memchr(id->via.str.ptr, 0, id->via.str.size) ? "must not hold a NUL character"
                                                            : NULL;
    default:
        return "must be an integer or a string";
    }
}

akin_status akin_read_ids(const msgpack_object *list, const char *key, size_t first,
                          akin_id_list *out, akin_error *err) {
    *out = (akin_id_list){0};
    if (list)
        *out = (akin_id_list){true, .count = list->via.array.size, .items = list->via.array.ptr};
    for (size_t i = 0; i < out->count; i++) {
        const msgpack_object *id = &out->items[i];
        const char *flaw = flaw_of(id);
        akin_id_kind kind = id->type == MSGPACK_OBJECT_STR ? AKIN_IDS_STRING : AKIN_IDS_INTEGER;
        if (!flaw && i > 0 && kind != out->kind)
            flaw = "is of another kind than those before; use all integers or all strings";
        if (flaw)
            return akin_fail(err, AKIN_INVALID, "in \"%s\", id number %zu %s", key, first + i,
                             flaw);
        out->kind = kind;
    }
    return AKIN_OK;
}

akin_datum akin_id_at(const akin_id_list *list, size_t index) {
    if (list->integers) {
        akin_datum id = {.kind = AKIN_INTEGER};
        memcpy(&id.integer, list->integers + index * sizeof id.integer, sizeof id.integer);
        return id;
    }
    const msgpack_object *id = &list->items[index];
    if (list->kind == AKIN_IDS_STRING)
        return akin_text_datum(id->via.str);
    return (akin_datum){AKIN_INTEGER, .integer = id->via.i64};
}
