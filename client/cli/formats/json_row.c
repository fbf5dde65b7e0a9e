#include "client/cli/formats/json_row.h"

#include "client/cli/formats/numbers.h"
#include "client/json/scan.h"
#include "protocol/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

typedef struct {
    akin_json json;
    const cli_json_keys *keys;
    cli_json_vector *vector;
    cli_label label;
    bool has_id, names_a_field;
    char *end; /* Of the attributes so far, which are copied as they are written. */
    const char *lookalikes[AKIN_MAX_FIELDS];
} row;

static akin_status no_memory(akin_error *err) {
    return akin_fail(err, AKIN_EXHAUSTED, "no memory for it");
}

static akin_status read_numbers(akin_json *json, cli_json_vector *vector, akin_error *err) {
    for (;; vector->dim++) {
        bool more;
        akin_json_number number;
        AKIN_TRY(akin_json_next(json, "[]", vector->dim, &more, err));
        if (!more)
            return AKIN_OK;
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
             : no_memory(err);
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
    r->names_a_field = true;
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
    bool sound = id.size >= 1 && id.size <= AKIN_MAX_ID_BYTES && !memchr(id.bytes, 0, id.size);
    r->label.kind = AKIN_IDS_STRING;
    r->label.string = strndup(id.bytes, id.size);
    free(id.decoded);
    if (!sound)
        return akin_fail(err, AKIN_INVALID, "its \"id\" must have 1 to %d bytes, and no NUL",
                         AKIN_MAX_ID_BYTES);
    return r->label.string ? AKIN_OK : no_memory(err);
}

static akin_status read_id(row *r, akin_error *err) {
    akin_json_number number;
    if (r->has_id)
        return akin_fail(err, AKIN_INVALID, "it has \"id\" twice");
    r->has_id = true;
    if (r->keys->no_ids)
        return akin_json_copy(&r->json, NULL, NULL, err);
    if (akin_json_peek(&r->json) == '"')
        return read_string_id(r, err);
    if (akin_json_peek(&r->json) == 'n')
        return akin_json_copy(&r->json, NULL, NULL, err);
    const char *start = r->json.at;
    akin_status status = akin_json_read_number(&r->json, &number, err);
    if (status == AKIN_OK && r->keys->string_ids) {
        r->label.kind = AKIN_IDS_STRING;
        r->label.string = strndup(start, (size_t)(r->json.at - start));
        return r->label.string ? AKIN_OK : no_memory(err);
    }
    if (status != AKIN_OK || !number.fits)
        return akin_fail(err, AKIN_INVALID,
                         "its \"id\" is %.*s, but must be a 64-bit integer or a string in quotes",
                         (int)akin_min(strcspn(start, ",}"), 40), start);
    r->label.kind = AKIN_IDS_INTEGER;
    r->label.integer = number.integer;
    return AKIN_OK;
}

/* An attribute that is a list of numbers, as long as some field, may be that field misspelt. */
static void note_list(row *r, akin_json value, const char *key) {
    cli_json_vector list = {0};
    akin_error unfit;
    if (read_numbers(&value, &list, &unfit) != AKIN_OK)
        return;
    for (size_t i = 0; i < r->vector->fields->count; i++)
        r->lookalikes[i] = r->vector->fields->of[i].dim == list.dim ? key : r->lookalikes[i];
}

static void warn_of_lookalikes(const row *r, cli_labels *labels) {
    for (size_t i = 0; i < AKIN_MAX_FIELDS && !labels->has_doubted_a_key; i++) {
        if (!r->lookalikes[i] || r->label.fields >> i & 1)
            continue;
        char key[AKIN_FIELD_NAME_BYTES];
        snprintf(key, sizeof key, "%.*s", (int)strcspn(r->lookalikes[i], ":"), r->lookalikes[i]);
        akin_text_defuse(key);
        fprintf(stderr,
                "akin: line %zu lacks the field \"%s\"; its %s is as long, but is no field\n",
                r->label.line, r->vector->fields->of[i].name, key);
        labels->has_doubted_a_key = true;
    }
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

static akin_status read_member(row *r, akin_error *err) {
    akin_json_string key;
    akin_json_peek(&r->json);
    const char *start = r->json.at;
    AKIN_TRY(akin_json_read_key(&r->json, &key, err));
    bool is_id = akin_json_is(&key, r->keys->id), is_vector = akin_json_is(&key, r->keys->vector);
    const akin_field_list *fields = r->vector ? r->vector->fields : NULL;
    size_t field = fields ? find_field(fields, &key, r->json) : 0;
    bool is_dropped = (r->keys->drops_id && akin_json_is(&key, "id")) ||
                      (r->keys->drops_vector && akin_json_is(&key, "vector"));
    free(key.decoded);
    if (fields && (field < fields->count || is_vector))
        return field < fields->count ? read_field(r, field, err) : lacks_fields(fields, err);
    if (is_id || is_vector)
        return is_id ? read_id(r, err) : read_vector(r, r->vector, err);
    akin_json value = r->json;
    AKIN_TRY(akin_json_copy(&r->json, NULL, NULL, err));
    if (is_dropped)
        return AKIN_OK;
    if (fields && akin_json_peek(&value) == '[')
        note_list(r, value, start);
    *r->end = r->end == r->label.attributes ? '{' : ',';
    r->end = mempcpy(r->end + 1, start, (size_t)(r->json.at - start));
    return AKIN_OK;
}

static akin_status read_members(row *r, akin_error *err) {
    for (size_t index = 0;; index++) {
        bool more;
        AKIN_TRY(akin_json_next(&r->json, "{}", index, &more, err));
        if (!more)
            return AKIN_OK;
        AKIN_TRY(read_member(r, err));
    }
}

static akin_status read_row(row *r, akin_error *err) {
    bool bare = r->vector && akin_json_peek(&r->json) == '[';
    if (bare && strchr("{[", akin_json_peek(&(akin_json){r->json.at + 1})))
        return akin_fail(err, AKIN_INVALID,
                         "it begins one JSON array; read the file with --format json");
    const akin_field_list *fields = r->vector ? r->vector->fields : NULL;
    if (bare && fields)
        return lacks_fields(fields, err);
    AKIN_TRY(bare ? read_vector(r, r->vector, err) : read_members(r, err));
    AKIN_TRY(akin_json_end(&r->json, err));
    if (fields)
        return r->names_a_field ? AKIN_OK : lacks_fields(fields, err);
    if (r->vector && r->vector->dim == 0)
        return akin_fail(err, AKIN_INVALID,
                         "it has no key \"%s\"; a row is {\"id\": ..., \"vector\": [...], "
                         "...}, unless it goes to a collection with fields, which --field creates",
                         r->keys->vector);
    return AKIN_OK;
}

static bool looks_whole(const cli_lines *lines) {
    size_t end = lines->length;
    while (end > 1 && strchr(" \t", lines->text[end - 1]))
        end--;
    return strchr("}]", lines->text[end - 1]) != NULL;
}

akin_status cli_json_row(const cli_lines *lines, const cli_json_keys *keys, cli_json_vector *vector,
                         cli_labels *labels, akin_error *err) {
    char *room = malloc(lines->length + 2);
    row r = {{lines->text}, keys, vector, {.attributes = room, .line = lines->number}, .end = room};
    akin_status status = room ? read_row(&r, err) : no_memory(err);
    r.label.attributes = NULL;
    if (status == AKIN_OK && r.end != room) {
        *r.end++ = '}';
        r.label.attributes = strndup(room, (size_t)(r.end - room));
        status = r.label.attributes ? AKIN_OK : no_memory(err);
    }
    free(room);
    if (status == AKIN_OK) {
        warn_of_lookalikes(&r, labels);
        cli_labels_add(labels, &r.label);
        return AKIN_OK;
    }
    free(r.label.string);
    if (lines->are_items)
        return cli_lines_blame(lines, err);
    if (strchr(lines->text, '\r'))
        akin_error_set(err, status, "%s; lines must end in LF or CRLF, not CR alone", err->message);
    else if (!looks_whole(lines))
        akin_error_set(
            err, status,
            "%s; JSON Lines has one whole row a line, and other JSON needs --format json",
            err->message);
    return cli_lines_blame(lines, err);
}
