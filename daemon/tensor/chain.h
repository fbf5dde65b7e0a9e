/* A chain is a list of tensor kernels that one request runs, each on the inputs or on earlier
 * results.
 *
 * Quick chains and long ones have a role each, so that a long chain never delays one that is part
 * of a search. A chain that is not plainly long starts as a quick one, and starts again if it turns
 * out to be long. */
#pragma once

#include "daemon/tensor/chain_job.h"

akin_status akin_chain_job_new(akin_library *library, akin_chain_job **out, akin_error *err);
/* Accepts NULL. */
void akin_chain_job_free(akin_chain_job *chain);

akin_var akin_chain_job_add_input(akin_chain_job *chain, akin_type type, akin_shape shape,
                                  akin_buffer_ref values);
/* `call` has its inputs, which are the chain's or its steps' results, and the given parameters. */
akin_status akin_chain_job_add_step(akin_chain_job *chain, const akin_registered *kernel,
                                    akin_call *call, akin_error *err);
/* Adds a step with inputs of its own, all zeros: a module's example, or a large vector. */
akin_status akin_chain_job_add_example(akin_chain_job *chain, const akin_registered *kernel,
                                       akin_error *err);
/* Checks the chain against kernels.memory. Call it after the last step. */
akin_status akin_chain_job_check(const akin_chain_job *chain, akin_error *err);

bool akin_chain_job_has_module(const akin_chain_job *chain);

/* `done` finds the outcome in job.error. It may be called at once. */
void akin_chain_job_start(akin_chain_job *chain, const akin_requester *requester,
                          void (*done)(akin_chain_job *chain), void *context);
