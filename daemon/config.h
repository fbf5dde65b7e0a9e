/* The daemon's settings. config/akind.conf describes each key. */
#pragma once

#include "daemon/server/server.h"
#include "daemon/util/log.h"

#define AKIN_BACKEND_OPTIONS(name, NAME) akin_##name##_options name;

typedef struct {
    char socket[PATH_MAX], data_dir[PATH_MAX], group[PATH_MAX]; /* Empty for automatic. */
    akin_backend_choice backend;
    akin_log_level log_level;
    size_t memory_limit;
    akin_server_options server;
    AKIN_BACKENDS(AKIN_BACKEND_OPTIONS)
} akin_config;

void akin_config_defaults(akin_config *config);
/* `key` is SECTION.KEY. */
akin_status akin_config_set(akin_config *config, const char *key, const char *value,
                            akin_error *err);
/* Applies the whole file or, after a failure, none of it. */
akin_status akin_config_load(akin_config *config, const char *path, akin_error *err);
/* Puts back, with a warning, the settings that cannot change while the daemon runs. */
void akin_config_keep_fixed(akin_config *config, const akin_config *running);

akin_status akin_config_open_backend(const akin_config *config, akin_backend **out,
                                     akin_error *no_gpu, akin_error *err);

/* Finds the config file to read when none is named: the user's, the system's, or that of the source
 * tree that the program was built in. Returns false if there is none. */
bool akin_config_find(char path[PATH_MAX]);

/* Finds the data folder to use when none is named. */
akin_status akin_config_data_dir(char path[PATH_MAX], akin_error *err);

/* Returns the nth key, or NULL past the last. */
const char *akin_config_key(size_t nth);
