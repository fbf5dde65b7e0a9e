/* Where results go. A file is written under a temporary name and takes its own only once it is
 * complete, so a failure leaves neither half a file nor a ruined older one. */
#pragma once

#include "protocol/error.h"

#include <limits.h>
#include <stdio.h>

typedef struct {
    FILE *stream;
    const char *name;         /* The name that messages use. */
    char target[PATH_MAX];    /* The path, with symbolic links resolved. */
    char temporary[PATH_MAX]; /* Empty where the stream is written in place: a device or a pipe. */
} cli_output;

/* NULL and "-" are standard output. Close the output whether or not this succeeds. */
akin_status cli_output_open(cli_output *output, const char *path, akin_error *err);
/* Completes the file, and gives it its name. Like the next, it accepts an output of all zeros. */
akin_status cli_output_commit(cli_output *output, akin_error *err);
/* Removes a file that was not committed. */
void cli_output_close(cli_output *output);

akin_status cli_flush(FILE *stream, const char *name, akin_error *err);
/* Returns whether writing failed because the reader, such as `head`, had seen enough. */
bool cli_stdout_was_abandoned(void);

/* Refuses a `path`, which may be NULL, that is one of the input files. */
akin_status cli_check_not_an_input(const char *option, const char *path, char *const *inputs,
                                   size_t count, const char *what, akin_error *err);
/* Returns whether both paths name the same file, even one that does not exist yet. */
bool cli_is_same_file(const char *a, const char *b);
