#include "storage/path.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

bool akin_make_folders(const char *path) {
    char copy[PATH_MAX];
    if (access(path, F_OK) == 0)
        return true;
    if (errno != ENOENT)
        return false;
    snprintf(copy, sizeof copy, "%s", path);
    const char *parent = dirname(copy);
    if (!akin_make_folders(parent) || (mkdir(path, 0700) != 0 && errno != EEXIST))
        return false;
    return akin_sync_folder(parent) || errno == EACCES; /* Not every parent can be read. */
}

bool akin_sync_folder(const char *path) {
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool synced = folder >= 0 && (fsync(folder) == 0 || errno == EINVAL);
    int cause = errno;
    if (folder >= 0)
        close(folder);
    errno = cause;
    return synced;
}
