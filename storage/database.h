/* What reading and writing a file share. */
#pragma once

#include "storage/commit_count.h"
#include "storage/erase.h"
#include "storage/file.h"
#include "storage/path.h"

#include <sqlite3.h>

#define AKIN_APPLICATION_ID 1634429294 /* "akin" */

struct akin_file {
    char *folder, *name, *path, *log_path, *unfinished_path;
    akin_file_kind kind;
    sqlite3 *database; /* NULL while it is suspended. */
    akin_page_eraser eraser;
    sqlite3_stmt *select, *look_up, *put, *remove, *describe;
    bool logs;        /* It is in WAL mode, as it is from its second transaction on. */
    bool unfinished;  /* It has had no commit, and lies under its other path. */
    bool rolls_back;  /* Its open transaction, if it has one, has been given up. */
    bool makes_log;   /* Opening it made an empty write-ahead log, and it is not yet known to be
                         sound. */
    bool accepted;    /* It is known to be sound, so its log may be copied into it. */
    bool ignores_log; /* It is only to be read, and as if it had no log. */
    bool has_deleted_rows;
    bool numbers_commits; /* Its header has the column for that, which earlier releases' lack. */
    bool has_count;       /* The count beside it has been written, and is `acknowledged`. */
    int64_t commits;      /* The number of the last. */
    int64_t acknowledged; /* The last commit that is known to have been synced. */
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

akin_status akin_read_commit_count(const char *folder, const char *name, akin_commit_count *out,
                                   akin_error *err);
/* Connects, and fills in `header`, `digest`, `commits` and what kind of file it is. */
akin_status akin_file_read_header(akin_file *file, akin_error *err);
/* The same, and readies it for akin_file_read. `counted` is what the count beside it says. */
akin_status akin_file_begin_reading(akin_file *file, int64_t counted, akin_error *err);
/* Opens a suspended file again, unless it has changed meanwhile. */
akin_status akin_file_resume(akin_file *file, akin_error *err);
/* Refuses an open file whose path no longer leads to it. */
akin_status akin_file_check_in_place(const akin_file *file, bool log_too, akin_error *err);
/* Suspends an accepted file for the last time, after which the operator may move it. */
void akin_file_release(akin_file *file);
/* Deletes what a collection has beside its file. */
akin_status akin_file_delete_remains(const char *folder, const char *name, akin_error *err);

/* Whether it is as `akin backup` left it. A count beside it is then another file's. */
static inline bool akin_file_is_backup(const akin_file *file) {
    return !file->logs && !file->numbers_commits;
}

int64_t akin_row_checksum(const akin_file_row *row);
int64_t akin_header_checksum(const akin_file_header *header, int64_t digest);
