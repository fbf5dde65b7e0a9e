#include "daemon/store/data/budget.h"

#include "protocol/text.h"

#include <stdlib.h>

akin_status akin_budget_take(akin_budget *budget, akin_use use, size_t bytes, void **out,
                             akin_error *err) {
    size_t used = budget->used;
    if (use != AKIN_TO_SERVE && used + bytes > budget->limit << (use == AKIN_TO_RECOVER))
        return akin_fail(err, AKIN_EXHAUSTED,
                         "out of memory for ids and attributes: %s of %s is in use, and the next "
                         "rows need %s more; delete rows, or raise memory.attributes",
                         akin_text_bytes(used).text, akin_text_bytes(budget->limit).text,
                         akin_text_bytes(bytes).text);
    *out = calloc(1, bytes);
    if (!*out)
        return akin_fail(err, AKIN_EXHAUSTED, "the system has no room for %s of ids and attributes",
                         akin_text_bytes(bytes).text);
    budget->used += bytes;
    return AKIN_OK;
}

void akin_budget_give_back(akin_budget *budget, void *memory, size_t bytes) {
    budget->used -= bytes;
    free(memory);
}
