#include "protocol/fields.h"

#include "protocol/common.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A line of JSON has a key for each field beside these. */
static const char *const reserved[] = {"id", "attributes", "where", "only", "exclude"};

static akin_status check_name(const char *name, akin_error *err) {
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";
    bool sound = name[0] && name[0] != '-' && strlen(name) < AKIN_FIELD_NAME_BYTES &&
                 name[strspn(name, allowed)] == 0;
    for (size_t i = 0; i < AKIN_COUNT(reserved); i++)
        sound &= strcmp(name, reserved[i]) != 0;
    if (sound)
        return AKIN_OK;
    return akin_fail(
        err, AKIN_INVALID,
        "\"%.80s\" cannot name a field; use 1 to 64 ASCII letters, digits, '_', '.' "
        "and, after the first, '-', other than id, attributes, where, only and exclude",
        name);
}

akin_status akin_fields_add(akin_field_list *fields, const char *name, size_t dim,
                            akin_metric metric, akin_type type, akin_error *err) {
    AKIN_TRY(check_name(name, err));
    if (akin_fields_find(fields, name, strlen(name)) < fields->count)
        return akin_fail(err, AKIN_INVALID, "the field \"%s\" is given twice", name);
    if (fields->count == AKIN_MAX_FIELDS)
        return akin_fail(err, AKIN_INVALID, "a collection has at most %d fields", AKIN_MAX_FIELDS);
    if (dim < 1 || dim > AKIN_MAX_DIM)
        return akin_fail(err, AKIN_INVALID,
                         "the dimension of the field \"%s\" must be from 1 to %d", name,
                         AKIN_MAX_DIM);
    if ((unsigned)metric > AKIN_L2 || (unsigned)type > AKIN_U8)
        return akin_fail(err, AKIN_INVALID,
                         "the field \"%s\" must have the metric cosine, dot or l2, and the type "
                         "f32, f16, bf16, f8, i8 or u8",
                         name);
    akin_field *field = &fields->of[fields->count++];
    *field = (akin_field){.dim = (uint32_t)dim, .metric = metric, .type = type};
    snprintf(field->name, sizeof field->name, "%s", name);
    return AKIN_OK;
}

akin_status akin_fields_add_text(akin_field_list *fields, const char *text, akin_error *err) {
    char copy[256], *rest = copy, *end = NULL;
    snprintf(copy, sizeof copy, "%s", text);
    const char *name = strsep(&rest, ":"), *size = strsep(&rest, ":");
    const char *metric_name = strsep(&rest, ":"), *type_name = rest;
    size_t dim = size && isdigit((unsigned char)*size) ? strtoull(size, &end, 10) : 0;
    akin_metric metric = akin_metric_from_name(metric_name ? metric_name : "");
    akin_type type = akin_type_from_name(type_name ? type_name : "");
    if (!end || *end || (metric_name && *metric_name && !metric) || (type_name && !type))
        return akin_fail(err, AKIN_INVALID,
                         "a field is NAME:DIM[:METRIC[:TYPE]], such as text:768:cosine:f16, not "
                         "\"%.100s\"",
                         text);
    return akin_fields_add(fields, name, dim, metric, type, err);
}

size_t akin_fields_find(const akin_field_list *fields, const char *name, size_t length) {
    size_t at = 0;
    while (at < fields->count && (strlen(fields->of[at].name) != length ||
                                  memcmp(fields->of[at].name, name, length) != 0))
        at++;
    return at;
}

akin_fields_text akin_fields_describe(const akin_field_list *fields) {
    akin_fields_text out = {""};
    for (size_t i = 0, at = 0; i < fields->count; i++) {
        const akin_field *field = &fields->of[i];
        at += (size_t)snprintf(out.text + at, sizeof out.text - at, "%s%s:%u:%s:%s", i ? " " : "",
                               field->name, field->dim, akin_metric_name(field->metric),
                               akin_type_name(field->type));
    }
    return out;
}

akin_fields_text akin_fields_names(const akin_field_list *fields) {
    akin_fields_text out = {""};
    for (size_t i = 0, at = 0; i < fields->count; i++)
        at += (size_t)snprintf(out.text + at, sizeof out.text - at, "%s%s", i ? ", " : "",
                               fields->of[i].name);
    return out;
}

size_t akin_field_offset(const akin_field_list *fields, size_t field) {
    size_t offset = 0;
    for (size_t i = 0; i < field; i++)
        offset += akin_field_bytes(&fields->of[i]);
    return offset;
}
