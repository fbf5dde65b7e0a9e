/* What the rest of the library needs of models. */
#pragma once

#include "akin.h"

/* Finds the width of a model's output. Leaves *out alone if there is no such model. */
akin_status akin__model_width(akin_client *client, const char *model, size_t *out, akin_error *err);
