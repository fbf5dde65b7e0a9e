/* Collections that the daemon has found but does not serve. */
#pragma once

#include "akin.h"
#include "protocol/error.h"

/* Names each such collection on standard error, and counts them. */
akin_status cli_warn_of_unserved(akin_client *client, size_t *count, akin_error *err);
