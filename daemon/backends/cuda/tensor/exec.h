/* The execution context of a GPU: one role's stream. */
#pragma once

#include "daemon/backends/toolchain.h"

akin_status akin_cuda_exec_open(akin_toolchain *toolchain, akin_role role, akin_exec **out,
                                akin_error *err);
