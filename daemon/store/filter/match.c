/* Nodes are done from the last to the first, so a node's children are ready by its turn. A step
 * ends when its fuel does, even in the middle of a row or of one comparison. */
#include "daemon/store/filter/match.h"

#include "daemon/store/data/path.h"
#include "protocol/common.h"

#include <stdlib.h>

enum { STEP_FUEL = 8192 };

/* The bisection of a node's operands for one value. */
typedef struct {
    size_t low, high;
    bool is_paused, is_comparing;
    akin_comparison comparison;
} bisection;

struct akin_matcher {
    const akin_condition *condition;
    akin_budget *budget;
    akin_fuel fuel;
    size_t node;

    /* How far the node's test has come. */
    bool has_begun;
    bool keeps_column; /* The cells come from the rows, and all have fitted in `buffer` so far. */
    uint16_t row;      /* That which `walk` is in. */
    akin_walk walk;
    akin_cells found; /* In a column, or in `buffer`. */
    size_t tested;
    bisection search;
    akin_page_bits decided; /* For AKIN_IS_OTHER: the rows that have had a value. */

    akin_cell buffer[AKIN_COLUMN_CELLS];
    akin_page_bits passing[]; /* For each node. */
};

size_t akin_matcher_bytes(const akin_condition *condition) {
    return sizeof(akin_matcher) + condition->node_count * sizeof(akin_page_bits);
}

akin_status akin_matcher_new(const akin_condition *condition, akin_budget *budget,
                             akin_matcher **out, akin_error *err) {
    akin_matcher *self = malloc(akin_matcher_bytes(condition));
    if (!self)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory to run a filter");
    self->condition = condition;
    self->budget = budget;
    self->node = condition->node_count - 1;
    self->has_begun = self->search.is_paused = self->search.is_comparing = false;
    *out = self;
    return AKIN_OK;
}

static void mark(akin_page_bits *bits, uint16_t row, bool value) {
    bits->words[row / 64] |= (uint64_t)value << row % 64;
}

typedef enum { NO, YES, PAUSED } answer;

static answer is_operand(akin_matcher *self, const akin_node *node, const akin_datum *cell) {
    const akin_datum *operands = self->condition->operands + node->first_operand;
    akin_datum value = node->reads_times ? akin_as_instant(cell) : *cell;
    bisection *search = &self->search;
    size_t low = search->is_paused ? search->low : 0;
    size_t high = search->is_paused ? search->high : node->operands;
    search->is_paused = false;
    while (low < high && self->fuel > 0) {
        size_t middle = low + (high - low) / 2;
        int order = akin_datum_compare_heads(&value, &operands[middle]);
        self->fuel -= 1 + akin_datum_cost(&value); /* An operand is seldom in the cache. */
        if (order == 0 && value.kind >= AKIN_LIST) {
            if (!search->is_comparing)
                akin_comparison_begin(&search->comparison, &value, &operands[middle],
                                      node->reads_times);
            search->is_comparing = !akin_comparison_run(&search->comparison, &self->fuel, &order);
            if (search->is_comparing)
                break;
        }
        if (order == 0)
            return YES;
        low = order > 0 ? middle + 1 : low;
        high = order < 0 ? middle : high;
    }
    search->low = low;
    search->high = high;
    search->is_paused = low < high;
    return search->is_paused ? PAUSED : NO;
}

static bool is_beyond(const akin_matcher *self, const akin_node *node, const akin_datum *cell) {
    const akin_datum *bound = &self->condition->operands[node->first_operand];
    akin_datum value = node->reads_times ? akin_as_instant(cell) : *cell;
    /* A time's instant sorts before its text, which is for the strings that are no times. */
    bound += node->reads_times && value.kind != AKIN_INSTANT;
    if (!akin_datum_is_comparable(&value, bound))
        return false;
    int order = akin_datum_compare_heads(&value, bound);
    return node->orders & (order < 0 ? AKIN_BELOW : order > 0 ? AKIN_ABOVE : AKIN_EQUAL);
}

static answer test_cell(akin_matcher *self, const akin_node *node, const akin_cell *cell) {
    if (node->test == AKIN_IS_IN)
        return is_operand(self, node, &cell->value);
    if (node->test != AKIN_IS_OTHER)
        return node->test == AKIN_IS_THERE || is_beyond(self, node, &cell->value) ? YES : NO;
    if (cell->value.kind == AKIN_NULL || akin_page_bit(&self->decided, cell->row))
        return NO;
    answer is_known = is_operand(self, node, &cell->value);
    mark(&self->decided, cell->row, is_known != PAUSED);
    return is_known == PAUSED ? PAUSED : is_known == NO ? YES : NO;
}

/* Returns whether all the cells that have been found are tested. */
static bool test_cells(akin_matcher *self, const akin_node *node) {
    akin_page_bits *out = &self->passing[self->node];
    size_t next = self->tested, count = self->found.count;
    for (; next < count && self->fuel > 0; next++) {
        const akin_cell *cell = &self->found.cells[next];
        answer passes = test_cell(self, node, cell);
        if (passes == PAUSED)
            break;
        mark(out, cell->row, passes == YES);
        self->fuel -= akin_datum_cost(&cell->value);
    }
    self->tested = next;
    return next == count;
}

/* Reads on in the rows, until they end or the buffer is full. */
static void find_cells(akin_matcher *self, const akin_node *node, const akin_page *page) {
    if (self->found.count == AKIN_COLUMN_CELLS) {
        self->found.count = self->tested = 0;
        self->keeps_column = false;
    }
    while (self->row < page->count && self->found.count < AKIN_COLUMN_CELLS) {
        akin_cell *cell = &self->buffer[self->found.count];
        akin_walk_outcome outcome = akin_walk_next(&self->walk, &self->fuel, &cell->value);
        if (outcome == AKIN_WALK_PAUSED)
            return;
        if (outcome == AKIN_WALK_VALUE) {
            cell->row = self->row;
            self->found.count++;
            continue;
        }
        mark(&self->found.missing, self->row, akin_walk_is_missing(&self->walk));
        if (++self->row < page->count)
            akin_walk_row(&self->walk, &page->rows[self->row], &node->path);
    }
}

static void begin_test(akin_matcher *self, const akin_node *node, akin_page *page) {
    const akin_cells *column = akin_column_find(page, &node->path);
    self->has_begun = true;
    self->keeps_column = !column;
    self->found = column ? *column : (akin_cells){.cells = self->buffer};
    self->row = column ? (uint16_t)page->count : 0;
    self->tested = 0;
    self->decided = self->passing[self->node] = (akin_page_bits){0};
    if (self->row < page->count)
        akin_walk_row(&self->walk, &page->rows[0], &node->path);
}

/* Returns whether every row has been tested. */
static bool test_rows(akin_matcher *self, const akin_node *node, akin_page *page) {
    if (!self->has_begun)
        begin_test(self, node, page);
    self->fuel = STEP_FUEL;
    while (test_cells(self, node) && self->row < page->count && self->fuel > 0)
        find_cells(self, node, page);
    self->has_begun = self->tested < self->found.count || self->row < page->count;
    /* Other filters may push the column out of the page before the next step. */
    if (self->has_begun && self->found.cells != self->buffer)
        self->found.cells =
            memcpy(self->buffer, self->found.cells, self->found.count * sizeof(akin_cell));
    if (!self->has_begun && self->keeps_column)
        akin_column_keep(page, &node->path, &self->found, self->budget);
    return !self->has_begun;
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
    bool takes_missing = node->test == AKIN_IS_IN && node->operands &&
                         matcher->condition->operands[node->first_operand].kind == AKIN_NULL;
    for (size_t i = 0; i < AKIN_COUNT(out->words); i++) {
        out->words[i] |= takes_missing ? matcher->found.missing.words[i] : 0;
        out->words[i] ^= node->negated ? UINT64_MAX : 0;
    }
    bool is_root = matcher->node == 0;
    matcher->node = (is_root ? matcher->condition->node_count : matcher->node) - 1;
    return is_root ? out : NULL;
}
