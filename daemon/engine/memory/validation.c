#include "daemon/engine/memory/validation.h"

#include <stdio.h>

static const char *range_of(akin_type type) {
    switch (type) {
    case AKIN_F16:
        return "-65504 to 65504";
    case AKIN_F8:
        return "-448 to 448";
    case AKIN_I8:
        return "-128 to 127";
    default:
        return "0 to 255";
    }
}

double akin_input_value(const akin_input *vector, size_t column) {
    union {
        double f64;
        float f32;
        uint16_t bits;
    } aligned;
    size_t size = akin_type_size(vector->type);
    memcpy(&aligned, akin_address(akin_buffer_at(vector->values, column * size)), size);
    return akin_load(vector->type, &aligned, 0);
}

uint32_t akin_validation_on_host(const akin_input *vector) {
    uint32_t validation = AKIN_VALID;
    for (uint32_t column = 0; column < vector->dim && validation == AKIN_VALID; column++)
        validation = akin_validation(column, akin_validate_value(akin_input_value(vector, column)));
    return validation;
}

akin_status akin_validation_fail(uint32_t validation, const char *noun, size_t number,
                                 const akin_input *vector, akin_type stored, akin_error *err) {
    const char *type = akin_type_name(stored);
    uint32_t column = akin_validation_column(validation);
    double value = akin_input_value(vector, column);
    char where[64];
    snprintf(where, sizeof where, "%s %zu, column %u", noun, number, column);

    switch (akin_validation_flaw(validation)) {
    case AKIN_FLAW_NAN:
        return akin_fail(err, AKIN_INVALID, "%s is NaN; values must be finite", where);
    case AKIN_FLAW_INFINITE:
        return akin_fail(err, AKIN_INVALID, "%s is infinite; values must be finite", where);
    case AKIN_FLAW_HUGE:
        return akin_fail(err, AKIN_INVALID,
                         "%s is %.8g, but magnitudes may be at most 1e15; check the input's type, "
                         "or scale it down",
                         where, value);
    case AKIN_FLAW_RANGE:
        return akin_fail(err, AKIN_INVALID,
                         "%s is %.8g, but %s holds only %s; store a wider type, such as f32", where,
                         value, type, range_of(stored));
    case AKIN_FLAW_FRACTION:
        return akin_fail(err, AKIN_INVALID,
                         "%s is %.8g, but %s holds only whole numbers; round the vectors, or store "
                         "a type such as f16",
                         where, value, type);
    default:
        return akin_fail(err, AKIN_INVALID,
                         "%s %zu is too small for %s, which would round all of it to zero; scale "
                         "the vectors up, or store a wider type",
                         noun, number, type);
    }
}
