/* The private state of an akin_file, and the functions that the files of disk/ share. */
#pragma once

#include "daemon/store/disk/buffered.h"
#include "daemon/store/disk/commit_count.h"
#include "daemon/store/disk/file.h"

#include <errno.h>

#define AKIN_APPLICATION_ID 1634429294 /* "akin" */
/* A header whose `next_number` has reached this is taken for damaged. */
#define AKIN_ROW_NUMBER_LIMIT (INT64_MAX / 2)

typedef struct {
    uint8_t *bytes;
    size_t size, capacity;
} akin_run_bytes;

/* The state of runs.c, which changes runs by merging: it passes over a stored run once, and makes
 * the run that replaces it, or several if the rows have grown. So changes are quick if their
 * numbers rise. */
typedef struct {
    sqlite3_stmt *find, *put, *overwrite, *remove;
    bool is_open;
    int64_t next, last; /* The numbers that it can change before it must open another run. */
    akin_run_bytes stored, made;
    size_t passed;   /* The bytes of `stored` that have been copied or dropped. */
    int64_t first;   /* The key of `made`, */
    size_t replaced; /* and the size of the blob that has that key now, or 0. */
} akin_run_editor;

/* Forgets changes that have not been stored, and frees the buffers. */
void akin_run_editor_reset(akin_run_editor *editor);

struct akin_file {
    const char *folder;
    char name[NAME_MAX];
    akin_writer *pages; /* Where a backup is sent, or NULL for a file in the folder. */
    sqlite3 *database;  /* NULL while the file is suspended. */
    int format;
    sqlite3_stmt *select, *write_header;
    akin_run_editor editor;
    const uint8_t *unread; /* The rest of the run that `select` stands on. */
    size_t unread_size;
    bool uses_wal;          /* The file is in WAL mode, as it is from its second transaction on. */
    bool unfinished;        /* It has had no commit, and still has its temporary name. */
    bool is_successor;      /* Its first commit replaces the file of its name. */
    bool is_private;        /* Its folder needs no sync. */
    akin_file *predecessor; /* If it has started over: the file that a rollback brings back. */
    int writeback;          /* A second descriptor of an unfinished file, or -1. */
    size_t dirty_bytes;     /* Of the rows that have been put since the last writeback began. */
    bool needs_rollback;    /* An open transaction has failed, and must be rolled back. */
    bool created_log;       /* Opening it made an empty log, to be removed if it proves unsound. */
    bool accepted;          /* It has been verified, so its log may be checkpointed into it. */
    bool ignores_log;       /* It is opened read-only, and as if it had no log. */
    bool has_deleted_rows;
    bool has_commits_column; /* Backups and the oldest files lack the header's `commits` column. */
    bool has_count;          /* The count file has been written, and says `acknowledged`. */
    int64_t commits;         /* The number of the last commit. */
    int64_t acknowledged;    /* The last commit that is known to have been synced. */
    akin_file_header header;
    int64_t digest; /* The XOR of the rows' checksums, as of the last commit. */
    /* The same for the rows that have been read, or as the open transaction leaves them. */
    int64_t running_digest;
    int64_t rows_read;
    int64_t last_number;    /* No row has a greater number. */
    int64_t last_committed; /* The same as of the last commit. */
    char path[];
};

static inline akin_path akin_file_path(const akin_file *file, const char *suffix) {
    return akin_path_of(file->folder, file->name, suffix);
}

static inline bool akin_means_no_room(int cause) {
    return cause == ENOSPC || cause == EDQUOT || cause == EFBIG;
}

akin_status akin_file_new(const char *folder, const char *name, akin_file **out, akin_error *err);
/* These two return SQLite's result. */
int akin_file_connect(akin_file *file, const char *path);
int akin_file_disconnect(akin_file *file);

/* Opens a backup's empty database (stream.c), which takes one transaction without a journal. Rows
 * must be inserted in rising order. Before each statement, `pages` must have a list open. Returns
 * SQLite's result. Only one thread at a time may call this. */
int akin_stream_open_database(akin_writer *pages, sqlite3 **out);

/* As akin_commit_count_read, with a message if it fails. */
akin_status akin_require_commit_count(const char *folder, const char *name, akin_commit_count *out,
                                      akin_error *err);
/* Connects, and fills in `header`, `digest`, `commits` and what kind of file it is. */
akin_status akin_file_read_header(akin_file *file, akin_error *err);
/* Like akin_file_read_header, and also prepares for akin_file_read. `counted` is the number of
 * commits in the count file. */
akin_status akin_file_begin_reading(akin_file *file, int64_t counted, akin_error *err);
/* Opens a suspended file again, unless it has changed meanwhile. */
akin_status akin_file_resume(akin_file *file, akin_error *err);
akin_status akin_file_moved_error(const akin_file *file, akin_error *err);
/* Refuses an open file whose path no longer leads to it. */
akin_status akin_file_check_in_place(const akin_file *file, bool log_too, akin_error *err);
/* Suspends an accepted file for the last time, after which the operator may move it. */
void akin_file_release(akin_file *file);
akin_status akin_file_delete_side_files(const char *folder, const char *name, akin_error *err);

/* Creates an empty file whose first commit takes the place of `file`, which this suspends. */
akin_status akin_file_create_successor(akin_file *file, akin_file **out, akin_error *err);
/* Rewrites an accepted file in the newest format, and leaves it suspended. After a failure it still
 * has all its rows. */
akin_status akin_file_convert(akin_file *file, akin_error *err);

/* Turns SQLite's result of a write into a status. */
akin_status akin_file_check_write(const akin_file *file, int result, akin_error *err);
/* Prepares the statement if this is its first use. */
akin_status akin_file_prepare(const akin_file *file, sqlite3_stmt **statement, const char *sql,
                              akin_error *err);
/* Runs a statement that returns no rows, and resets it. */
akin_status akin_file_step(const akin_file *file, sqlite3_stmt *statement, akin_error *err);
void akin_file_note_deletion(akin_file *file);

/* Returns whether the file is a backup that has not been written to. A count beside it then belongs
 * to another file. */
static inline bool akin_file_is_backup(const akin_file *file) {
    return !file->uses_wal && !file->has_commits_column;
}

int64_t akin_row_checksum(const akin_file_row *row);
int64_t akin_header_checksum(const akin_file_header *header, int64_t digest);
