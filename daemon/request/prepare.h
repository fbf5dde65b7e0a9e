/* Reads a request's operands before its handler runs.
 *
 * For a large request this happens on a worker, so the `prepare` functions touch nothing but the
 * request. */
#pragma once

#include "daemon/request/request.h"

/* The `prepare` of every op that reads a collection. */
akin_status akin_prepare_read(akin_request *request, akin_error *err);
/* For the `prepare` of an op that makes a change of this kind. */
akin_status akin_prepare_change(akin_request *request, akin_change_kind kind, akin_error *err);

/* Takes the change to the rows. An upsert has `vectors` rows, and needs neither of their lists. */
akin_status akin_take_rows(akin_request *request, akin_change_kind kind, size_t vectors,
                           akin_change **out, akin_error *err);
/* Takes the deletion or the update that a filter makes, or NULL if there is none. */
akin_change *akin_take_filtered(akin_request *request);
