/* What reading and writing a file share. */
#pragma once

#include "storage/file.h"

#include <sqlite3.h>

#define AKIN_APPLICATION_ID 1634429294 /* "akin" */

struct akin_file {
    char *folder, *path, *log_path, *unfinished_path;
    sqlite3 *database;
    sqlite3_stmt *select, *look_up, *put, *remove, *describe;
    bool logs;       /* It is in WAL mode, as it is from its second transaction on. */
    bool unfinished; /* It has had no commit, and lies under its other path. */
    bool rolls_back; /* Its open transaction, if it has one, has been given up. */
    bool makes_log;  /* Opening it made an empty write-ahead log, and it is not yet known to be
                        sound. */
    akin_file_header header;
    int64_t digest; /* As of the last commit. */
    int64_t
        running_digest; /* Of the rows that have been read, or as the transaction leaves them. */
    int64_t rows_read, last_number; /* No row has a greater number. */
};

akin_status akin_file_new(const char *folder, const char *name, akin_file **out, akin_error *err);
/* These two return SQLite's result. */
int akin_file_connect(akin_file *file, const char *path);
int akin_file_disconnect(akin_file *file);

int64_t akin_row_checksum(const akin_file_row *row);
int64_t akin_header_checksum(const akin_file_header *header, int64_t digest);
