/* Runs a condition on one page after another, in steps that are short whatever the two hold. */
#pragma once

#include "daemon/store/filter/column.h"
#include "daemon/store/filter/condition.h"

typedef struct akin_matcher akin_matcher;

size_t akin_matcher_bytes(const akin_condition *condition);
/* It borrows the condition. Give it back with free(). */
akin_status akin_matcher_new(const akin_condition *condition, akin_budget *budget,
                             akin_matcher **out, akin_error *err);
/* Call it with the same page until it returns the rows that pass, which last until the next call.
 */
const akin_page_bits *akin_matcher_step(akin_matcher *matcher, akin_page *page);
