/* A chain on its way into a request, and asking what it will give. */
#pragma once

#include "client/lib/bundle.h"
#include "protocol/shape.h"

typedef struct {
    akin_type type;
    akin_shape shape;
} akin__form;

static inline size_t akin__form_bytes(const akin__form *form) {
    return akin_shape_values(&form->shape) * akin_type_size(form->type);
}

/* Checks what the caller gave. */
akin_status akin__bundle_of_chain(const akin_chain *chain, akin__bundle *out, akin_error *err);

/* Asks for the form of the result, in a dry request of its own. `call` is the real one, for which
 * the inputs were staged; it has not been begun, and ends unsent if this fails. */
akin_status akin__measure_chain(akin_client *client, akin__call *call, const akin__bundle *chain,
                                const akin__staged *staged, akin__form *out, akin_error *err);
/* The same for a result that must be one vector or a matrix. */
akin_status akin__count_chains_rows(akin_client *client, akin__call *call,
                                    const akin__bundle *chain, const akin__staged *staged,
                                    size_t *out, akin_error *err);
