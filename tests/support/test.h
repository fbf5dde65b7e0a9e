/* The Check framework, with tests that register themselves and can be skipped. Each file is a
 * suite. README.md in this folder explains the layout of the tests and how to add one.
 *
 *   TEST(plain) { ck_assert(...); }
 *   TEST(many_times, .loops = 5) { ... _i ... }
 *   TEST(everywhere, .on = ON_EVERY_BACKEND) { akin_client *client = test_connect(); ... }
 */
#pragma once

#include "akin.h"

#include <check.h>
#include <string.h>

typedef enum {
    ON_NO_BACKEND, /* The test runs once, and starts a daemon of its own if it wants one. */
    ON_CPU,        /* Once, on the shared daemon of the main CPU back end. */
    ON_EVERY_BACKEND,
    ON_EVERY_GPU_BACKEND,
} test_backends;

typedef struct test_case {
    TTest check;
    test_backends on;
    bool needs_data; /* Skipped unless $AKIN_TEST_DATA is a folder. */
    bool large;      /* Needs many gigabytes: on the CPU, skipped unless $AKIN_TEST_LARGE is set. */
    int loops;
    int timeout; /* In seconds, for a test that needs more than the default. */
    struct test_case *next;
} test_case;

void test_register(test_case *test);

#define TEST(name, ...)                                                                    \
    static void name(int _i);                                                              \
    __attribute__((constructor)) static void register_##name(void) {                       \
        static test_case test = {.check = {#name, name, __FILE__, __LINE__}, __VA_ARGS__}; \
        test_register(&test);                                                              \
    }                                                                                      \
    static void name(int _i __attribute__((unused)))

/* A configuration to run the daemon in: a back end and its kernels. */
typedef struct {
    const char *name;
    const char *settings[4]; /* Each SECTION.KEY=VALUE; ends at NULL. */
    bool gpu;
} test_backend;

/* The back end under test, and its daemon, which tests share one after another: each starts with
 * no collections. Tests with ON_NO_BACKEND have neither. */
const test_backend *test_current_backend(void);
const char *test_socket(void);
/* Returns a new client of that daemon. The test closes it. */
akin_client *test_connect(void);

/* These return a path in the test's folder, which starts empty and is removed afterwards; in the
 * build folder; and under $AKIN_TEST_DATA. A path is valid for the next 15 calls. */
const char *test_path(const char *name);
const char *test_build_path(const char *name);
const char *test_data_path(const char *name);
/* Returns a path in the source tree, which is taken to be the working directory. Skips the test if
 * the file is missing, as happens when the programs were copied to another host. */
const char *test_source_path(const char *name);

/* A sanitized daemon takes ten times as long to start and stop. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define TEST_IS_SANITIZED true
#else
#define TEST_IS_SANITIZED false
#endif

/* Makes the arguments `bytes, size` from a string literal, which may hold NULs. */
#define BODY(literal) literal, sizeof(literal) - 1

/* Ends the test and reports it as skipped. */
_Noreturn void test_skip(const char *reason);

/* For calls whose last argument is `&err`, an akin_error in scope. */
#define ASSERT_OK(call) ck_assert_msg((call) == AKIN_OK, "%s: %s", #call, err.message)
#define ASSERT_FAILS(call, expected, words)                                   \
    do {                                                                      \
        akin_status status_ = (call);                                         \
        ck_assert_msg(status_ == (expected), "%s gave %s, not %s: %s", #call, \
                      akin_status_name(status_), akin_status_name(expected),  \
                      status_ == AKIN_OK ? "" : err.message);                 \
        ASSERT_CONTAINS(err.message, words);                                  \
    } while (0)
#define ASSERT_CONTAINS(text, words) \
    ck_assert_msg(strstr(text, words), "\"%s\" is not in \"%.1500s\"", words, text)
