/* Releases a variable when its scope ends, so that a function may return at any failure. Give the
 * variable a value that its release accepts: CLI_SCOPED(cli_input_close) cli_input input = {0}; */
#pragma once

#include "client/cli/read/reader.h"

#define CLI_SCOPED(release) __attribute__((cleanup(release)))

/* Declares a pointer that owns its object: CLI_OWNED(akin_value) *collection = NULL; */
#define CLI_OWNED(type) CLI_SCOPED(cli_release_##type) type
#define CLI_RELEASED_BY(type, release)                     \
    static inline void cli_release_##type(type(**owner)) { \
        release(*owner);                                   \
    }

CLI_RELEASED_BY(akin_value, akin_value_free)
CLI_RELEASED_BY(akin_export, akin_export_free)
CLI_RELEASED_BY(akin_records, akin_records_free)
CLI_RELEASED_BY(akin_hits, akin_hits_free)
CLI_RELEASED_BY(akin_run_result, akin_run_result_free)
CLI_RELEASED_BY(cli_reader, cli_reader_close)
