/* Reads the "chain" and the "inputs" of a request. */
#pragma once

#include "daemon/request/request.h"
#include "daemon/tensor/chain.h"

/* Reads and plans the chain. Free *out after a failure too. */
akin_status akin_get_chain(akin_request *request, akin_chain_job **out, akin_error *err);
