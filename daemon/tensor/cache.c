#include "daemon/tensor/cache.h"

#include "daemon/tensor/files.h"
#include "protocol/folder.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#define CODE_SUFFIX ".code"
enum { HASH_DIGITS = 32 };

static akin_cache_key key_of(const akin_tensor_environment *environment, const char *text,
                             akin_blob blob, int version, const char *suffix) {
    const char *card = environment->toolchain->card;
    const XXH128_hash_t parts[] = {
        XXH3_128bits(card, strlen(card)),       XXH3_128bits(AKIN_VERSION, sizeof AKIN_VERSION),
        XXH3_128bits(text, strlen(text)),       XXH3_128bits(blob.bytes, blob.size),
        XXH3_128bits(&version, sizeof version),
    };
    XXH128_hash_t hash = XXH3_128bits(parts, sizeof parts);
    akin_cache_key key;
    snprintf(key.name, sizeof key.name, "%016" PRIx64 "%016" PRIx64 "%s", hash.high64, hash.low64,
             suffix);
    return key;
}

akin_cache_key akin_code_key(const akin_tensor_environment *environment, akin_blob source,
                             const char *defines) {
    return key_of(environment, defines, source, environment->toolchain->compiler_version(),
                  CODE_SUFFIX);
}

akin_cache_key akin_tuning_key(const akin_tensor_environment *environment, const char *kernel,
                               akin_blob code) {
    return key_of(environment, kernel, code, 0, ".block");
}

bool akin_cache_get(const akin_tensor_environment *environment, akin_cache_key key,
                    akin_blob *out) {
    akin_path path = akin_path_of(environment->settings.cache, key.name, "");
    akin_blob file;
    uint64_t sum;
    if (akin_read_whole(path.text, &file, NULL) != AKIN_OK)
        return false;
    if (file.size >= sizeof sum) {
        memcpy(&sum, file.bytes, sizeof sum);
        file.size -= sizeof sum;
        memmove(file.bytes, file.bytes + sizeof sum, file.size + 1);
        if (sum == XXH3_64bits(file.bytes, file.size)) {
            utimensat(AT_FDCWD, path.text, NULL, 0);
            *out = file;
            return true;
        }
    }
    free(file.bytes);
    return false;
}

/* Temporary files that a crash has left count as cached code too. Files that akind did not write do
 * not. */
static int is_code(const struct dirent *entry) {
    return strspn(entry->d_name, "0123456789abcdef") == HASH_DIGITS &&
           strncmp(entry->d_name + HASH_DIGITS, CODE_SUFFIX, strlen(CODE_SUFFIX)) == 0;
}

typedef struct {
    const char *name;
    size_t size;
    double used;
} cached;

static int latest_first(const void *a, const void *b) {
    double first = ((const cached *)a)->used, second = ((const cached *)b)->used;
    return (first < second) - (first > second);
}

static void trim(const char *path, size_t limit) {
    struct dirent **entries = NULL;
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return;
    int count = scandir(path, &entries, is_code, NULL);
    cached *files = count > 0 ? calloc((size_t)count, sizeof *files) : NULL;
    for (int i = 0; files && i < count; i++) {
        struct stat about = {0};
        fstatat(folder, entries[i]->d_name, &about, AT_SYMLINK_NOFOLLOW);
        files[i] = (cached){entries[i]->d_name, (size_t)about.st_size,
                            (double)about.st_mtim.tv_sec + 1e-9 * (double)about.st_mtim.tv_nsec};
    }
    if (files)
        qsort(files, (size_t)count, sizeof *files, latest_first);
    for (size_t i = 0, total = 0; files && i < (size_t)count; i++)
        if ((total += files[i].size) > limit)
            unlinkat(folder, files[i].name, 0);
    while (count > 0)
        free(entries[--count]);
    free(entries);
    free(files);
    close(folder);
}

akin_status akin_cache_put(const akin_tensor_environment *environment, akin_cache_key key,
                           const void *bytes, size_t size, akin_error *err) {
    const akin_kernel_settings *settings = &environment->settings;
    uint64_t sum = XXH3_64bits(bytes, size);
    if (!akin_make_folders(settings->cache) ||
        !akin_write_whole(akin_path_of(settings->cache, key.name, "").text, &sum, sizeof sum, bytes,
                          size))
        return akin_fail(err, AKIN_STORAGE, "cannot write in kernels.cache, %s: %m",
                         settings->cache);
    trim(settings->cache, settings->cache_bytes);
    return AKIN_OK;
}
