/* Tiny collections and searches, written out in full. Each fails the test on any error. */
#pragma once

#include "akin.h"

#define FLOATS(...) ((const float[]){__VA_ARGS__})
#define IDS(...) ((const int64_t[]){__VA_ARGS__})

/* Creates the collection if need be. */
akin_status small_try_add(akin_client *client, const char *name, akin_metric metric, akin_type type,
                          akin_matrix rows, akin_error *err);
void small_add(akin_client *client, const char *name, akin_metric metric, akin_type type,
               size_t rows, size_t dim, const float *values);

akin_hits *small_search(akin_client *client, const char *name, akin_matrix queries, size_t k);
void small_expect_hits(const akin_hits *hits, size_t query, size_t count, const int64_t *ids,
                       const float *scores);
/* Both at once, for one query. */
void small_expect(akin_client *client, const char *name, size_t dim, const float *query, size_t k,
                  size_t count, const int64_t *ids, const float *scores);

/* A number in the daemon's status, such as ("memory", "used"). */
int64_t small_status(akin_client *client, const char *map, const char *key);
