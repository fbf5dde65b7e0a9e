/* The daemon's list of kernels, from akin_kernel_list, for people. */
#pragma once

#include "akin.h"

/* A table, then the libraries that are missing, then the modules' warnings. */
void cli_print_registry(const akin_value *registry);
/* All that is known of one of its kernels. */
void cli_print_kernel(const akin_value *kernel);
