/* Reading values of every type, and validating and rounding them on their way into a row. */
#pragma once

#include "kernels/common/portable.h"

#define AKIN_MAX_MAGNITUDE 1e15

typedef enum {
    AKIN_FLAW_NONE,
    AKIN_FLAW_NAN,
    AKIN_FLAW_INFINITE,
    AKIN_FLAW_HUGE,
    AKIN_FLAW_RANGE,    /* Outside the stored type's range. */
    AKIN_FLAW_FRACTION, /* Not a whole number, for an integer type. */
    AKIN_FLAW_VANISHES, /* The whole row rounds to zero. */
} akin_flaw;

/* The result of validating a vector packs a column and its flaw. The least of several results is
 * the leftmost flaw. */
#define AKIN_VALID UINT32_MAX

AKIN_INLINE uint32_t akin_validation(uint32_t column, akin_flaw flaw) {
    return flaw == AKIN_FLAW_NONE ? AKIN_VALID : column << 3 | (uint32_t)flaw;
}

AKIN_INLINE uint32_t akin_validation_column(uint32_t validation) {
    return validation >> 3;
}

AKIN_INLINE akin_flaw akin_validation_flaw(uint32_t validation) {
    return (akin_flaw)(validation & 7);
}

AKIN_INLINE float akin_f16_value(uint16_t bits) {
#ifdef AKIN_ON_DEVICE
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
#else
    uint32_t magnitude = bits & 0x7FFFu, sign = (bits & 0x8000u) << 16;
    if (magnitude < 0x400)
        return akin_bits_float(sign | akin_float_bits((float)magnitude * 0x1p-24f));
    uint32_t rebias = magnitude >= 0x7C00 ? 255u - 31 : 127u - 15;
    return akin_bits_float(sign | ((magnitude << 13) + (rebias << 23)));
#endif
}

/* Shifted into place, an e4m3 number is the f16 number 256 times smaller, subnormals included. */
AKIN_INLINE float akin_finite_f8_value(uint8_t bits) {
    return 256 * akin_f16_value((uint16_t)((bits & 0x80u) << 8 | (bits & 0x7Fu) << 7));
}

/* Takes any type but AKIN_F64, so the result is exact. */
AKIN_INLINE float akin_load_f32(akin_type type, const void *values, size_t at) {
    switch (type) {
    case AKIN_F16:
        return akin_f16_value(((const uint16_t *)values)[at]);
    case AKIN_BF16:
        return akin_bits_float((uint32_t)((const uint16_t *)values)[at] << 16);
    case AKIN_F8: {
        uint8_t bits = ((const uint8_t *)values)[at];
        return (bits & 0x7F) == 0x7F ? NAN : akin_finite_f8_value(bits);
    }
    case AKIN_I8:
        return ((const int8_t *)values)[at];
    case AKIN_U8:
        return ((const uint8_t *)values)[at];
    default:
        return ((const float *)values)[at];
    }
}

/* Integers are converted directly, because conversions limit how fast a GPU scores them. */
AKIN_INLINE double akin_load(akin_type type, const void *values, size_t at) {
    if (type == AKIN_I8 || type == AKIN_U8)
        return type == AKIN_I8 ? ((const int8_t *)values)[at] : ((const uint8_t *)values)[at];
    return type == AKIN_F64 ? ((const double *)values)[at] : akin_load_f32(type, values, at);
}

AKIN_INLINE akin_flaw akin_validate_value(double value) {
    if (fabs(value) <= AKIN_MAX_MAGNITUDE)
        return AKIN_FLAW_NONE;
    return isnan(value) ? AKIN_FLAW_NAN : isinf(value) ? AKIN_FLAW_INFINITE : AKIN_FLAW_HUGE;
}

/* The bits of the number nearest to |value| in a small float format. It rounds once, straight from
 * float64. Past the format's range the bits just go on counting. */
AKIN_INLINE uint32_t akin_round_magnitude(double value, int fraction_bits, int least_exponent) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    int exponent = (int)(bits >> 52 & 0x7FF) - 1023;
    exponent = exponent < least_exponent ? least_exponent : exponent;
    double per_step;
    bits = (uint64_t)(1023 + fraction_bits - exponent) << 52;
    memcpy(&per_step, &bits, sizeof per_step);
    uint32_t steps = (uint32_t)akin_nearest(fabs(value) * per_step);
    return ((uint32_t)(exponent - least_exponent) << fraction_bits) + steps;
}

/* The nearest f16, for a value within its range. */
AKIN_INLINE uint16_t akin_f16_bits(float value) {
#ifdef AKIN_ON_DEVICE
    uint16_t bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
#else
    return (uint16_t)(akin_float_bits(value) >> 31 << 15 | akin_round_magnitude(value, 10, -14));
#endif
}

/* Stores `value` as a row's type. A flawed value is stored as 0, so that rows hold finite numbers
 * whatever they were sent. */
AKIN_INLINE akin_flaw akin_store(akin_type type, void *row, size_t column, double value) {
    akin_flaw flaw = akin_validate_value(value);
    value = flaw ? 0 : value;
    uint32_t negative = akin_float_bits((float)value) >> 31, bits; /* -0 too, as in f32. */
    switch (type) {
    case AKIN_F16:
        bits = akin_round_magnitude(value, 10, -14);
        flaw = bits > 0x7BFF ? AKIN_FLAW_RANGE : flaw;
        ((uint16_t *)row)[column] = (uint16_t)(flaw ? 0 : negative << 15 | bits);
        return flaw;
    case AKIN_BF16:
        bits = akin_round_magnitude(value, 7, -126);
        ((uint16_t *)row)[column] = (uint16_t)(negative << 15 | bits);
        return flaw;
    case AKIN_F8:
        bits = akin_round_magnitude(value, 3, -6);
        flaw = bits > 0x7E ? AKIN_FLAW_RANGE : flaw;
        ((uint8_t *)row)[column] = (uint8_t)(flaw ? 0 : negative << 7 | bits);
        return flaw;
    case AKIN_I8:
    case AKIN_U8:
        if (type == AKIN_I8 ? value < -128 || value > 127 : value < 0 || value > 255)
            flaw = AKIN_FLAW_RANGE;
        else if (value != akin_nearest(value))
            flaw = AKIN_FLAW_FRACTION;
        ((uint8_t *)row)[column] = (uint8_t)(flaw ? 0 : (int)value);
        return flaw;
    default:
        ((float *)row)[column] = (float)value;
        return flaw;
    }
}
