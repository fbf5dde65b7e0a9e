/* What the rest of the library needs of models. */
#pragma once

#include "akin.h"

/* Leaves *out alone if there is no such model. */
akin_status akin__model_width(akin_client *client, const char *model, size_t *out, akin_error *err);
