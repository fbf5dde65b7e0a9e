/* Checks a chain of kernels, and asks the daemon for the type and shape of its result. */
#pragma once

#include "client/lib/vectors.h"
#include "protocol/shape.h"

typedef struct {
    akin_type type;
    akin_shape shape;
} akin__tensor_info;

static inline size_t akin__tensor_bytes(const akin__tensor_info *form) {
    return akin_shape_values(&form->shape) * akin_type_size(form->type);
}

/* Checks the caller's chain, and takes its inputs as the request's vectors. */
akin_status akin__vectors_of_chain(const akin_chain *chain, akin__vectors *out, akin_error *err);

/* Asks for the form of the result, in a dry request of its own. `call` is the real one, for which
 * the inputs were staged; it has not been begun, and ends unsent if this fails. */
akin_status akin__measure_chain(akin_client *client, akin__call *call, const akin__vectors *chain,
                                const akin__staged *staged, akin__tensor_info *out,
                                akin_error *err);
/* Like akin__measure_chain, for a result that must be one vector or a matrix. *out takes its number
 * of rows. */
akin_status akin__count_chain_rows(akin_client *client, akin__call *call,
                                   const akin__vectors *chain, const akin__staged *staged,
                                   size_t *out, akin_error *err);
