/* Adds ids, filters and attributes to a request. A bad one becomes the request's akin__flaw. */
#pragma once

#include "client/lib/call.h"

akin_status akin__check_ids(const akin_ids *ids, akin_error *err);

/* Each of these functions adds nothing if its value is NULL. */
void akin__put_ids(akin_writer *request, const char *key, const akin_ids *ids);
void akin__put_where(akin_writer *request, const char *key, const char *where);
void akin__put_utf8(akin_writer *request, const char *key, const char *text);
void akin__put_filter(akin_writer *request, const akin_filter *filter);
void akin__put_weights(akin_writer *request, const akin_field_weight *weights, size_t count);
void akin__put_metric(akin_writer *request, akin_metric metric);
/* Adds "attributes", as the keys to bring back. */
void akin__put_keys(akin_writer *request, const char *const *keys);
/* Adds "attributes", as one map for each row. Messages count rows from `first`. */
void akin__put_attributes(akin_writer *request, const char *const *attributes, size_t count,
                          size_t first);
