/* The files of a backup that a client sends, in a private folder inside the data folder.
 *
 * What arrives is not trusted, and never becomes a collection's file. Its rows are verified and
 * copied into a new file, so that nothing else in it, such as its schema or its free pages, has any
 * effect later. That also converts an older format. Every call blocks. */
#pragma once

#include "daemon/store/disk/file.h"

/* A backup is one file. A copy of a data folder also has the log and the count, which follow it. */
enum { AKIN_UPLOAD_FILES = 3 };

typedef struct {
    const char *data_folder, *name;
    uint64_t sizes[AKIN_UPLOAD_FILES];

    /* The rest is zero at first. */
    uint64_t received;
    char folder[PATH_MAX + 32]; /* It gets what arrives, and the new file under `name`. */
    akin_file *sent, *copy;
    akin_file_header header;
    bool has_folder, is_copied;
} akin_upload;

static inline uint64_t akin_upload_size(const akin_upload *upload) {
    return upload->sizes[0] + upload->sizes[1] + upload->sizes[2];
}

/* The bytes must not go past the upload's size. */
akin_status akin_upload_append(akin_upload *upload, const char *bytes, size_t size,
                               akin_error *err);
/* Once all has arrived, call this until `is_copied`. */
akin_status akin_upload_copy_some(akin_upload *upload, akin_error *err);
/* Closes its files and removes its folder. */
void akin_upload_destroy(akin_upload *upload);

/* Removes the uploads that a killed daemon has left. */
void akin_uploads_remove(const char *data_folder);
