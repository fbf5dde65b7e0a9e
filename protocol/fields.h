/* The fields of a collection whose rows have several vectors. */
#pragma once

#include "protocol/error.h"

enum { AKIN_FIELD_NAME_BYTES = 65 };

typedef enum { AKIN_DENSE_FIELD, AKIN_FIELD_KINDS } akin_field_kind_id;

/* The metric and the type are at zero if they have not been given. */
typedef struct {
    char name[AKIN_FIELD_NAME_BYTES];
    uint32_t dim;
    akin_metric metric;
    akin_type type;
    akin_field_kind_id kind;
} akin_field;

/* The fields of a collection. Requests, replies and files list none for a plain collection. */
typedef struct {
    uint32_t count;
    akin_field of[AKIN_MAX_FIELDS];
} akin_field_list;

/* Checks the field, and that its name is new. */
akin_status akin_fields_add(akin_field_list *fields, const char *name, size_t dim,
                            akin_metric metric, akin_type type, akin_error *err);
/* The same for NAME:DIM[:METRIC[:TYPE]]. */
akin_status akin_fields_add_text(akin_field_list *fields, const char *text, akin_error *err);
/* Returns the index of the field, or fields->count if there is none of that name. */
size_t akin_fields_find(const akin_field_list *fields, const char *name, size_t length);

typedef struct {
    char text[AKIN_MAX_FIELDS * (AKIN_FIELD_NAME_BYTES + 24)];
} akin_fields_text;

/* "image:512:cosine:f32 text:768:dot:f16", or just "image, text". */
akin_fields_text akin_fields_describe(const akin_field_list *fields);
akin_fields_text akin_fields_names(const akin_field_list *fields);

/* A row as files hold it has each field's values in turn, and then a byte for each that says
 * whether the row has it. This is where a field begins there, or with `count` where they end. */
size_t akin_field_offset(const akin_field_list *fields, size_t field);

static inline size_t akin_field_bytes(const akin_field *field) {
    return field->dim * akin_type_size(field->type);
}
