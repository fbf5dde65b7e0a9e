#pragma once

#include "client/lib/call.h"

/* Builds a request and sends it. */
typedef akin_status akin__sender(akin_client *client, akin__call *call, const void *context,
                                 akin_error *err);

akin_status akin__begin_stream(akin_client *client, akin__sender *send, const void *context,
                               akin_stream **out, akin_error *err);
