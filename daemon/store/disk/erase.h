/* Erases the bytes of deleted rows from a database file.
 *
 * SQLite's secure_delete zeroes a cell where it lies when it is deleted. But when SQLite rebuilds a
 * page it leaves earlier copies of cells in the page's unused middle, and those outlive the rows.
 * So that part of each page is zeroed on its way into the file. This relies only on SQLite's file
 * format, which is the same however the library was compiled. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* A page that is not part of a tree starts with a page's number. Below this many pages, no number
 * starts with the byte that marks a leaf. */
#define AKIN_MAX_PAGES "218103807"

void akin_erase_unused_part(uint8_t *page, size_t size);
