/* Descriptions and attributes as trees that outlive the reply they came in. */
#pragma once

#include "akin.h"

#include <msgpack.h>

/* Copies part of a parsed frame, leaving out the key `omit` at its top. NULL if there is no
 * memory. */
akin_value *akin__value_new(const msgpack_object *object, const char *omit);
