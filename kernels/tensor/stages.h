/* The registry's rows for the kernels of kernels/common/kernels.h. They work on collections and not
 * on tensors, so the engine plans them, and a chain cannot name them. */
#pragma once

#include "kernels/common/kernels.h"
#include "kernels/tensor/kernel.h"

extern const akin_kernel_def akin_stages[AKIN_KERNEL_COUNT];
