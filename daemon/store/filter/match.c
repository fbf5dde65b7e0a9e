/* Runs a filter on a page's columns, a node at a time. */
#include "daemon/store/filter/column.h"
#include "daemon/store/filter/condition.h"
#include "protocol/common.h"

#include <stdlib.h>

typedef struct {
    const akin_condition *filter;
    akin_page *page;
    akin_budget *budget;
    akin_error *err;
} matcher;

static void mark(akin_page_bits *bits, uint16_t row, bool value) {
    bits->words[row / 64] |= (uint64_t)value << row % 64;
}

static bool is_operand(const akin_node *node, const akin_datum *operands, const akin_datum *value) {
    return bsearch(value, operands, node->operands, sizeof *operands, akin_datum_order) != NULL;
}

static bool is_beyond(const akin_node *node, const akin_datum *bound, const akin_datum *value) {
    if (!akin_datum_is_comparable(value, bound))
        return false;
    int order = akin_datum_compare(value, bound);
    return node->orders & (order < 0 ? AKIN_BELOW : order > 0 ? AKIN_ABOVE : AKIN_EQUAL);
}

static akin_status test_cells(const matcher *m, const akin_node *node, akin_page_bits *out) {
    const akin_datum *operands = m->filter->operands + node->first_operand;
    const akin_cell *cells;
    size_t count;
    AKIN_TRY(akin_column_of(m->page, &node->path, m->budget, &cells, &count, m->err));
    akin_page_bits seen = {0};
    for (const akin_cell *cell = cells; cell < cells + count; cell++) {
        const akin_datum *value = &cell->value;
        if (node->test == AKIN_IS_OTHER) {
            if (value->kind == AKIN_NULL || akin_page_bit(&seen, cell->row))
                continue;
            mark(out, cell->row, !is_operand(node, operands, value));
        } else if (node->test == AKIN_IS_IN) {
            mark(out, cell->row, is_operand(node, operands, value));
        } else {
            mark(out, cell->row, node->test == AKIN_IS_THERE || is_beyond(node, operands, value));
        }
        mark(&seen, cell->row, true);
    }
    if (node->test == AKIN_IS_IN && is_operand(node, operands, &(akin_datum){0}))
        for (size_t i = 0; i < AKIN_COUNT(out->words); i++)
            out->words[i] |= ~seen.words[i];
    return AKIN_OK;
}

static akin_status match(const matcher *m, size_t index, akin_page_bits *out) {
    const akin_node *nodes = m->filter->nodes, *node = &nodes[index];
    memset(out, node->test == AKIN_ALL_OF ? 0xFF : 0, sizeof *out);
    if (node->test != AKIN_ALL_OF && node->test != AKIN_ANY_OF)
        AKIN_TRY(test_cells(m, node, out));
    for (size_t child = index + 1; child < node->end; child = nodes[child].end) {
        akin_page_bits part;
        AKIN_TRY(match(m, child, &part));
        for (size_t i = 0; i < AKIN_COUNT(out->words); i++)
            out->words[i] = node->test == AKIN_ALL_OF ? out->words[i] & part.words[i]
                                                      : out->words[i] | part.words[i];
    }
    for (size_t i = 0; node->negated && i < AKIN_COUNT(out->words); i++)
        out->words[i] = ~out->words[i];
    return AKIN_OK;
}

akin_status akin_condition_match(const akin_condition *filter, akin_page *page, akin_budget *budget,
                                 akin_page_bits *out, akin_error *err) {
    akin_status status = match(&(matcher){filter, page, budget, err}, 0, out);
    akin_columns_trim(page, budget);
    return status;
}
