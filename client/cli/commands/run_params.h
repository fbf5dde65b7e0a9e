/* Turns a step's --param KEY=VALUE options into the JSON object that libakin takes. */
#pragma once

#include "protocol/error.h"

/* A VALUE is a number, true or false, integers between commas, or else text. Free *out, after a
 * failure too. */
akin_status cli_params_json(const char *const *params, size_t count, char **out, akin_error *err);
