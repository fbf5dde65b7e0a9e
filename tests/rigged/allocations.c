/* The linker sends akind's own calls here, with --wrap. */
#include "tests/rigged/faults.h"

#include <errno.h>
#include <fcntl.h>
#include <msgpack.h>
#include <pthread.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

fault_state *shared_faults;

static bool fails(void) {
    if (!should_inject(INJECT_FAIL_OWN_ALLOCATION) && !should_inject(INJECT_FAIL_ANY_ALLOCATION))
        return false;
    errno = ENOMEM;
    return true;
}

// NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses)
#define WRAP(type, name, failure, parameters, arguments)     \
    type __real_##name parameters, __wrap_##name parameters; \
    type __wrap_##name parameters {                          \
        return fails() ? failure : __real_##name arguments;  \
    }

typedef void *pointer;
typedef char *text;
typedef FILE *stream;
typedef msgpack_zone *zone;

// clang-format off
WRAP(pointer, malloc, NULL, (size_t size), (size))
WRAP(pointer, calloc, NULL, (size_t count, size_t size), (count, size))
WRAP(pointer, realloc, NULL, (void *old, size_t size), (old, size))
WRAP(pointer, reallocarray, NULL, (void *old, size_t count, size_t size), (old, count, size))
WRAP(text, strdup, NULL, (const char *from), (from))
WRAP(text, strndup, NULL, (const char *from, size_t size), (from, size))
WRAP(stream, open_memstream, NULL, (char **to, size_t *size), (to, size))
WRAP(pointer, mmap, MAP_FAILED, (void *at, size_t size, int access, int flags, int fd, off_t offset),
     (at, size, access, flags, fd, offset))
WRAP(int, pthread_create, EAGAIN,
     (pthread_t *thread, const pthread_attr_t *how, void *(*run)(void *), void *context),
     (thread, how, run, context))
WRAP(zone, msgpack_zone_new, NULL, (size_t size), (size))
/* A small request finds all its memory in free lists, and would otherwise never meet a failure. */
WRAP(pointer, akin_free_list_take_zeroed, NULL, (size_t size), (size))
// clang-format on
// NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses)

static sqlite3_mem_methods sqlite_memory;

static void *sqlite_allocate(int size) {
    return should_inject(INJECT_FAIL_ANY_ALLOCATION) ? NULL : sqlite_memory.xMalloc(size);
}

static void *sqlite_resize(void *old, int size) {
    return should_inject(INJECT_FAIL_ANY_ALLOCATION) ? NULL : sqlite_memory.xRealloc(old, size);
}

__attribute__((constructor)) static void rig(void) {
    const char *path = getenv("AKIN_FAULT_STATE");
    int file = path ? open(path, O_RDWR) : -1;
    void *shared = mmap(NULL, sizeof(fault_state), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (shared == MAP_FAILED) {
        fputs("akind-rigged is for the tests; AKIN_FAULT_STATE must name a file\n", stderr);
        _exit(2);
    }
    close(file);
    shared_faults = shared;
    sqlite3_config(SQLITE_CONFIG_GETMALLOC, &sqlite_memory);
    sqlite3_mem_methods failing = sqlite_memory;
    failing.xMalloc = sqlite_allocate;
    failing.xRealloc = sqlite_resize;
    sqlite3_config(SQLITE_CONFIG_MALLOC, &failing);
}
