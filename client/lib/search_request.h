/* Builds the request of a search or a graph. */
#pragma once

#include "client/lib/vectors.h"

typedef struct {
    const char *op, *name;
    akin_search_options options;
    akin__vectors vectors;
    size_t queries; /* 0 for a chain, whose result decides. */
} akin__search_request;

/* Each constructor checks the caller's arguments. */
akin_status akin__search_of(const char *name, const akin_matrix *queries,
                            const akin_search_options *options, akin__search_request *out,
                            akin_error *err);
akin_status akin__graph_of(const char *name, const akin_search_options *options,
                           akin__search_request *out, akin_error *err);

/* Builds the request, with a reply buffer if `reply_bytes` is large enough to be worth one. */
akin_status akin__build_search_request(akin_client *client, akin__call *call,
                                       const akin__search_request *search_request,
                                       size_t reply_bytes, akin_error *err);
