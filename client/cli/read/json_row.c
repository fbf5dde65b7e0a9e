#include "client/cli/read/json_row.h"

#include "client/cli/read/numbers.h"

#include <stdlib.h>
#include <strings.h>

typedef struct {
    akin_json json;
    const cli_json_keys *keys;
    cli_json_vector *vector;
    cli_label label;
    unsigned ids;        /* How many ids the row has had. */
    unsigned lookalikes; /* Bit f is set if an attribute is a list as long as field f. */
    char *end; /* The end of the attributes so far, which are copied as they are written. */
} row;

static akin_status read_numbers(akin_json *json, cli_json_vector *vector, akin_error *err) {
    for (;; vector->dim++) {
        bool more;
        akin_json_number number;
        AKIN_TRY(akin_json_next(json, "[]", vector->dim, &more, err));
        if (!more)
            return AKIN_OK;
        if (!vector->dim && cli_is_mongo_number(*json))
            return akin_fail(err, AKIN_INVALID,
                             "its numbers are objects, as in MongoDB's canonical JSON; export in "
                             "relaxed mode, with mongoexport --jsonFormat=relaxed");
        if (akin_json_read_number(json, &number, err) != AKIN_OK)
            return akin_fail(err, err->status, "column %zu: %s", vector->dim, err->message);
        if (vector->dim < vector->capacity)
            vector->values[vector->dim] = number.real;
    }
}

/* PostgreSQL's JSON has a pgvector as a string. */
static akin_status read_quoted_numbers(akin_json *json, cli_json_vector *vector, akin_error *err) {
    akin_json_string quoted;
    AKIN_TRY(akin_json_read_string(json, &quoted, err));
    char *text = strndup(quoted.bytes, quoted.size);
    free(quoted.decoded);
    akin_status status =
        text ? cli_read_list(text, vector->values, vector->capacity, &vector->dim, err)
             : cli_no_memory("it", err);
    free(text);
    return status;
}

static akin_status read_vector(row *r, cli_json_vector *vector, akin_error *err) {
    if (!vector)
        return akin_fail(err, AKIN_INVALID, CLI_UNWANTED_VECTOR);
    if (vector->dim)
        return akin_fail(err, AKIN_INVALID, "it has \"%s\" twice", r->keys->vector);
    bool is_quoted = akin_json_peek(&r->json) == '"' && r->json.at[1] == '[';
    if (!is_quoted && akin_json_peek(&r->json) != '[')
        return akin_fail(err, AKIN_INVALID, "its \"%s\" must be a list of numbers",
                         r->keys->vector);
    AKIN_TRY((is_quoted ? read_quoted_numbers : read_numbers)(&r->json, vector, err));
    if (vector->dim == 0 || vector->dim > AKIN_MAX_DIM)
        return akin_fail(err, AKIN_INVALID, "its vector has %zu values, but must have 1 to %d",
                         vector->dim, AKIN_MAX_DIM);
    return AKIN_OK;
}

static akin_status read_field(row *r, size_t index, akin_error *err) {
    const akin_field *field = &r->vector->fields->of[index];
    cli_json_vector own = {r->vector->values, field->dim, 0, NULL};
    for (size_t i = 0; i < index; i++)
        own.values += r->vector->fields->of[i].dim;
    if (r->label.fields >> index & 1)
        return akin_fail(err, AKIN_INVALID, "it has \"%s\" twice", field->name);
    r->label.named |= 1u << index;
    if (akin_json_peek(&r->json) == 'n')
        return akin_json_copy(&r->json, NULL, NULL, err);
    if (akin_json_peek(&r->json) != '[')
        return akin_fail(err, AKIN_INVALID, "its \"%s\" must be a list of numbers, or null",
                         field->name);
    if (read_vector(r, &own, err) != AKIN_OK)
        return akin_fail(err, err->status, "field \"%s\": %s", field->name, err->message);
    r->label.fields |= 1u << index;
    if (own.dim == field->dim)
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID,
                     "its \"%s\" has %zu values, but that field has dimension %u", field->name,
                     own.dim, field->dim);
}

static akin_status lacks_fields(const akin_field_list *fields, akin_error *err) {
    return akin_fail(err, AKIN_INVALID, "it must give its vectors under the fields' names: %s",
                     akin_fields_names(fields).text);
}

static akin_status read_string_id(row *r, akin_error *err) {
    akin_json_string id;
    AKIN_TRY(akin_json_read_string(&r->json, &id, err));
    akin_status status = cli_label_set_bytes(&r->label, id.bytes, id.size, err);
    free(id.decoded);
    return status;
}

/* MongoDB exports an id as {"$oid": "65a"}, {"$uuid": "..."} or {"$numberLong": "7"}. */
static akin_status read_wrapped_id(row *r, akin_error *err) {
    akin_json_string key;
    r->json.at++;
    AKIN_TRY(akin_json_read_key(&r->json, &key, err));
    const bool is_integer = akin_json_is(&key, "$numberLong") || akin_json_is(&key, "$numberInt");
    const bool is_known = is_integer || akin_json_is(&key, "$oid") || akin_json_is(&key, "$uuid");
    free(key.decoded);
    if (!is_known || read_string_id(r, err) != AKIN_OK || akin_json_peek(&r->json) != '}')
        return akin_fail(err, AKIN_INVALID,
                         "its \"%s\" is an object, which cannot be an id; give another "
                         "--id-column, or --no-ids",
                         r->keys->id);
    r->json.at++;
    if (is_integer && !r->keys->string_ids &&
        cli_is_plain_integer(r->label.string, &r->label.integer)) {
        free(r->label.string);
        r->label.string = NULL;
        r->label.kind = AKIN_IDS_INTEGER;
    }
    return AKIN_OK;
}

static akin_status read_id(row *r, akin_error *err) {
    akin_json_number number;
    if (r->ids++ > r->keys->has_map_key)
        return akin_fail(err, AKIN_INVALID, "it has \"id\" twice");
    free(r->label.string);
    r->label.string = NULL;
    r->label.kind = AKIN_IDS_UNDECIDED;
    if (r->keys->no_ids || akin_json_peek(&r->json) == 'n')
        return akin_json_copy(&r->json, NULL, NULL, err);
    if (akin_json_peek(&r->json) == '"')
        return read_string_id(r, err);
    if (akin_json_peek(&r->json) == '{')
        return read_wrapped_id(r, err);
    if (akin_json_peek(&r->json) == '[')
        return akin_fail(err, AKIN_INVALID,
                         "its \"%s\" is a list, which cannot be an id; write an object for each "
                         "row, or give another --id-column, or --no-ids",
                         r->keys->id);
    const char *start = r->json.at;
    akin_status status = akin_json_read_number(&r->json, &number, err);
    if (status == AKIN_OK && r->keys->string_ids)
        return cli_label_set_bytes(&r->label, start, (size_t)(r->json.at - start), err);
    if (status != AKIN_OK || !number.fits)
        return akin_fail(
            err, AKIN_INVALID,
            "its \"%s\" is %.*s, but must be a signed 64-bit integer or a string in quotes%s",
            r->keys->id, (int)akin_min(strcspn(start, ",} \t\r\n"), 40), start,
            status == AKIN_OK ? "; to keep numbers as text, give --string-ids" : "");
    r->label.kind = AKIN_IDS_INTEGER;
    r->label.integer = number.integer;
    return AKIN_OK;
}

/* An attribute that is a list of numbers, as long as some field, may be that field misspelt. */
static void note_list(row *r, akin_json value) {
    cli_json_vector list = {0};
    const bool has_numbers = read_numbers(&value, &list, &(akin_error){0}) == AKIN_OK;
    for (size_t i = 0; has_numbers && i < r->vector->fields->count; i++)
        r->lookalikes |= (unsigned)(r->vector->fields->of[i].dim == list.dim) << i;
}

/* A list may name its field in another letter case. */
static size_t find_field(const akin_field_list *fields, const akin_json_string *key,
                         akin_json value) {
    size_t field = akin_fields_find(fields, key->bytes, key->size);
    for (size_t i = 0; field == fields->count && i < fields->count; i++)
        if (strlen(fields->of[i].name) == key->size &&
            strncasecmp(fields->of[i].name, key->bytes, key->size) == 0 &&
            akin_json_peek(&value) == '[')
            field = i;
    return field;
}

/* Returns the rest of the path below that key, or NULL if the path does not lead through it. */
static const char *path_below(const char *path, const akin_json_string *key) {
    bool leads = strnlen(path, key->size) == key->size && path[key->size] == '.';
    return leads && memcmp(path, key->bytes, key->size) == 0 ? path + key->size + 1 : NULL;
}

static akin_status check_priority(const row *r, const akin_json_string *key, akin_error *err) {
    char name[16] = "";
    if (key->size < sizeof name)
        memcpy(name, key->bytes, key->size);
    const bool is_list = akin_json_peek(&(akin_json){r->json.at}) == '[';
    const size_t chosen = is_list ? r->keys->vector_priority : r->keys->id_priority;
    if (chosen == SIZE_MAX ||
        (is_list ? cli_vector_name_priority : cli_id_name_priority)(name) <= chosen)
        return AKIN_OK;
    return akin_fail(
        err, AKIN_INVALID, "it has \"%s\", which the first row lacks; name the key of the %s", name,
        is_list ? "vectors with --vector-column" : "ids with --id-column, or give --no-ids");
}

static akin_status read_members(row *r, const char *path, size_t depth, akin_error *err);

/* Reads a member as the id, the vector or a field, or else copies it to the attributes. `path`
 * leads from here to the vector. The only item of a list on that path has the key 0. */
static akin_status read_member(row *r, const char *path, size_t depth, bool is_item,
                               akin_error *err) {
    akin_json_string key = {"0", 1, NULL};
    akin_json_peek(&r->json);
    const char *start = r->json.at;
    AKIN_TRY(is_item ? AKIN_OK : akin_json_read_key(&r->json, &key, err));
    const bool is_id = !depth && akin_json_is(&key, r->keys->id),
               is_vector = akin_json_is(&key, path);
    const char *below = path_below(path, &key);
    const akin_field_list *fields = r->vector ? r->vector->fields : NULL;
    /* Where only one field is being read, a row's vector is meant for that. */
    size_t field =
        fields && !(is_vector && fields->count == 1) ? find_field(fields, &key, r->json) : 0;
    /* No attribute can have these names, which are left over when options choose other keys. */
    bool is_dropped = !depth && (akin_json_is(&key, "id") || akin_json_is(&key, "vector"));
    akin_status priority_check =
        depth || is_id || is_vector ? AKIN_OK : check_priority(r, &key, err);
    free(key.decoded);
    if (fields && (field < fields->count || is_vector))
        return field < fields->count ? read_field(r, field, err) : lacks_fields(fields, err);
    if (is_id || is_vector)
        return is_id ? read_id(r, err) : read_vector(r, r->vector, err);
    AKIN_TRY(priority_check);
    const char first = akin_json_peek(&r->json);
    char *const before = r->end;
    akin_json value = r->json;
    if (r->end[-1] != '{' && r->end[-1] != '[')
        *r->end++ = ',';
    if (below && (first == '{' || first == '[')) {
        char *inner = r->end = mempcpy(r->end, start, (size_t)(value.at - start));
        AKIN_TRY(read_members(r, below, depth + 1, err));
        r->end = r->end == inner + 2 ? before : r->end;
        return AKIN_OK;
    }
    AKIN_TRY(akin_json_skip(&r->json, err));
    if (fields && first == '[')
        note_list(r, value);
    r->end = is_dropped ? before : mempcpy(r->end, start, (size_t)(r->json.at - start));
    return AKIN_OK;
}

static akin_status read_members(row *r, const char *path, size_t depth, akin_error *err) {
    const char *brackets = depth && akin_json_peek(&r->json) == '[' ? "[]" : "{}";
    *r->end++ = brackets[0];
    for (size_t index = 0;; index++) {
        bool more;
        AKIN_TRY(akin_json_next(&r->json, brackets, index, &more, err));
        if (!more)
            break;
        AKIN_TRY(read_member(r, path, depth, *brackets == '[', err));
    }
    *r->end++ = brackets[1];
    return AKIN_OK;
}

static akin_status read_row(row *r, akin_error *err) {
    bool bare = r->vector && akin_json_peek(&r->json) == '[';
    const akin_field_list *fields = r->vector ? r->vector->fields : NULL;
    if (bare && fields)
        return lacks_fields(fields, err);
    AKIN_TRY(bare ? read_vector(r, r->vector, err) : read_members(r, r->keys->vector, 0, err));
    AKIN_TRY(akin_json_end(&r->json, err));
    if (fields && r->label.named && r->lookalikes & ~r->label.named)
        return akin_fail(err, AKIN_INVALID,
                         "it lacks the field \"%s\", but has another list as long; correct that "
                         "key, or give the field as null",
                         fields->of[__builtin_ctz(r->lookalikes & ~r->label.named)].name);
    if (fields)
        return r->label.named ? AKIN_OK : lacks_fields(fields, err);
    if (r->vector && r->vector->dim == 0)
        return akin_fail(err, AKIN_INVALID,
                         "it has no key \"%s\"; a row is {\"id\": ..., \"vector\": [...], "
                         "...}, unless it goes to a collection with fields, which --field creates",
                         r->keys->vector);
    return AKIN_OK;
}

akin_status cli_json_row(const cli_lines *lines, const cli_json_keys *keys, cli_json_vector *vector,
                         cli_labels *labels, akin_error *err) {
    char *room = malloc(lines->length + 3);
    row r = {{lines->text}, keys, vector, {.attributes = room, .line = lines->number}, .end = room};
    akin_status status = room ? read_row(&r, err) : cli_no_memory("it", err);
    r.label.attributes = NULL;
    if (status == AKIN_OK && labels && r.end > room + 2) {
        *r.end = 0;
        if (strcmp(keys->id, "_id") == 0 && strstr(room, "\"$date\""))
            status = cli_copy_with_iso_dates(room, &r.label.attributes, err);
        else if (!(r.label.attributes = strdup(room)))
            status = cli_no_memory("it", err);
    }
    free(room);
    if (status == AKIN_OK && labels) {
        cli_labels_add(labels, &r.label);
        return AKIN_OK;
    }
    free(r.label.string);
    return status == AKIN_OK ? status : cli_lines_locate_error(lines, err);
}
