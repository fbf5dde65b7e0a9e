#include "kernels/tensor/params.h"

#include "protocol/shape.h"
#include "protocol/text.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name, *wanted;
} kinds[AKIN_PARAM_KINDS] = {
    [AKIN_PARAM_NUMBER] = {"number", "a number"},
    [AKIN_PARAM_INTEGER] = {"integer", "an integer"},
    [AKIN_PARAM_SWITCH] = {"switch", "true or false"},
    [AKIN_PARAM_SIZES] = {"sizes", "an integer, or a list of up to 8"},
    [AKIN_PARAM_TYPE] = {"type", "one of " AKIN_KERNEL_TYPES},
    [AKIN_PARAM_CHOICE] = {"choice", "one of "},
};

const char *akin_param_kind_name(akin_param_kind kind) {
    return kinds[kind].name;
}

akin_status akin_param_refuse(const akin_param_def *param, akin_error *err) {
    return akin_fail(err, AKIN_INVALID, "the parameter \"%s\" must be %s%s", param->name,
                     kinds[param->kind].wanted, param->choices ? param->choices : "");
}

static akin_status take(int64_t integer, akin_param_value *out) {
    *out = (akin_param_value){(double)integer, 1, {integer}, .is_set = true};
    return AKIN_OK;
}

akin_status akin_param_from_integer(const akin_param_def *param, int64_t integer,
                                    akin_param_value *out, akin_error *err) {
    bool suits = param->kind == AKIN_PARAM_SWITCH
                     ? integer == 0 || integer == 1
                     : param->kind != AKIN_PARAM_TYPE && param->kind != AKIN_PARAM_CHOICE;
    return suits ? take(integer, out) : akin_param_refuse(param, err);
}

akin_status akin_param_from_number(const akin_param_def *param, double number,
                                   akin_param_value *out, akin_error *err) {
    if (param->kind == AKIN_PARAM_NUMBER) {
        *out = (akin_param_value){number, .is_set = true};
        return AKIN_OK;
    }
    bool is_whole = fabs(number) <= 0x1p53 && number == floor(number);
    return is_whole ? akin_param_from_integer(param, (int64_t)number, out, err)
                    : akin_param_refuse(param, err);
}

akin_status akin_param_from_text(const akin_param_def *param, const char *text,
                                 akin_param_value *out, akin_error *err) {
    if (param->kind == AKIN_PARAM_CHOICE) {
        int index = akin_text_choice(param->choices, text, false);
        return index < 0 ? akin_param_refuse(param, err) : take(index, out);
    }
    if (param->kind == AKIN_PARAM_TYPE) {
        akin_type type = akin_type_from_name(text);
        return type == AKIN_TYPE_DEFAULT ? akin_param_refuse(param, err) : take(type, out);
    }
    if (param->kind == AKIN_PARAM_SWITCH && (!strcmp(text, "true") || !strcmp(text, "false")))
        return take(text[0] == 't', out);
    char *end;
    errno = 0;
    long long integer = strtoll(text, &end, 10);
    if (end != text && !*end && !errno)
        return akin_param_from_integer(param, integer, out, err);
    double number = strtod(text, &end);
    return end != text && !*end ? akin_param_from_number(param, number, out, err)
                                : akin_param_refuse(param, err);
}
