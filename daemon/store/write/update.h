/* What an update makes of one row's attributes. docs/filters.md has the rules. Messages go after
 * the subject "the attributes of the id ...". */
#pragma once

#include "daemon/store/data/attributes.h"
#include "daemon/store/spec.h"

/* Refuses an update that would store an operator or a vector as an attribute, and so not do what
 * its sender meant. */
akin_status akin_update_check(const akin_datum *old, const akin_datum *update, bool replaces,
                              const akin_spec *spec, akin_error *err);

/* Packs `old` with each path of `update` set, or taken out where the update has null. */
akin_status akin_update_merge(const akin_datum *old, const akin_datum *update, msgpack_sbuffer *out,
                              akin_error *err);
