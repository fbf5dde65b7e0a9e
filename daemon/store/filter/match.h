/* Evaluates a predicate on one page after another, in steps that are short however large the rows
 * or the predicate are. */
#pragma once

#include "daemon/store/filter/column.h"
#include "daemon/store/filter/predicate.h"
#include "protocol/fields.h"

typedef struct akin_matcher akin_matcher;

size_t akin_matcher_bytes(const akin_predicate *predicate);
/* The matcher borrows the predicate. Release it with free(). */
akin_status akin_matcher_new(const akin_predicate *predicate, akin_budget *budget,
                             akin_matcher **out, akin_error *err);
/* Returns NULL until the page is finished, so call it again with the same page. It then returns the
 * rows that pass, which are valid until the next call. */
const akin_page_bits *akin_matcher_step(akin_matcher *matcher, akin_page *page);
/* Call this after the last page. It refuses a filter that the rows show to be a mistake: a date in
 * another spelling than theirs, ids of the wrong kind, or a field's name that no attribute has. */
akin_status akin_matcher_check(const akin_matcher *matcher, const akin_field_list *fields,
                               bool deletes, akin_error *err);
