/* Files of `key = value` lines, with sections and # comments. */
#pragma once

#include "protocol/error.h"

enum { AKIN_INI_LINE_BYTES = 200 };

/* `key` is SECTION.KEY within a section. */
typedef akin_status akin_ini_fn(void *context, const char *key, const char *value, akin_error *err);

/* Stops at the first failure, and names its line. `what` is such as "the config file". */
akin_status akin_ini_read(const char *path, const char *what, akin_ini_fn *take, void *context,
                          akin_error *err);
