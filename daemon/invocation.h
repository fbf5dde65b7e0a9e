/* akind's command line, and the settings that come of it and of the config file. */
#pragma once

#include "daemon/config.h"

enum { AKIN_GO_ON = -1, AKIN_EXIT_USAGE = 2 };

typedef struct {
    int argc;
    char **argv;
    const char *config_path; /* From --config. */
    char found_path[PATH_MAX];
} akin_invocation;

/* Answers --help and --version, and reports wrong usage. Returns an exit status, or AKIN_GO_ON. */
int akin_invocation_check(akin_invocation *invocation);

/* Applies the defaults, and then the config file. *path is that file, or NULL if there is none. */
akin_status akin_invocation_read_file(akin_invocation *invocation, akin_config *config,
                                      const char **path, akin_error *err);
akin_status akin_invocation_override(const akin_invocation *invocation, akin_config *config,
                                     akin_error *err);
