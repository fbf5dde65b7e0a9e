/* The loops of avx2.c that avx512.c uses too. isa.h describes them. */
#pragma once

#include "kernels/cpu/isa.h"

void akin_avx2_widen(akin_type type, const void *values, size_t count, double *out);
double akin_avx2_ordered_sum(bool l2, const double *query, akin_type type, const void *row,
                             size_t count);
void akin_avx2_add_halves(const uint16_t *halves, size_t count, float *sums);
void akin_avx2_multiply(const float *a, const float *b, size_t depth, float *sums);
void akin_avx2_add_row(double weight, const double *row, size_t count, double *sums);
float akin_avx2_encode(const double *values, double factor, const float *centre, size_t pitch,
                       double least_peak, int8_t *codes, akin_measures *measures);
void akin_avx2_make_mask_words(const akin_search_args *args, uint32_t filter, uint32_t first);
