/* Where results go. A file is written under a temporary name and takes its own only once it is
 * complete, so a failure leaves neither half a file nor a ruined older one. */
#pragma once

#include "protocol/error.h"

#include <limits.h>
#include <stdio.h>

typedef struct {
    FILE *stream;
    const char *name;         /* For messages. */
    char target[PATH_MAX];    /* With symbolic links resolved. */
    char temporary[PATH_MAX]; /* Empty where the stream is written in place: a device or a pipe. */
} cli_output;

/* NULL and "-" are standard output. Close the output whether or not this succeeds. */
akin_status cli_output_open(cli_output *output, const char *path, akin_error *err);
/* Keeps the file if the work's `outcome` is AKIN_OK. Returns that outcome, or its own failure. */
akin_status cli_output_close(cli_output *output, akin_status outcome, akin_error *err);

/* Fails if any write to the stream has. */
akin_status cli_flush(FILE *stream, const char *name, akin_error *err);
/* Whether writing failed because the reader, such as `head`, had seen enough. */
bool cli_stdout_was_abandoned(void);

/* Refuses a `path`, which may be NULL, that is one of the input files. */
akin_status cli_check_spares(const char *option, const char *path, char *const *inputs,
                             size_t count, const char *what, akin_error *err);
/* Whether it exists yet or not. */
bool cli_name_one_file(const char *a, const char *b);
