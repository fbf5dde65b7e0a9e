/* Reads the "chain" and the "inputs" of a request. */
#pragma once

#include "daemon/request/request.h"
#include "daemon/tensor/chain.h"

/* Reads and plans the chain. Free *out after a failure too. */
akin_status akin_get_chain(akin_request *request, akin_chain_job **out, akin_error *err);

/* A chain whose result stands in for a request's vectors. */
typedef struct {
    akin_chain_job *chain;
    akin_input vectors; /* Their values are there once the chain has run. */
    bool has_run;
} akin_chained;

/* `what` is "queries" or "vectors". Destroy it after a failure too. */
akin_status akin_chained_read(akin_request *request, const char *what, akin_chained *out,
                              akin_error *err);
/* Reads "field", and makes the vectors those of that field of the collection. */
akin_status akin_chained_bind(const akin_chained *chained, const akin_request *request,
                              const akin_collection *collection, akin_vectors *out,
                              akin_error *err);
/* Accepts a zeroed struct. */
void akin_chained_destroy(akin_chained *chained);
