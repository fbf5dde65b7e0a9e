/* Buffers between SQLite and its files. Small pages keep small commits small, but SQLite makes a
 * system call for each page, and two for each in the log. So neighbouring writes are joined, and a
 * file that is read in order is read ahead.
 *
 * A write may therefore fail in a later call, at the latest in the sync that ends its transaction
 * or checkpoint. SQLite gives that one up either way. */
#pragma once

#include <sqlite3.h>

enum { AKIN_PAGE_BYTES = 4096 };

/* Adds the buffers to a file that a VFS has just opened with these flags. A database's pages also
 * pass through akin_erase_unused_part. Returns SQLite's result. */
int akin_buffer_file(sqlite3_file *file, int flags);

/* Like sqlite3_open_v2, with SQLite's usual VFS and these buffers. */
int akin_open_buffered(const char *path, sqlite3 **out, int flags);
