/* The kernels of kernels/common/kernels.h on the CPU.
 *
 * A kernel is an akin_stage: one function that counts its tasks, and one that runs a task. Tasks
 * may run in any order and on any thread, as a GPU's blocks do. daemon/backends/cpu decides which
 * thread runs which; this folder has no threads and allocates nothing.
 *
 * The stages are written once, in plain C. Their inner loops come from an akin_isa (isa.h), a table
 * of functions for each instruction set: plain.c, avx2.c and avx512.c. All three give the same
 * search results, to the bit. The arithmetic that defines them is in kernels/common.
 *
 * Compiling everything for the build machine's processor would have saved the tables, but then one
 * binary could not run on every x86-64. */
#pragma once

#include "kernels/cpu/isa.h"

typedef struct {
    size_t (*tasks)(const akin_kernel_args *args);
    void (*run)(const akin_isa *isa, const akin_kernel_args *args, size_t task);
} akin_stage;

extern const akin_stage *const akin_cpu_stages[AKIN_KERNEL_COUNT];

static inline size_t akin_task_per_query(const akin_kernel_args *args) {
    return args->search.queries;
}

/* Fills out[code_pitch] with a stored row and zeros. */
static inline void akin_widen_row(const akin_isa *isa, const akin_layout *layout, akin_place place,
                                  double *out) {
    isa->widen(layout->type, akin_row_at(layout, place), layout->row_pitch, out);
    memset(out + layout->row_pitch, 0, (layout->code_pitch - layout->row_pitch) * sizeof *out);
}

/* The ordered sum of kernels/common/score.h. */
static inline double akin_ordered_sum(const akin_isa *isa, bool l2, const double *query,
                                      const double *row, size_t pitch) {
    return isa->ordered_sum(l2, query, AKIN_F64, row, pitch);
}

/* The ordered sum of a query and a stored row. */
static inline double akin_row_sum(const akin_isa *isa, const akin_layout *layout, bool l2,
                                  akin_place place, const double *query) {
    return isa->ordered_sum(l2, query, layout->type, akin_row_at(layout, place), layout->row_pitch);
}
