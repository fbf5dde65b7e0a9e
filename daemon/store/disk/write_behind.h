/* Hands the pages of a large new file to the kernel on a second thread. Copying them into the page
 * cache takes about as long as SQLite takes to fill them, so the two overlap well.
 *
 * Consecutive pages gather in one buffer while the other is being written. Whatever else SQLite
 * does with the file's contents waits until all have been written, and reports any failure of
 * theirs. Only one file at a time is written in this way, which bounds the memory and the
 * threads. */
#pragma once

#include "daemon/store/disk/erase.h"

typedef struct akin_write_behind akin_write_behind;

/* Hooks in below the eraser of a database that has no log, and writes to that file through
 * `descriptor`. Returns NULL if a file has the thread already, or if there is no memory. SQLite
 * then goes on writing the pages itself. */
akin_write_behind *akin_write_behind_begin(akin_page_eraser *eraser, int descriptor);
/* Call this before the database is closed. Pages that no sync has covered may be dropped. Accepts
 * NULL. */
void akin_write_behind_end(akin_write_behind *behind);
