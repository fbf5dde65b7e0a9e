#include "client/cli/read/element.h"

#include "protocol/common.h"

#include <float.h>
#include <math.h>
#include <string.h>

static const struct {
    const char *numpy, *safetensors;
    cli_element element;
} types[] = {
    {"<f2", "F16", {CLI_NATIVE, AKIN_F16, .size = 2}},
    {"<f4", "F32", {CLI_NATIVE, AKIN_F32, .size = 4}},
    {"<f8", "F64", {CLI_NATIVE, AKIN_F64, .size = 8}},
    {NULL, "BF16", {CLI_NATIVE, AKIN_BF16, .size = 2}},
    {NULL, "F8_E4M3", {CLI_NATIVE, AKIN_F8, .size = 1}},
    {"<c8", "C64", {CLI_NATIVE, AKIN_C64, .size = 8}},
    {"<c16", "C128", {CLI_NATIVE, AKIN_C128, .size = 16}},
    {"|i1", "I8", {CLI_NATIVE, AKIN_I8, .size = 1}},
    {"|u1", "U8", {CLI_NATIVE, AKIN_U8, .size = 1}},
    {"|b1", "BOOL", {CLI_BOOL, AKIN_BOOL, .size = 1}},
    {"<i8", "I64", {CLI_SIGNED, AKIN_I64, .size = 8}},
    {"<i4", "I32", {CLI_SIGNED, AKIN_I64, .size = 4}},
    {"<i2", "I16", {CLI_SIGNED, AKIN_I64, .size = 2}},
    {"<u8", "U64", {CLI_UNSIGNED, AKIN_I64, .size = 8}},
    {"<u4", "U32", {CLI_UNSIGNED, AKIN_I64, .size = 4}},
    {"<u2", "U16", {CLI_UNSIGNED, AKIN_I64, .size = 2}},
};

bool cli_element_named(const char *name, bool for_kernels, cli_element *out) {
    const char *code = name + (*name && strchr("<>|=", *name));
    for (size_t i = 0; i < AKIN_COUNT(types); i++) {
        if (strcmp(name, types[i].safetensors) != 0 &&
            (!types[i].numpy || strcmp(code, types[i].numpy + 1) != 0))
            continue;
        *out = types[i].element;
        out->big_endian = *name == '>';
        if (!for_kernels && out->kind != CLI_NATIVE)
            out->type = AKIN_F32;
        else if (out->size == akin_type_size(out->type) && out->kind != CLI_UNSIGNED)
            out->kind = CLI_NATIVE;
        return for_kernels || (out->type != AKIN_C64 && out->type != AKIN_C128);
    }
    return false;
}

const char *cli_npy_descr_of(akin_type type) {
    for (size_t i = 0; i < AKIN_COUNT(types); i++)
        if (types[i].element.type == type)
            return types[i].numpy;
    return NULL;
}

void cli_swap_bytes(void *values, size_t count, size_t size) {
    unsigned char *value = values;
    for (size_t i = 0; i < count; i++, value += size)
        for (size_t low = 0, high = size - 1; low < high; low++, high--) {
            unsigned char byte = value[low];
            value[low] = value[high];
            value[high] = byte;
        }
}

static uint64_t load_bits(const void *values, size_t index, size_t size) {
    uint64_t bits = 0;
    for (size_t i = 0; i < size; i++)
        bits |= (uint64_t)((const unsigned char *)values)[index * size + i] << (8 * i);
    return bits;
}

size_t cli_convert_integers(cli_element element, const void *values, size_t count, void *out) {
    const uint64_t sign = element.kind == CLI_SIGNED ? UINT64_C(1) << (8 * element.size - 1) : 0;
    size_t first_inexact = count;
    for (size_t i = count; i--;) {
        uint64_t bits = load_bits(values, i, element.size);
        bits = element.kind == CLI_BOOL ? bits != 0 : (bits ^ sign) - sign;
        const bool is_negative = sign && bits > INT64_MAX;
        const uint64_t magnitude = is_negative ? -bits : bits;
        if (element.type == AKIN_I64)
            ((uint64_t *)out)[i] = bits;
        else
            ((float *)out)[i] = is_negative ? -(float)magnitude : (float)magnitude;
        if (element.type == AKIN_I64 ? !sign && bits > INT64_MAX
                                     : bits && magnitude >> __builtin_ctzll(bits) >> FLT_MANT_DIG)
            first_inexact = i;
    }
    return first_inexact;
}

/* Decodes a finite float with the sign above the exponent above the fraction. */
static float small_float(unsigned bits, int exponent_bits, int fraction_bits) {
    int bias = (1 << (exponent_bits - 1)) - 1;
    int exponent = (int)(bits >> fraction_bits) & ((1 << exponent_bits) - 1);
    unsigned fraction = bits & ((1u << fraction_bits) - 1);
    if (exponent)
        fraction |= 1u << fraction_bits;
    float magnitude = ldexpf((float)fraction, (exponent ? exponent : 1) - bias - fraction_bits);
    return bits >> (exponent_bits + fraction_bits) ? -magnitude : magnitude;
}

static float value_to_f32(akin_type type, uint64_t bits) {
    union {
        uint64_t bits;
        float f32;
        double f64;
    } value = {.bits = type == AKIN_BF16 ? bits << 16 : bits};
    switch (type) {
    case AKIN_F16:
        if ((bits & 0x7C00) == 0x7C00)
            return bits & 0x3FF ? NAN : bits & 0x8000 ? -INFINITY : INFINITY;
        return small_float((unsigned)bits, 5, 10);
    case AKIN_F8:
        return (bits & 0x7F) == 0x7F ? NAN : small_float((unsigned)bits, 4, 3);
    case AKIN_I8:
        return (int8_t)bits;
    case AKIN_U8:
        return (uint8_t)bits;
    case AKIN_F64:
        return (float)value.f64;
    default:
        return value.f32;
    }
}

void cli_values_to_f32(akin_type type, const void *values, size_t count, float *out) {
    for (size_t i = 0, size = akin_type_size(type); i < count; i++)
        out[i] = value_to_f32(type, load_bits(values, i, size));
}
