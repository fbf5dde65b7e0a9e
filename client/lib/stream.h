/* A call whose parts the user takes one by one. An akin_export is a stream under another name. */
#pragma once

#include "client/lib/call.h"

/* Takes over a call whose request has been built, sends it, and waits for the first part. */
akin_status akin__stream_open(akin_client *client, const akin__call *call, akin_stream **out,
                              akin_error *err);
akin_status akin__export_open(akin_client *client, const akin__call *call, akin_export **out,
                              akin_error *err);
