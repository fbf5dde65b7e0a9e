/* Running programs.
 *
 *   test_output output = test_run((test_command){.argv = TEST_LIST(path, "--help")});
 *   ck_assert_int_eq(output.status, 0);
 *   test_output_free(&output);
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* A list of strings that ends at NULL. */
#define TEST_LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef struct {
    const char *const *argv; /* The program is looked up on PATH unless it has a slash. */
    const char *const *env;  /* Optional. NAME=VALUE sets a variable, and NAME removes it. */
    const void *input;       /* Optional. Standard input is a pipe that carries this and ends. */
    size_t input_size;       /* 0: `input` is a string. */
} test_command;

typedef struct {
    int status;      /* As a shell has it: 128 + N after signal N, 127 if it could not be run. */
    char *out, *err; /* Each ends with an extra NUL. */
    size_t out_size;
} test_output;

test_output test_run(test_command command);
void test_output_free(test_output *output);

/* Starts a program without waiting for it. It gets these three descriptors, and dies with its
 * parent. */
pid_t test_spawn(test_command command, int in, int out, int err);
/* Returns the status; or -1 if the process still runs, which `block` rules out. */
int test_wait(pid_t pid, bool block);
/* The first makes an anonymous file. The second returns a file's contents, which the caller frees;
 * `size` may be NULL. */
int test_scratch_file(void);
char *test_read_all(int fd, size_t *size);

void test_write_file(const char *path, const void *bytes, size_t size);
void test_write_text(const char *path, const char *text);

/* Ends the test, or the runner, when the system denies what the tests themselves need. */
_Noreturn void test_die(const char *what);
