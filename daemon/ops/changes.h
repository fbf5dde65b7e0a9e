/* From a request to the change that it asks for. Messages count rows from `first`. */
#pragma once

#include "daemon/ops/request.h"

/* From "ids" and "attributes", which are optional for an upsert of `rows` vectors. */
akin_status akin_get_change(const akin_request *request, akin_change_kind kind, size_t rows,
                            size_t first, akin_change **out, akin_error *err);
/* The deletion of what the filter under `key` matches. Leaves *out alone if there is none. */
akin_status akin_get_deletion(const akin_request *request, const char *key, akin_change **out,
                              akin_error *err);
