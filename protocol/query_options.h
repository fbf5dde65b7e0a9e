/* The scalar options of `search` and `graph`: their rows in the table of requests.
 *
 * Each row also declares a member of akin_query_options, which the dispatcher fills and the query
 * layer receives whole. libakin sends the member of akin_search_options that has the key's name, or
 * for a BOOL its flag. So a new option needs a row here, and no code in a handler or in libakin. */
#pragma once

#include "protocol/keys.h"

#include <float.h>

enum { AKIN_DEFAULT_K = 10 };

/* OPTION(key, type, its flag in libakin or 0, the other members of its akin_key) */
#define AKIN_QUERY_OPTIONS(OPTION)                                                                 \
    OPTION(k, INTEGER, 0, .least = 1, .most = AKIN_MAX_K, .preset = AKIN_DEFAULT_K,                \
           .with = {"threshold", AKIN_ALL}, .help = "The number of hits for each query")           \
    OPTION(threshold, NUMBER, 0, .lowest = -DBL_MAX, .highest = DBL_MAX,                           \
           .help = "Only hits with this score or a better one")                                    \
    OPTION(group_by, PATH, 0,                                                                      \
           .help = "Keeps the best row for each value of this attribute. With a `threshold` it "   \
                   "needs a `k`")                                                                  \
    OPTION(per_group, INTEGER, 0, .least = 1, .most = AKIN_MAX_K, .preset = 1,                     \
           .goes_with = {"group_by"}, .help = "Keeps up to so many rows for each of the k values") \
    OPTION(offset, INTEGER, 0, .most = AKIN_MAX_K - 1,                                             \
           .help = "Leaves out so many hits, or groups, before the k. With a `threshold` it "      \
                   "needs a `k`")                                                                  \
    OPTION(vectors, BOOL, AKIN_WITH_VECTORS, .help = "Adds its stored vectors to every hit")       \
    OPTION(field_scores, BOOL, AKIN_WITH_FIELD_SCORES,                                             \
           .help = "Adds each field's own score to every hit")

typedef struct {
#define AKIN_MEMBER(key, type, ...) AKIN_STORED_##type key;
    AKIN_QUERY_OPTIONS(AKIN_MEMBER)
#undef AKIN_MEMBER
} akin_query_options;
