/* The CPU back end's memory. It is mapped, so that untouched pages cost nothing and released ones
 * go straight back. */
#pragma once

#include "kernels/common/kernels.h"

/* Maps memory that munmap releases. Returns NULL and sets errno if there is no room. */
void *akin_pages_map(size_t bytes);

/* Asks for huge pages, which are faster to scan, for the segments that these rows fill. A small
 * collection gets none, because its first row would occupy several. */
void akin_pages_expect_rows(const akin_store_args *rows);
