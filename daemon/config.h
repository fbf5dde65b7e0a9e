/* The daemon's settings. config/akind.conf describes each key. */
#pragma once

#include "daemon/backends/cpu/cpu.h"
#include "daemon/backends/cuda/backend.h"
#include "daemon/server/server.h"
#include "daemon/util/log.h"

typedef enum { AKIN_BACKEND_AUTO, AKIN_BACKEND_CUDA, AKIN_BACKEND_CPU } akin_backend_choice;

typedef struct {
    char socket[PATH_MAX], data_dir[PATH_MAX], group[PATH_MAX]; /* Empty for automatic. */
    akin_backend_choice backend;
    akin_log_level log_level;
    size_t memory_limit;
    akin_cuda_options cuda;
    akin_cpu_options cpu;
    akin_server_options server;
} akin_config;

void akin_config_defaults(akin_config *config);
/* `key` is SECTION.KEY. */
akin_status akin_config_set(akin_config *config, const char *key, const char *value,
                            akin_error *err);
/* Applies the whole file or, after a failure, none of it. */
akin_status akin_config_load(akin_config *config, const char *path, akin_error *err);
/* Puts back, with a warning, the settings that cannot change while the daemon runs. */
void akin_config_keep_fixed(akin_config *config, const akin_config *running);

/* The file to read when none is named: the user's, the system's, or that of the source tree that
 * the program was built in. Returns false if there is none. */
bool akin_config_find(char path[PATH_MAX]);

/* The data folder to use when none is named. */
akin_status akin_config_data_dir(char path[PATH_MAX], akin_error *err);

/* The nth key, or NULL past the last. */
const char *akin_config_key(size_t nth);
