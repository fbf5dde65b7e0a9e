/* The request of a search or a graph. */
#pragma once

#include "client/lib/bundle.h"

typedef struct {
    const char *op, *name;
    akin_search_options options;
    akin__bundle vectors;
    size_t queries; /* 0 for a chain, whose result decides. */
} akin__question;

/* Each checks what the caller gave. */
akin_status akin__search_of(const char *name, const akin_matrix *queries,
                            const akin_search_options *options, akin__question *out,
                            akin_error *err);
akin_status akin__graph_of(const char *name, const akin_search_options *options,
                           akin__question *out, akin_error *err);

/* With a reply buffer, if `reply_bytes` make it worth one. */
akin_status akin__send_question(akin_client *client, akin__call *call,
                                const akin__question *question, size_t reply_bytes,
                                akin_error *err);
