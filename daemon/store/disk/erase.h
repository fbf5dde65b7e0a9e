/* Erases the bytes of deleted rows from a database file.
 *
 * SQLite's secure_delete zeroes a row where it lies when it is deleted. But when SQLite rebuilds a
 * page it leaves earlier copies of rows in the page's unused middle, and those outlive the rows. So
 * that part of each page is zeroed on its way into the file. This relies only on SQLite's file
 * format, which is the same however the library was compiled. */
#pragma once

#include <sqlite3.h>

/* A page that is not part of a tree starts with a page's number. Below this many pages, no number
 * starts with the byte that marks a leaf. */
#define AKIN_MAX_PAGES "218103807"

enum { AKIN_PAGE_BYTES = 65536 };

sqlite3_file *akin_main_file(sqlite3 *database);

typedef struct {
    sqlite3_io_methods methods;
    const sqlite3_io_methods *original;
} akin_page_eraser;

/* Hooks the writes of a database that has just been opened. `eraser` must last until it is
 * closed. */
void akin_erase_on_write(sqlite3 *database, akin_page_eraser *eraser);

/* Zeroes the free pages, and the unused part of the others, in a file that was written without
 * these precautions. The file must have been verified, have an empty log, and be closed next. Only
 * bytes that SQLite ignores change, so a crash does no harm. Returns SQLite's result. */
int akin_erase_unused_space(sqlite3 *database);
