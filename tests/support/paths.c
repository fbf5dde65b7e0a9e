#include "tests/support/run.h"
#include "tests/support/runner.h"

#include <ftw.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Sockets lie below the run's folder, and their paths have at most 107 bytes. */
enum { MOST_TMPDIR_BYTES = 32, LIVE_PATHS = 16 };

static char run_folder[64], test_folder[80];

static const char *join(const char *folder, const char *name) {
    static char paths[LIVE_PATHS][PATH_MAX];
    static size_t used;
    char *path = paths[used++ % LIVE_PATHS];
    if (snprintf(path, PATH_MAX, "%s/%s", folder, name) >= PATH_MAX)
        test_die("fit a path into PATH_MAX");
    return path;
}

void test_make_run_folder(void) {
    const char *parent = getenv("TMPDIR");
    if (!parent || parent[0] != '/' || strlen(parent) > MOST_TMPDIR_BYTES)
        parent = "/tmp";
    snprintf(run_folder, sizeof run_folder, "%s/akin-tests-XXXXXX", parent);
    if (!mkdtemp(run_folder))
        test_die("make a temporary folder");
    snprintf(test_folder, sizeof test_folder, "%s/test", run_folder);
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place) {
    (void)about, (void)kind, (void)place;
    return remove(path);
}

void test_remove_folder(const char *path) {
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

void test_renew_test_folder(void) {
    test_remove_folder(test_folder);
    if (mkdir(test_folder, 0700) != 0)
        test_die("make an empty folder for the next test");
}

const char *test_run_folder_path(const char *name) {
    return join(run_folder, name);
}

const char *test_path(const char *name) {
    return join(test_folder, name);
}

const char *test_build_path(const char *name) {
    char self[PATH_MAX] = "";
    if (readlink("/proc/self/exe", self, sizeof self - 1) < 0)
        test_die("find the runner's own path");
    return join(dirname(self), name);
}

bool test_has_data(void) {
    const char *folder = getenv("AKIN_TEST_DATA");
    struct stat about;
    return folder && stat(folder, &about) == 0 && S_ISDIR(about.st_mode);
}

const char *test_data_path(const char *name) {
    const char *folder = getenv("AKIN_TEST_DATA");
    if (!folder)
        test_skip("AKIN_TEST_DATA is not set");
    return join(folder, name);
}

const char *test_source_path(const char *name) {
    char folder[PATH_MAX];
    if (access("include/akin.h", F_OK) != 0 || !getcwd(folder, sizeof folder))
        test_skip("the working directory is not the source tree");
    return join(folder, name);
}
