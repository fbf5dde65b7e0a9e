/* Reads the outline of a cubin, which is an ELF file. Needs no CUDA. */
#pragma once

#include "protocol/error.h"

bool akin_is_elf(const char *bytes, size_t size);
/* Also checks that every part of the cubin lies within its bytes. */
akin_status akin_cubin_read_capability(const char *bytes, size_t size, int *out, akin_error *err);
akin_status akin_cubin_check(const char *bytes, size_t size, const char *entry, akin_error *err);
