/* The daemon's figures, as `status` gives them. */
#pragma once

#include "daemon/request/service.h"
#include "protocol/writer.h"

/* Adds the keys of `status`. */
void akin_put_report(akin_writer *reply, const akin_service *service);
/* "active", "throttled", "idle" or "asleep". */
const char *akin_power_state(const akin_service *service);
