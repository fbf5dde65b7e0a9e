#include "daemon/request/operands.h"

#include <stdlib.h>

void akin_operands_destroy(akin_operands *operands, akin_budget *budget) {
    akin_lookup_destroy(&operands->lookup);
    akin_criteria_destroy(&operands->criteria);
    for (size_t i = 0; i < operands->own_count; i++)
        akin_criteria_destroy(&operands->own[i]);
    free(operands->own);
    free(operands->named.rows);
    free(operands->pick.keys);
    akin_change_free(operands->deletion, budget);
    akin_change_free(operands->rows, budget);
    *operands = (akin_operands){0};
}
