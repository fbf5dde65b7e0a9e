/* A database that is on no disk: each page that SQLite writes goes into a frame for a client, with
 * its offset in the file. That is how a backup is made.
 *
 * Building the file in the data folder first would need room for a second copy, on a disk that is
 * often nearly full just when a backup is wanted. Sending the live file would keep its log from
 * being emptied, and would not work once that file has been lost. */
#pragma once

#include "protocol/writer.h"

#include <sqlite3.h>

/* Opens an empty database, which takes one transaction without a journal. Rows must be inserted in
 * rising order. Before each statement, `pages` must have a list open. Returns SQLite's result.
 * Only one thread at a time may call this. */
int akin_stream_open_database(akin_writer *pages, sqlite3 **out);
