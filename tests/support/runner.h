/* What the parts of the runner share. Tests include test.h instead. */
#pragma once

#include "tests/support/test.h"

/* A failure whose message starts like this is a skip, which Check does not have. */
#define TEST_SKIP_MARK "skipped: "

/* paths.c: the run's own folder, which holds the shared daemon's files and the test's folder. */
void test_make_run_folder(void);
const char *test_run_folder_path(const char *name);
void test_renew_test_folder(void);
void test_remove_folder(const char *path);
bool test_has_data(void);

/* backends.c */
extern const test_backend test_every_backend[]; /* Ends at a NULL name. */
/* The main CPU back end runs every test. The others repeat only some, named as SUITE/TEST. */
const test_backend *test_main_cpu_backend(void);
bool test_is_worth_repeating(const test_backend *backend, const char *name);

typedef enum { TEST_PASSED, TEST_FAILED, TEST_SKIPPED } test_outcome;

/* Starts the shared daemon unless it runs. A failure is printed; a skip sets *reason. */
test_outcome test_start_shared_daemon(const test_backend *backend, const char **reason);
bool test_shared_daemon_has_died(void);
/* Returns false, and prints the daemon's log, unless it stops cleanly or there is none. */
bool test_stop_shared_daemon(void);
/* Runs inside the test's process, so that its timeout covers a daemon that hangs. */
void test_drop_collections(void);
