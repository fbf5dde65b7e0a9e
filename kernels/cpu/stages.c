#include "kernels/cpu/stages.h"

#define DECLARE(NAME, name) extern const akin_stage akin_cpu_##name;
AKIN_KERNELS(DECLARE)

#define ROW(NAME, name) &akin_cpu_##name,
const akin_stage *const akin_cpu_stages[AKIN_KERNEL_COUNT] = {AKIN_KERNELS(ROW)};
