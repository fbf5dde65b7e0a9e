#include "storage/path.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

akin_path akin_path_of(const char *folder, const char *name, const char *suffix) {
    akin_path path;
    snprintf(path.text, sizeof path.text, "%s/%s%s", folder, name, suffix);
    return path;
}

bool akin_is_absent(const char *folder, const char *name, const char *suffix) {
    struct stat about;
    return lstat(akin_path_of(folder, name, suffix).text, &about) != 0 && errno == ENOENT;
}

bool akin_has_log(const char *folder, const char *name) {
    struct stat about;
    return stat(akin_path_of(folder, name, AKIN_LOG_SUFFIX).text, &about) == 0 && about.st_size > 0;
}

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
