/* The daemon's list of kernels, from akin_kernel_list, for people. */
#pragma once

#include "akin.h"

#include <stdio.h>

/* A table, then the libraries that are missing, then the modules' warnings. */
void cli_print_registry(const akin_value *registry);
/* One of those warnings, with its log. */
void cli_print_module_warning(FILE *stream, const akin_value *warning);
/* All that is known of one of its kernels. */
void cli_print_kernel(const akin_value *kernel);
