/* Gathers the parts of a search's answer. */
#pragma once

#include "akin.h"
#include "protocol/reader.h"

/* `queries` is SIZE_MAX if only the answer tells how many there are. Free *out after a failure
 * too. */
akin_status akin__hits_new(size_t queries, akin_hits **out, akin_error *err);
/* Checks a part and copies it in. `shared` is the search's reply buffer, if it has one. */
akin_status akin__hits_add(akin_hits *hits, const msgpack_object *part, const akin_buffer *shared,
                           akin_error *err);
/* Reads the hits of a single part. Free them after a failure too. */
akin_status akin__hits_of_part(const msgpack_object *part, akin_hits **out, akin_error *err);
