#include "protocol/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

akin_status akin_check_name(const char *name, akin_error *err) {
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";
    if (name[0] && strlen(name) < AKIN_NAME_BYTES && name[0] != '-' && name[0] != '.' &&
        name[strspn(name, allowed)] == 0)
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID,
                     "\"%s\" cannot name a collection; use 1 to 128 ASCII letters, digits, '_', "
                     "'-' and '.', starting with neither of the last two",
                     name);
}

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

void akin_remove_files(const char *path, const char *pattern) {
    DIR *folder = opendir(path);
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (fnmatch(pattern, entry->d_name, 0) == 0)
            unlinkat(dirfd(folder), entry->d_name, 0);
    if (folder)
        closedir(folder);
}

akin_status akin_folder_open(const char *path, akin_folder *out, akin_error *err) {
    if (!akin_make_folders(path) || !realpath(path, out->path))
        return akin_fail(err, AKIN_STORAGE, "cannot make the folder %s: %m", path);
    out->lock = open(akin_path_of(out->path, "lock", "").text,
                     O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (out->lock < 0)
        return akin_fail(err, AKIN_STORAGE, "cannot write in the folder %s: %m", out->path);
    if (flock(out->lock, LOCK_EX | LOCK_NB) != 0) {
        int cause = errno;
        close(out->lock);
        return akin_fail(err, AKIN_STORAGE, "cannot lock the folder %s: %s", out->path,
                         cause == EWOULDBLOCK ? "another daemon, or a backup, is already using it"
                                              : strerror(cause));
    }
    akin_remove_files(out->path, "?*" AKIN_UNFINISHED_SUFFIX);
    return AKIN_OK;
}

void akin_folder_close(akin_folder *folder) {
    close(folder->lock);
}

#define MARK "unfinished-backup"

akin_status akin_folder_mark(const akin_folder *folder, bool unfinished, akin_error *err) {
    akin_path mark = akin_path_of(folder->path, MARK, "");
    int result =
        unfinished ? open(mark.text, O_WRONLY | O_CREAT | O_CLOEXEC, 0600) : unlink(mark.text);
    if (unfinished && result >= 0)
        close(result);
    if (result < 0 || !akin_sync_folder(folder->path))
        return akin_fail(err, AKIN_STORAGE, "cannot write in the folder %s: %m", folder->path);
    return AKIN_OK;
}

akin_status akin_folder_check_finished(const char *path, akin_error *err) {
    if (akin_is_absent(path, MARK, ""))
        return AKIN_OK;
    return akin_fail(err, AKIN_DAMAGED,
                     "this backup failed or was interrupted, so it may lack collections; to use "
                     "those that it has, remove %s/" MARK,
                     path);
}

akin_status akin_folder_check_idle(const char *path, akin_error *err) {
    int lock = open(akin_path_of(path, "lock", "").text, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool is_locked = lock >= 0 && flock(lock, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (lock >= 0)
        close(lock);
    if (!is_locked)
        return AKIN_OK;
    return akin_fail(err, AKIN_STORAGE,
                     "a daemon or a backup is using the folder %s, so its files may be changing; "
                     "use a finished backup",
                     path);
}

static bool ends_with(const char *text, const char *end) {
    size_t length = strlen(text), tail = strlen(end);
    return length > tail && strcmp(text + length - tail, end) == 0;
}

/* Names that start with a dot are other programs' business, such as rsync's. */
static int is_collection(const struct dirent *entry) {
    const char *file = entry->d_name;
    return file[0] != '.' &&
           (ends_with(file, AKIN_FILE_SUFFIX) || ends_with(file, AKIN_LOG_SUFFIX) ||
            ends_with(file, AKIN_COUNT_SUFFIX));
}

static int compare_names(const void *a, const void *b) {
    return strcmp((*(struct dirent *const *)a)->d_name, (*(struct dirent *const *)b)->d_name);
}

akin_status akin_folder_list(const char *path, akin_name_list *out, akin_error *err) {
    struct dirent **entries;
    int found = scandir(path, &entries, is_collection, NULL);
    if (found < 0)
        return akin_fail(err, AKIN_STORAGE, "cannot read the folder %s: %m", path);
    for (int i = 0; i < found; i++)
        *strrchr(entries[i]->d_name, '.') = 0; /* No suffix has a second dot. */
    if (found)
        qsort(entries, (size_t)found, sizeof(struct dirent *), compare_names);
    *out = (akin_name_list){entries, 0};
    for (int i = 0; i < found; i++) {
        if (out->count && compare_names(&entries[out->count - 1], &entries[i]) == 0)
            free(entries[i]);
        else
            entries[out->count++] = entries[i];
    }
    return AKIN_OK;
}

void akin_name_list_free(akin_name_list *list) {
    for (size_t i = 0; i < list->count; i++)
        free(list->entries[i]);
    free(list->entries);
}
