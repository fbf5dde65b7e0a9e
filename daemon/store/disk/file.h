/* disk/ reads and writes collections' files, in the format of docs/storage.md. No other folder
 * knows that format, or calls SQLite. load.h loads the files, open_files.h limits how many are
 * open, and write/save.c and ops/backup.c write them through this header.
 *
 * An akin_file is an SQLite database with a header and a table of runs of rows (runs.h). Each row
 * has a checksum, and the header has the XOR of them all, called the digest. Beside it lie SQLite's
 * write-ahead log (the "log") and a count of the acknowledged commits (commit_count.h), by which
 * lost commits are noticed (loss.c).
 *
 * A file is read once, when it is loaded, and is then suspended: its descriptors are closed until
 * the next write. Every call blocks. A file may be used by one thread at a time. A `folder` is
 * an absolute path, and must outlast the file.
 *
 * A flat file of vectors might load faster, but would need a log, crash recovery and reuse of space
 * of its own, all of which SQLite has. */
#pragma once

#include "protocol/fields.h"
#include "protocol/folder.h"
#include "protocol/ids.h"
#include "protocol/writer.h"

/* Only this format is written. Older ones are read, and then converted (convert.c). */
enum { AKIN_FILE_FORMAT = 3 };

typedef struct akin_file akin_file;

typedef struct {
    uint32_t dim;
    akin_metric metric;
    akin_type type;
    akin_id_kind ids;
    int64_t next_id, next_number, rows;
    akin_field_list fields; /* With fields, `dim`, `metric` and `type` are those of the first. */
    bool host_rows;
} akin_file_header;

/* Returns the size of a row's `vector`. With fields, it ends with a presence byte for each. */
static inline size_t akin_file_vector_size(const akin_file_header *header) {
    const akin_field_list *fields = &header->fields;
    return fields->count ? akin_field_offset(fields, fields->count) + fields->count
                         : header->dim * akin_type_size(header->type);
}

typedef struct {
    int64_t number; /* The row's place in the order of insertion. */
    int64_t id;
    const void *text_id; /* A string id, or NULL if the id is `id`. */
    size_t text_id_size;
    const void *attributes; /* A msgpack map, or no bytes. */
    size_t attributes_size;
    const void *vector;
    size_t vector_size;
} akin_file_row;

/* Creates an empty file under a temporary name. Its first commit renames it. */
akin_status akin_file_create(const char *folder, const char *name, akin_file **out,
                             akin_error *err);
/* The same in a folder that a crash discards, and which is therefore not synced. */
akin_status akin_file_create_private(const char *folder, const char *name, akin_file **out,
                                     akin_error *err);

/* Creates a file whose pages go into the list that `pages` has open, and not to a disk (stream.c).
 * It takes rows in the order of their numbers, and one commit. A backup does not count its commits,
 * so it can take the place of a collection of any age. */
akin_status akin_file_create_backup(const char *name, akin_writer *pages, akin_file **out,
                                    akin_error *err);

/* A backup takes this much memory for SQLite's buffers. */
#define AKIN_BACKUP_BYTES (3 * AKIN_MIB / 2)

/* What some rows add to that: pages that are `kept` until the backup ends, and the most that is
 * `passing` through meanwhile, as a copy of one row and as pages that are sent. */
typedef struct {
    size_t kept, passing;
} akin_backup_cost;

akin_backup_cost akin_backup_cost_of(size_t rows, size_t bytes);

/* Opens a file for akin_file_read. Nothing of it changes until akin_file_accept. If the name has
 * only the remains of a collection that was dropped or moved away, this clears them, and gives
 * AKIN_NOT_FOUND. */
akin_status akin_file_open(const char *folder, const char *name, akin_file_header *header,
                           akin_file **out, akin_error *err);
/* Reads and verifies the next row, which is valid until the next call. Its vector is NULL at the
 * end. */
akin_status akin_file_read(akin_file *file, akin_file_row *row, akin_error *err);
/* Call this when a file has been read to its end. It suspends the file, converts it if its format
 * is old and the disk has room, and allows writes to it. */
void akin_file_accept(akin_file *file);

/* Sets *file to an empty file, whose first commit takes the old one's place. A rollback brings the
 * old one back. Call it only between transactions. */
akin_status akin_file_start_over(akin_file **file, akin_error *err);

/* These begin a transaction if there is none. After any failure, roll back. */
akin_status akin_file_put(akin_file *file, const akin_file_row *row, akin_error *err);
akin_status akin_file_remove(akin_file *file, int64_t number, akin_error *err);
/* Returns once the transaction is on the disk. */
akin_status akin_file_commit(akin_file *file, const akin_file_header *header, akin_error *err);
/* Closes a file that has had no commit, leaving no trace of it, and sets *file to the one that it
 * started over from, or NULL. */
void akin_file_roll_back(akin_file **file);

bool akin_file_has_deleted_rows(const akin_file *file);
/* Checkpoints and truncates the log, which erases such rows. Call it only between transactions. */
akin_status akin_file_empty_log(akin_file *file, akin_error *err);
/* Empties the log if the disk has room, and frees the file's descriptors and buffers until its next
 * write. */
void akin_file_suspend(akin_file *file);

/* Accepts NULL. */
void akin_file_close(akin_file *file);
/* Deletes a file that is closed, durably. */
akin_status akin_file_delete(const char *folder, const char *name, akin_error *err);
/* Returns whether the folder has no trace of a collection: no file, no log with anything in it, and
 * no count which says that there should be a file. */
bool akin_folder_lacks(const char *path, const char *name);

/* The next two need the collection's files closed, and may read all of its rows twice. */

/* Call this for a collection that could not be loaded because of *why. If an earlier state of it is
 * intact, *why is rewritten to say how many commits are missing, and how to accept that. Its file
 * and its log are not changed, and may from now on be moved away. */
void akin_loss_report(const char *folder, const char *name, akin_error *why);

/* Makes the latest intact state the current one, and discards what is left of later ones. If the
 * file itself is missing, that deletes the collection. */
akin_status akin_loss_accept(const char *folder, const char *name, int64_t *lost_commits,
                             akin_error *err);
