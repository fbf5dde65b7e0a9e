/* What this process may use of the machine. */
#pragma once

#include <stddef.h>

size_t akin_host_processors(void);
/* Physical memory, or the limit of the process's control group if that is lower. */
size_t akin_host_memory(void);
void akin_host_processor_name(char *name, size_t capacity);
