/* Seeded random numbers, the same on every machine. */
#pragma once

#include <math.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t state;
} test_random;

/* Steele, Lea and Flood's SplitMix64. */
static inline uint64_t random_bits(test_random *random) {
    uint64_t bits = random->state += 0x9E3779B97F4A7C15u;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9u;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBu;
    return bits ^ bits >> 31;
}

static inline size_t random_below(test_random *random, size_t end) {
    return random_bits(random) % end;
}

/* In [0, 1). */
static inline double random_unit(test_random *random) {
    return (double)(random_bits(random) >> 11) * 0x1p-53;
}

/* Roughly normal, with mean 0 and variance 1: the sum of four uniform numbers. */
static inline double random_normal(test_random *random) {
    uint64_t bits = random_bits(random), sum = 0;
    for (int i = 0; i < 4; i++)
        sum += bits >> 16 * i & 0xFFFF;
    return ((double)sum / 65535 - 2) * sqrt(3);
}
