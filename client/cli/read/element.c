#include "client/cli/read/element.h"

#include "kernels/common/values.h"
#include "protocol/common.h"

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

size_t cli_convert_integers(cli_element element, const void *values, size_t count, void *out) {
    const uint64_t sign = element.kind == CLI_SIGNED ? UINT64_C(1) << (8 * element.size - 1) : 0;
    size_t first_inexact = count;
    for (size_t i = count; i--;) {
        uint64_t bits = 0;
        memcpy(&bits, (const char *)values + i * element.size, element.size);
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

void cli_values_to_f32(akin_type type, const void *values, size_t count, float *out) {
    for (size_t i = 0, size = akin_type_size(type); i < count; i++) {
        union {
            double f64;
            float f32;
            uint16_t f16;
        } aligned;
        out[i] = (float)akin_load(type, memcpy(&aligned, (const char *)values + i * size, size), 0);
    }
}
