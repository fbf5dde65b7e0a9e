/* Converts a file of an older format. Its rows are read and verified as in a load, and written to a
 * new file, which is renamed over the old one. Both hold the same commit, so a crash may leave
 * either. */
#include "daemon/store/disk/database.h"

static akin_status copy_rows(const akin_file *file, akin_file *from, akin_file *to,
                             akin_error *err) {
    AKIN_TRY(akin_file_begin_reading(from, file->commits, err));
    if (from->commits != file->commits || from->digest != file->digest)
        return akin_file_moved_error(file, err);
    for (akin_file_row row;;) {
        AKIN_TRY(akin_file_read(from, &row, err));
        if (!row.vector)
            break;
        AKIN_TRY(akin_file_put(to, &row, err));
    }
    akin_file_disconnect(from);
    to->commits = file->commits - 1;
    return akin_file_commit(to, &from->header, err);
}

akin_status akin_file_convert(akin_file *file, akin_error *err) {
    akin_file *from = NULL, *to = NULL;
    akin_status status = akin_file_create_successor(file, &to, err);
    if (status == AKIN_OK)
        status = akin_file_new(file->folder, file->name, &from, err);
    if (status == AKIN_OK)
        status = copy_rows(file, from, to, err);
    if (status == AKIN_OK) {
        file->format = AKIN_FILE_FORMAT;
        to->accepted = false; /* So that closing it does not release the count. */
    }
    akin_file_close(from);
    akin_file_close(to);
    return status;
}
