/* Helpers for tiny collections and searches, whose values a test writes out in full. All but the
 * `try` variants fail the test on any error. */
#pragma once

#include "akin.h"

#define FLOATS(...) ((const float[]){__VA_ARGS__})
#define IDS(...) ((const int64_t[]){__VA_ARGS__})

/* Creates the collection if need be. */
akin_status small_try_add(akin_client *client, const char *name, akin_metric metric, akin_type type,
                          akin_matrix rows, akin_error *err);
void small_add(akin_client *client, const char *name, akin_metric metric, akin_type type,
               size_t rows, size_t dim, const float *values);

#define TEXTS(...) ((const char *const[]){__VA_ARGS__})
#define INTEGER_IDS(...) \
    (&(akin_ids){sizeof(IDS(__VA_ARGS__)) / sizeof(int64_t), IDS(__VA_ARGS__), NULL})
#define STRING_IDS(...) \
    (&(akin_ids){sizeof(TEXTS(__VA_ARGS__)) / sizeof(char *), NULL, TEXTS(__VA_ARGS__)})
#define FILTER(...) (&(akin_filter)AKIN_INIT(akin_filter, __VA_ARGS__))
#define SEARCH(...) (&(akin_search_options)AKIN_INIT(akin_search_options, __VA_ARGS__))

/* These write to the collection "c", which they create as f32 if need be. */
akin_status small_try_upsert(akin_client *client, akin_metric metric, const akin_ids *ids,
                             size_t dim, const float *values, const char *const *attributes,
                             akin_error *err);
void small_upsert(akin_client *client, akin_metric metric, const akin_ids *ids, size_t dim,
                  const float *values, const char *const *attributes);
/* Formats one query's hits as "a=1 b=0.8". The text is valid until the next call. */
const char *small_format_hits(const akin_hits *hits, size_t query);
/* Searches "c" with one query, or with options->query_ids, and formats the first query's hits. */
const char *small_find(akin_client *client, size_t dim, const float *query,
                       const akin_search_options *options);
uint64_t small_count(akin_client *client, const char *where);

akin_hits *small_search(akin_client *client, const char *name, akin_matrix queries, size_t k);
void small_expect_hits(const akin_hits *hits, size_t query, size_t count, const int64_t *ids,
                       const float *scores);
/* Searches with one query, and checks its hits. */
void small_expect(akin_client *client, const char *name, size_t dim, const float *query, size_t k,
                  size_t count, const int64_t *ids, const float *scores);

/* Returns a number from the daemon's status, such as ("memory", "used"). */
int64_t small_status(akin_client *client, const char *map, const char *key);
