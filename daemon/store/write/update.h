/* Applies an update to one row's attributes. docs/filters.md has the rules. Error messages lack
 * their subject, "the attributes of the id ...", which the caller puts in front. */
#pragma once

#include "daemon/store/data/attributes.h"
#include "daemon/store/fields/spec.h"

/* Refuses an update that would store an operator or a vector as an attribute, and so not do what
 * its sender meant. */
akin_status akin_update_check(const akin_datum *old, const akin_datum *update, bool replaces,
                              const akin_spec *spec, akin_error *err);

/* Packs a copy of `old` in which each path of `update` is set, or removed if its value is null. */
akin_status akin_update_merge(const akin_datum *old, const akin_datum *update, msgpack_sbuffer *out,
                              akin_error *err);
