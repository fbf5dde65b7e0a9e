#include "daemon/tensor/files.h"

#include "protocol/common.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define LARGEST (256 * AKIN_MIB)

akin_status akin_measure_file(const char *path, size_t *size, akin_error *err) {
    struct stat about;
    if (stat(path, &about) != 0)
        return akin_fail(err, AKIN_NOT_FOUND, "cannot read %s: %m", path);
    if (!S_ISREG(about.st_mode) || (size_t)about.st_size > LARGEST)
        return akin_fail(err, AKIN_INVALID, "%s must be a regular file of at most 256 MiB", path);
    *size = (size_t)about.st_size;
    return AKIN_OK;
}

akin_status akin_read_whole(const char *path, akin_blob *out, akin_error *err) {
    size_t size;
    AKIN_TRY(akin_measure_file(path, &size, err));
    FILE *file = fopen(path, "re");
    if (!file)
        return akin_fail(err, AKIN_NOT_FOUND, "cannot read %s: %m", path);
    char *bytes = calloc(size + 1, 1);
    bool is_whole = bytes && fread(bytes, 1, size, file) == size;
    fclose(file);
    if (!bytes)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory to read %s", path);
    if (!is_whole) {
        free(bytes);
        return akin_fail(err, AKIN_STORAGE, "cannot read all of %s", path);
    }
    *out = (akin_blob){bytes, size};
    return AKIN_OK;
}

bool akin_write_whole(const char *path, const void *head, size_t head_size, const void *body,
                      size_t body_size) {
    char draft[PATH_MAX + 80];
    snprintf(draft, sizeof draft, "%s.%d", path, (int)gettid());
    FILE *file = fopen(draft, "we");
    if (!file)
        return false;
    bool is_whole = fwrite(head, 1, head_size, file) == head_size &&
                    fwrite(body, 1, body_size, file) == body_size;
    if (fclose(file) == 0 && is_whole && rename(draft, path) == 0)
        return true;
    int cause = errno;
    unlink(draft);
    errno = cause;
    return false;
}
