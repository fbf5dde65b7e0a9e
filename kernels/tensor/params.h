/* A kernel's parameters: how they are declared, and their values in one call. */
#pragma once

#include "protocol/error.h"

typedef enum {
    AKIN_PARAM_NUMBER,
    AKIN_PARAM_INTEGER,
    AKIN_PARAM_SWITCH,
    AKIN_PARAM_SIZES,
    AKIN_PARAM_TYPE,
    AKIN_PARAM_CHOICE,
    AKIN_PARAM_KINDS,
} akin_param_kind;

typedef struct {
    const char *name; /* NULL ends a list. */
    akin_param_kind kind;
    const char *preset;  /* Its default, or NULL if it has none that is always the same. */
    const char *choices; /* Separated by commas. */
    bool required;
} akin_param_def;

/* It has no padding, so equal values have equal bytes. */
typedef struct {
    double number;
    size_t count; /* How many `integers` there are. A number that is not whole has none. */
    int64_t integers[AKIN_MAX_RANK]; /* For a type or a choice, its number. */
    size_t is_set, is_given;         /* A default is set, but not given. */
} akin_param_value;

const char *akin_param_kind_name(akin_param_kind kind);

/* Each refuses what does not suit the parameter's kind. */
akin_status akin_param_from_number(const akin_param_def *param, double number,
                                   akin_param_value *out, akin_error *err);
akin_status akin_param_from_integer(const akin_param_def *param, int64_t integer,
                                    akin_param_value *out, akin_error *err);
akin_status akin_param_from_text(const akin_param_def *param, const char *text,
                                 akin_param_value *out, akin_error *err);
akin_status akin_param_refuse(const akin_param_def *param, akin_error *err);
