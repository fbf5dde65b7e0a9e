/* A file in the data folder keeps a module that has brought the daemon down from doing so again. */
#pragma once

#include "protocol/error.h"

/* `why` follows "it is disabled, because". */
void akin_disable_module(const char *data_folder, const char *name, const char *why);
void akin_enable_module(const char *data_folder, const char *name);
/* Fails if it is disabled. */
akin_status akin_check_enabled(const char *data_folder, const char *name, akin_error *err);
