#include "daemon/store/disk/commit_count.h"

#include "protocol/folder.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include <xxhash.h>

typedef struct {
    uint64_t commits, state, checksum; /* Little-endian. */
} record;

static uint64_t checksum_of(const record *stored) {
    return htole64(XXH3_64bits(stored, offsetof(record, checksum)));
}

static int open_count(const char *folder, const char *name, int flags) {
    return open(akin_path_of(folder, name, AKIN_COUNT_SUFFIX).text, flags | O_CLOEXEC, 0600);
}

static bool close_after(int descriptor, bool succeeded) {
    int cause = errno;
    close(descriptor);
    errno = cause;
    return succeeded;
}

bool akin_commit_count_read(const char *folder, const char *name, akin_commit_count *out) {
    *out = (akin_commit_count){0};
    int descriptor = open_count(folder, name, O_RDONLY);
    if (descriptor < 0)
        return errno == ENOENT;
    record stored;
    ssize_t size = read(descriptor, &stored, sizeof stored);
    if (size == sizeof stored && stored.checksum == checksum_of(&stored))
        *out = (akin_commit_count){(int64_t)le64toh(stored.commits),
                                   (akin_files_state)le64toh(stored.state)};
    return close_after(descriptor, size >= 0);
}

/* The record is overwritten in place, so a killed daemon leaves the old one or the new one. */
static bool put(const char *folder, const char *name, akin_commit_count count, bool syncs) {
    record stored = {htole64((uint64_t)count.commits), htole64(count.state), 0};
    stored.checksum = checksum_of(&stored);
    int descriptor = open_count(folder, name, O_WRONLY | O_CREAT);
    if (descriptor < 0)
        return false;
    errno = ENOSPC; /* A short write sets none. */
    bool written = write(descriptor, &stored, sizeof stored) == sizeof stored;
    return close_after(descriptor, written && (!syncs || fdatasync(descriptor) == 0));
}

bool akin_commit_count_remove(const char *folder, const char *name) {
    return (unlink(akin_path_of(folder, name, AKIN_COUNT_SUFFIX).text) == 0 || errno == ENOENT) &&
           akin_sync_folder(folder);
}

bool akin_commit_count_write(const char *folder, const char *name, int64_t commits) {
    return put(folder, name, (akin_commit_count){commits, AKIN_FILES_IN_USE}, false);
}

bool akin_commit_count_reset(const char *folder, const char *name, int64_t commits) {
    akin_commit_count old;
    return akin_commit_count_read(folder, name, &old) &&
           (old.commits <= commits || akin_commit_count_remove(folder, name)) &&
           akin_commit_count_write(folder, name, commits);
}

void akin_commit_count_release(const char *folder, const char *name) {
    akin_commit_count old;
    if (akin_commit_count_read(folder, name, &old) && old.commits)
        put(folder, name, (akin_commit_count){old.commits, AKIN_FILES_RELEASED}, false);
}

bool akin_commit_count_mark_dropped(const char *folder, const char *name) {
    akin_commit_count old;
    bool marked = akin_commit_count_read(folder, name, &old) &&
                  put(folder, name, (akin_commit_count){old.commits, AKIN_FILES_DROPPED}, true);
    return marked || akin_commit_count_remove(folder, name);
}
