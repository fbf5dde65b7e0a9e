/* Nodes are done from the last to the first, so a node's children are ready by its turn. */
#include "daemon/store/filter/match.h"

#include "daemon/store/data/attributes.h"

#include <stdlib.h>

#define STEP_BYTES (64 * AKIN_KIB) /* Of the rows that are read, where there is no column. */

struct akin_matcher {
    const akin_condition *condition;
    akin_budget *budget;
    size_t node;
    uint16_t row;        /* The next to be read. */
    akin_page_bits seen; /* The rows that have had a value. */
    size_t cell_count;   /* It goes on counting when `cells` is full. */
    akin_cell cells[AKIN_COLUMN_CELLS];
    akin_page_bits passing[]; /* For each node. */
};

akin_status akin_matcher_new(const akin_condition *condition, akin_budget *budget,
                             akin_matcher **out, akin_error *err) {
    akin_matcher *self = malloc(sizeof *self + condition->node_count * sizeof *self->passing);
    if (!self)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory to run a filter");
    self->condition = condition;
    self->budget = budget;
    self->node = condition->node_count - 1;
    self->row = 0;
    *out = self;
    return AKIN_OK;
}

static void mark(akin_page_bits *bits, uint16_t row, bool value) {
    bits->words[row / 64] |= (uint64_t)value << row % 64;
}

static bool is_operand(const akin_matcher *self, const akin_node *node, const akin_datum *value) {
    return bsearch(value, self->condition->operands + node->first_operand, node->operands,
                   sizeof *value, akin_datum_order) != NULL;
}

static bool is_beyond(const akin_matcher *self, const akin_node *node, const akin_datum *value) {
    const akin_datum *bound = &self->condition->operands[node->first_operand];
    if (!akin_datum_is_comparable(value, bound))
        return false;
    int order = akin_datum_compare(value, bound);
    return node->orders & (order < 0 ? AKIN_BELOW : order > 0 ? AKIN_ABOVE : AKIN_EQUAL);
}

static void test_cell(akin_matcher *self, const akin_cell *cell) {
    const akin_node *node = &self->condition->nodes[self->node];
    const akin_datum *value = &cell->value;
    akin_page_bits *out = &self->passing[self->node];
    if (node->test == AKIN_IS_OTHER) {
        if (value->kind == AKIN_NULL || akin_page_bit(&self->seen, cell->row))
            return;
        mark(out, cell->row, !is_operand(self, node, value));
    } else if (node->test == AKIN_IS_IN) {
        mark(out, cell->row, is_operand(self, node, value));
    } else {
        mark(out, cell->row, node->test == AKIN_IS_THERE || is_beyond(self, node, value));
    }
    mark(&self->seen, cell->row, true);
}

static void take_cell(akin_matcher *self, const akin_datum *value) {
    akin_cell cell = {*value, self->row};
    test_cell(self, &cell);
    if (self->cell_count < AKIN_COLUMN_CELLS)
        self->cells[self->cell_count] = cell;
    self->cell_count++;
}

static void take_value(void *context, const akin_datum *value) {
    take_cell(context, value);
    const uint8_t *at = value->bytes;
    for (uint32_t i = 0; value->kind == AKIN_LIST && i < value->size; i++) {
        akin_datum element;
        at = akin_datum_read(at, &element);
        take_cell(context, &element);
    }
}

/* Returns whether every row has been tested. */
static bool test_rows(akin_matcher *self, const akin_node *node, akin_page *page) {
    if (self->row == 0) {
        self->seen = self->passing[self->node] = (akin_page_bits){0};
        self->cell_count = 0;
        size_t count;
        const akin_cell *cells = akin_column_find(page, &node->path, &count);
        for (size_t i = 0; cells && i < count; i++)
            test_cell(self, &cells[i]);
        if (cells)
            return true;
    }
    for (size_t bytes = 0; self->row < page->count && bytes < STEP_BYTES; self->row++) {
        bytes += akin_row_record_bytes(&page->rows[self->row]);
        akin_attributes_visit(&page->rows[self->row], &node->path, take_value, self);
    }
    if (self->row < page->count)
        return false;
    if (self->cell_count <= AKIN_COLUMN_CELLS)
        akin_column_keep(page, &node->path, self->cells, self->cell_count, self->budget);
    self->row = 0;
    return true;
}

static void join_children(akin_matcher *self, const akin_node *node) {
    const akin_node *nodes = self->condition->nodes;
    akin_page_bits *out = &self->passing[self->node];
    bool all = node->test == AKIN_ALL_OF;
    memset(out, all ? 0xFF : 0, sizeof *out);
    for (size_t child = self->node + 1; child < node->end; child = nodes[child].end) {
        const uint64_t *part = self->passing[child].words;
        for (size_t i = 0; i < AKIN_COUNT(out->words); i++)
            out->words[i] = all ? out->words[i] & part[i] : out->words[i] | part[i];
    }
}

const akin_page_bits *akin_matcher_step(akin_matcher *matcher, akin_page *page) {
    const akin_node *node = &matcher->condition->nodes[matcher->node];
    akin_page_bits *out = &matcher->passing[matcher->node];
    if (node->test == AKIN_ALL_OF || node->test == AKIN_ANY_OF)
        join_children(matcher, node);
    else if (!test_rows(matcher, node, page))
        return NULL;
    bool takes_missing = node->test == AKIN_IS_IN && is_operand(matcher, node, &(akin_datum){0});
    for (size_t i = 0; i < AKIN_COUNT(out->words); i++) {
        out->words[i] |= takes_missing ? ~matcher->seen.words[i] : 0;
        out->words[i] ^= node->negated ? UINT64_MAX : 0;
    }
    bool is_root = matcher->node == 0;
    matcher->node = (is_root ? matcher->condition->node_count : matcher->node) - 1;
    return is_root ? out : NULL;
}
