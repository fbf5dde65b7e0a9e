/* Evaluates a predicate on one row after another, straight from their msgpack. It knows every test,
 * and defines what each means. One thread at a time may use a matcher. */
#pragma once

#include "daemon/store/data/row.h"
#include "daemon/store/filter/predicate.h"
#include "protocol/fields.h"

/* Returns whether one value meets a node's AKIN_IS_IN, AKIN_IS_IN_RANGE, AKIN_IS_PRESENT,
 * a test of groups, or AKIN_HAS_SIZE. It ignores `negated`, and takes a list whole. */
bool akin_value_passes(const akin_predicate *predicate, const akin_predicate_node *node,
                       const akin_datum *value);

/* Sets of JSON's kinds, with a bit for each akin_datum_kind. */
enum {
    AKIN_NUMBER_KINDS = 1 << AKIN_INTEGER | 1 << AKIN_REAL,
    AKIN_STRING_KINDS = 1 << AKIN_INSTANT | 1 << AKIN_TEXT,
};
/* Returns the kinds other than null that a node's test may pass, or 0 if it asks for none. */
unsigned akin_tested_kinds(const akin_predicate *predicate, const akin_predicate_node *node);

typedef struct akin_matcher akin_matcher;

size_t akin_matcher_bytes(const akin_predicate *predicate);
/* The matcher borrows the predicate and the fields. `deletes` makes its check stricter. */
akin_status akin_matcher_new(const akin_predicate *predicate, const akin_field_list *fields,
                             bool deletes, akin_matcher **out, akin_error *err);
/* Accepts NULL. */
void akin_matcher_free(akin_matcher *matcher);
/* Compiles the predicate's patterns, if it has any. Call it before the first row. */
akin_status akin_matcher_compile(akin_matcher *matcher, akin_error *err);

/* Sets *passes to whether the row passes the subtree at `node`, which is 0 for the whole predicate.
 * Only a pattern can fail. It subtracts its work from *quota, but does not pause. */
akin_status akin_matcher_test(akin_matcher *matcher, size_t node, const akin_row *row,
                              akin_quota *quota, bool *passes, akin_error *err);

/* Adds what another matcher of the same predicate has seen of the rows. */
void akin_matcher_merge(akin_matcher *matcher, const akin_matcher *other);
/* Call this after the last row. It refuses a filter that the rows show to be a mistake.
 * docs/filters.md lists them. */
akin_status akin_matcher_check(const akin_matcher *matcher, akin_error *err);
