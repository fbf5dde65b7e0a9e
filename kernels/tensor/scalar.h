/* One value of any type, and conversions as PyTorch makes them. This compiles as CUDA too. */
#pragma once

#include "kernels/common/values.h"

typedef struct {
    double real, imaginary;
    int64_t whole; /* If `is_whole`: exactly, even beyond 2^53. */
    bool is_whole;
} akin_scalar;

AKIN_INLINE uint16_t akin_any_f16_bits(float value) {
#ifndef AKIN_ON_DEVICE
    if (!(fabsf(value) < 65520))
        return (uint16_t)(akin_float_bits(value) >> 31 << 15 | (isnan(value) ? 0x7E00 : 0x7C00));
#endif
    return akin_f16_bits(value);
}

AKIN_INLINE uint16_t akin_any_bf16_bits(float value) {
    uint32_t bits = akin_float_bits(value);
    return (uint16_t)(isnan(value) ? 0x7FC0 : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
}

/* f8 has no infinity, so a value that is too large becomes NaN. */
AKIN_INLINE uint8_t akin_any_f8_bits(float value) {
    uint32_t magnitude = fabsf(value) <= 464 ? akin_round_magnitude(value, 3, -6) : 0x7F;
    return (uint8_t)(akin_float_bits(value) >> 31 << 7 | magnitude);
}

/* For the float types. The narrow ones are reached through f32. */
AKIN_INLINE void akin_put_real(akin_type type, void *values, size_t at, double value) {
    switch (type) {
    case AKIN_F64:
        ((double *)values)[at] = value;
        break;
    case AKIN_F16:
        ((uint16_t *)values)[at] = akin_any_f16_bits((float)value);
        break;
    case AKIN_BF16:
        ((uint16_t *)values)[at] = akin_any_bf16_bits((float)value);
        break;
    case AKIN_F8:
        ((uint8_t *)values)[at] = akin_any_f8_bits((float)value);
        break;
    default:
        ((float *)values)[at] = (float)value;
    }
}

AKIN_INLINE akin_scalar akin_get_scalar(akin_type type, const void *values, size_t at) {
    akin_scalar scalar = {0, 0, 0, false};
    if (type == AKIN_C64 || type == AKIN_C128) {
        akin_type part = type == AKIN_C64 ? AKIN_F32 : AKIN_F64;
        scalar.real = akin_load(part, values, 2 * at);
        scalar.imaginary = akin_load(part, values, 2 * at + 1);
    } else if (type == AKIN_I64) {
        scalar.whole = ((const int64_t *)values)[at];
        scalar.real = (double)scalar.whole;
        scalar.is_whole = true;
    } else {
        scalar.real =
            type == AKIN_BOOL ? ((const uint8_t *)values)[at] != 0 : akin_load(type, values, at);
    }
    return scalar;
}

AKIN_INLINE int64_t akin_scalar_whole(akin_scalar scalar) {
    bool fits = scalar.real >= -0x1p63 && scalar.real < 0x1p63;
    return scalar.is_whole ? scalar.whole : fits ? (int64_t)scalar.real : 0;
}

AKIN_INLINE void akin_put_scalar(akin_type type, void *values, size_t at, akin_scalar scalar) {
    if (type == AKIN_BOOL) {
        ((uint8_t *)values)[at] = scalar.real != 0 || scalar.imaginary != 0;
    } else if (type == AKIN_I8 || type == AKIN_U8) {
        ((uint8_t *)values)[at] = (uint8_t)akin_scalar_whole(scalar);
    } else if (type == AKIN_I64) {
        ((int64_t *)values)[at] = akin_scalar_whole(scalar);
    } else {
        /* Going through f64 would round such an integer twice. */
        bool is_wide = type == AKIN_F64 || type == AKIN_C128;
        double real = scalar.is_whole && !is_wide ? (double)(float)scalar.whole : scalar.real;
        if (type == AKIN_C64 || type == AKIN_C128) {
            akin_put_real(is_wide ? AKIN_F64 : AKIN_F32, values, 2 * at, real);
            akin_put_real(is_wide ? AKIN_F64 : AKIN_F32, values, 2 * at + 1, scalar.imaginary);
        } else {
            akin_put_real(type, values, at, real);
        }
    }
}
