/* ISO 8601 dates and date-times, as instants. */
#pragma once

#include "daemon/store/data/datum.h"

/* Longer text is no time, so that reading one is always quick. */
enum { AKIN_TIME_BYTES = 4096 };

/* The AKIN_INSTANT that a string spells. Any other value comes back as it is. */
akin_datum akin_as_instant(const akin_datum *value);
