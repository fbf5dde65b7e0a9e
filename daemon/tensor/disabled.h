/* A file in the data folder keeps a module that has brought the daemon down from doing so again. */
#pragma once

#include "protocol/error.h"

/* `why` follows "it is disabled, because". */
void akin_disable_module(const char *data_folder, const char *name, const char *why);
void akin_enable_all_modules(const char *data_folder);
akin_status akin_check_enabled(const char *data_folder, const char *name, akin_error *err);

/* Notes the module that is being loaded, or with NULL that none is. */
void akin_note_loading(const char *data_folder, const char *name);
/* Disables the module that the last daemon was loading when it ended, if any. Call it at the
 * start. */
void akin_disable_unfinished_load(const char *data_folder);
