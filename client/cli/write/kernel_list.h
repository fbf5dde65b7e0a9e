/* Prints the result of akin_kernel_list for people. */
#pragma once

#include "akin.h"

#include <stdio.h>

/* Prints a table, then the libraries that are missing, then the modules' warnings. */
void cli_print_kernel_list(const akin_value *registry);
/* Prints a module's warning, with its log. */
void cli_print_module_warning(FILE *stream, const akin_value *warning);
/* Prints all that is known of one kernel. */
void cli_print_kernel(const akin_value *kernel);
