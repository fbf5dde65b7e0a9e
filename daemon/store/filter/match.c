/* Nodes are evaluated from the last to the first, so a node's children are ready when its turn
 * comes. A step ends when its quota is spent, even in the middle of a row or of one comparison. */
#include "daemon/store/filter/match.h"

#include "daemon/store/data/instant.h"
#include "daemon/store/data/path.h"

#include <stdlib.h>

enum { STEP_QUOTA = 8192 };

typedef struct {
    akin_page_bits passing; /* The rows of the current page that pass the node. */

    /* What akin_matcher_check needs to know of the values on all pages so far. */
    bool has_values;
    size_t times, other_texts; /* These are counted only while they can decide the check. */
    akin_datum_text odd_time;  /* A value that seems to be a time in another form; or empty. */
} node_state;

struct akin_matcher {
    const akin_predicate *predicate;
    akin_budget *budget;
    akin_quota quota;
    size_t node;

    bool has_rows;
    akin_error misfit;

    /* The progress of the current node's test. */
    bool has_begun;
    bool caches_column; /* The cells come from the rows, and all have fitted in `buffer` so far. */
    uint16_t row;       /* The row that `walk` is reading. */
    akin_walk walk;
    akin_cells found; /* These cells are in a cached column, or in `buffer`. */
    size_t tested;
    size_t low, high; /* The operands among which a search has paused, unless they are equal. */
    akin_comparison comparison;
    akin_page_bits decided; /* For AKIN_IS_NEW_GROUP: the rows that have had a value. */

    akin_cell buffer[AKIN_COLUMN_CELLS];
    node_state nodes[];
};

size_t akin_matcher_bytes(const akin_predicate *predicate) {
    return sizeof(akin_matcher) + predicate->node_count * sizeof(node_state);
}

akin_status akin_matcher_new(const akin_predicate *predicate, akin_budget *budget,
                             akin_matcher **out, akin_error *err) {
    akin_matcher *self = malloc(akin_matcher_bytes(predicate));
    if (!self)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory to run a filter");
    self->predicate = predicate;
    self->budget = budget;
    self->node = predicate->node_count - 1;
    self->has_begun = self->has_rows = false;
    self->low = self->high = self->comparison.depth = 0;
    self->misfit.status = AKIN_OK;
    memset(self->nodes, 0, predicate->node_count * sizeof(node_state));
    *out = self;
    return AKIN_OK;
}

static void mark(akin_page_bits *bits, uint16_t row, bool value) {
    bits->words[row / 64] |= (uint64_t)value << row % 64;
}

typedef enum { NO, YES, PAUSED } answer;

static answer is_operand(akin_matcher *self, const akin_predicate_node *node,
                         const akin_datum *cell) {
    const akin_datum *operands = self->predicate->operands + node->first_operand;
    akin_datum value = node->reads_times ? akin_as_instant(cell) : *cell;
    const bool resumes = self->low < self->high;
    size_t low = resumes ? self->low : 0, high = resumes ? self->high : node->operands;
    /* A step costs one more than its comparison, since an operand is seldom in the CPU's cache. */
    for (int order; low < high && self->quota > 0; self->quota--) {
        size_t middle = low + (high - low) / 2;
        if (!akin_compare_in_steps(&self->comparison, &value, &operands[middle], node->reads_times,
                                   &self->quota, &order))
            break;
        if (order == 0) {
            self->high = 0;
            return YES;
        }
        low = order > 0 ? middle + 1 : low;
        high = order < 0 ? middle : high;
    }
    self->low = low;
    self->high = high;
    return low < high ? PAUSED : NO;
}

static bool is_in_range(const akin_matcher *self, const akin_predicate_node *node,
                        const akin_datum *cell) {
    const akin_datum *bound = &self->predicate->operands[node->first_operand];
    akin_datum value = node->reads_times ? akin_as_instant(cell) : *cell;
    if (node->time.kind && value.kind == AKIN_TEXT && akin_begins_iso_time(value.bytes, value.size))
        bound = &node->time;
    if (!akin_datum_is_comparable(&value, bound))
        return false;
    int order = akin_datum_compare(&value, bound);
    return node->orders & (order < 0 ? AKIN_BELOW : order > 0 ? AKIN_ABOVE : AKIN_EQUAL);
}

static void note_time(node_state *state, const akin_predicate_node *node, const akin_datum *cell) {
    const akin_datum_kind kind = akin_as_instant(cell).kind;
    state->times += kind == AKIN_INSTANT;
    state->other_texts += kind == AKIN_TEXT;
    if (node->time.kind && !*state->odd_time.text &&
        (kind == AKIN_TEXT
             ? akin_resembles_date(cell->bytes, cell->size)
             : node->test == AKIN_IS_IN_RANGE && (kind == AKIN_INTEGER || kind == AKIN_REAL)))
        state->odd_time = akin_datum_quote(cell);
}

/* Notes a comparison whose result, though well defined, cannot be what was meant. */
static void check_fit(akin_matcher *self, const akin_predicate_node *node, const akin_cell *cell) {
    const akin_datum *first = self->predicate->operands + node->first_operand;
    if (node->odd_date.kind && akin_as_instant(&cell->value).kind == AKIN_INSTANT)
        akin_error_set(
            &self->misfit, AKIN_INVALID,
            "the filter compares %s with %s, but rows have ISO 8601 times there, such as "
            "%s; write it as they are, like 2024-12-31 or 2024-12-31T23:59:00Z",
            akin_datum_quote(&node->path).text, akin_datum_quote(&node->odd_date).text,
            akin_datum_quote(&cell->value).text);
    if (!cell->is_id || !node->excludes || !node->operands)
        return;
    const akin_datum *last = first + node->operands - 1;
    if (cell->value.kind == AKIN_TEXT ? last->kind == AKIN_INTEGER || first->kind >= AKIN_LIST
                                      : first->kind > AKIN_REAL)
        akin_error_set(&self->misfit, AKIN_INVALID,
                       "the filter's condition on %s would rule out no row, since the ids are %s, "
                       "such as %s; give ids of that kind",
                       akin_datum_quote(&node->path).text,
                       cell->value.kind == AKIN_TEXT ? "strings" : "integers",
                       akin_datum_quote(&cell->value).text);
}

static answer test_cell(akin_matcher *self, const akin_predicate_node *node,
                        const akin_cell *cell) {
    if ((node->odd_date.kind || cell->is_id) && self->misfit.status == AKIN_OK)
        check_fit(self, node, cell);
    node_state *state = &self->nodes[self->node];
    if (node->time.kind ? !state->times || node->excludes : node->has_word)
        note_time(state, node, &cell->value);
    /* The id stands in for a missing "_id" only in comparisons. */
    if (cell->is_id && node->test >= AKIN_IS_PRESENT && !akin_path_is_id(&node->path))
        return NO;
    if (node->test == AKIN_IS_IN)
        return is_operand(self, node, &cell->value);
    if (node->test != AKIN_IS_NEW_GROUP)
        return node->test == AKIN_IS_PRESENT || is_in_range(self, node, &cell->value) ? YES : NO;
    if (cell->value.kind == AKIN_NULL || akin_page_bit(&self->decided, cell->row))
        return NO;
    answer is_known = is_operand(self, node, &cell->value);
    mark(&self->decided, cell->row, is_known != PAUSED);
    return is_known == PAUSED ? PAUSED : is_known == NO ? YES : NO;
}

/* Returns whether all the cells that have been found are tested. */
static bool test_cells(akin_matcher *self, const akin_predicate_node *node) {
    akin_page_bits *out = &self->nodes[self->node].passing;
    size_t next = self->tested, count = self->found.count;
    for (; next < count && self->quota > 0; next++) {
        const akin_cell *cell = &self->found.cells[next];
        answer passes = test_cell(self, node, cell);
        if (passes == PAUSED)
            break;
        mark(out, cell->row, passes == YES);
        self->quota -= akin_datum_cost(&cell->value);
    }
    self->tested = next;
    self->nodes[self->node].has_values |= count > 0;
    return next == count;
}

/* Collects cells from the rows until they end, the buffer is full or the quota is spent. */
static void find_cells(akin_matcher *self, const akin_predicate_node *node, const akin_page *page) {
    if (self->found.count == AKIN_COLUMN_CELLS) {
        self->found.count = self->tested = 0;
        self->caches_column = false;
    }
    const bool is_id = akin_path_is_id(&node->path),
               is_mongodb_id = akin_datum_is(&node->path, "_id");
    while (self->row < page->count && self->found.count < AKIN_COLUMN_CELLS) {
        akin_cell *cell = &self->buffer[self->found.count];
        akin_walk_outcome outcome = akin_walk_next(&self->walk, &self->quota, &cell->value);
        if (outcome == AKIN_WALK_PAUSED)
            return;
        cell->row = self->row;
        cell->is_id = outcome == AKIN_WALK_ENDED || is_id;
        if (outcome == AKIN_WALK_VALUE) {
            self->found.count++;
            continue;
        }
        if (is_mongodb_id && !self->walk.has_value) {
            cell->value = akin_row_id(&page->rows[self->row]);
            self->found.count++;
        }
        mark(&self->found.missing, self->row, akin_walk_is_missing(&self->walk));
        if (++self->row < page->count)
            akin_walk_row(&self->walk, &page->rows[self->row], &node->path);
    }
}

static void begin_test(akin_matcher *self, const akin_predicate_node *node, akin_page *page) {
    const akin_cells *column = akin_column_find(page, &node->path);
    self->has_begun = true;
    self->has_rows |= page->count > 0;
    self->caches_column = !column;
    self->found = column ? *column : (akin_cells){.cells = self->buffer};
    self->row = column ? (uint16_t)page->count : 0;
    self->tested = 0;
    self->decided = self->nodes[self->node].passing = (akin_page_bits){0};
    if (self->row < page->count)
        akin_walk_row(&self->walk, &page->rows[0], &node->path);
}

/* Returns whether every row has been tested. */
static bool test_rows(akin_matcher *self, const akin_predicate_node *node, akin_page *page) {
    if (!self->has_begun)
        begin_test(self, node, page);
    self->quota = STEP_QUOTA;
    while (test_cells(self, node) && self->row < page->count && self->quota > 0)
        find_cells(self, node, page);
    self->has_begun = self->tested < self->found.count || self->row < page->count;
    /* The cells are copied, since other filters may evict the column before the next step. */
    if (self->has_begun && self->found.cells != self->buffer)
        self->found.cells =
            memcpy(self->buffer, self->found.cells, self->found.count * sizeof(akin_cell));
    if (!self->has_begun && self->caches_column)
        akin_column_cache(page, &node->path, &self->found, self->budget);
    return !self->has_begun;
}

static void join_children(akin_matcher *self, const akin_predicate_node *node) {
    const akin_predicate_node *nodes = self->predicate->nodes;
    akin_page_bits *out = &self->nodes[self->node].passing;
    bool all = node->test == AKIN_ALL_OF;
    memset(out, all ? 0xFF : 0, sizeof *out);
    for (size_t child = self->node + 1; child < node->end; child = nodes[child].end) {
        const uint64_t *part = self->nodes[child].passing.words;
        for (size_t i = 0; i < AKIN_COUNT(out->words); i++)
            out->words[i] = all ? out->words[i] & part[i] : out->words[i] | part[i];
    }
}

const akin_page_bits *akin_matcher_step(akin_matcher *matcher, akin_page *page) {
    const akin_predicate_node *node = &matcher->predicate->nodes[matcher->node];
    akin_page_bits *out = &matcher->nodes[matcher->node].passing;
    if (node->test == AKIN_ALL_OF || node->test == AKIN_ANY_OF)
        join_children(matcher, node);
    else if (!test_rows(matcher, node, page))
        return NULL;
    bool takes_missing = node->test == AKIN_IS_IN && node->operands &&
                         matcher->predicate->operands[node->first_operand].kind == AKIN_NULL;
    for (size_t i = 0; i < AKIN_COUNT(out->words); i++) {
        out->words[i] |= takes_missing ? matcher->found.missing.words[i] : 0;
        out->words[i] ^= node->negated ? UINT64_MAX : 0;
    }
    bool is_root = matcher->node == 0;
    matcher->node = (is_root ? matcher->predicate->node_count : matcher->node) - 1;
    return is_root ? out : NULL;
}

/* A stray date in another form fails every comparison with a time. That refuses the filter only if
 * no row has a true time, or if a negation would delete the row for it. */
static akin_status check_times(const akin_matcher *self, size_t index, bool deletes,
                               akin_error *err) {
    const akin_predicate_node *node = &self->predicate->nodes[index];
    const node_state *state = &self->nodes[index];
    if (*state->odd_time.text && (!state->times || (deletes && node->excludes)))
        return akin_fail(err, AKIN_INVALID,
                         "the filter compares %s with the time %s, but rows have such values as %s "
                         "there; update those to ISO 8601 times",
                         akin_datum_quote(&node->path).text, akin_datum_quote(&node->time).text,
                         state->odd_time.text);
    if (node->has_word && state->times > (deletes ? 0 : state->other_texts))
        return akin_fail(
            err, AKIN_INVALID,
            "the filter compares %s with %s, but rows have ISO 8601 times there; write "
            "a time like 2024-12-31 or 2024-12-31T23:59:00Z",
            akin_datum_quote(&node->path).text,
            akin_datum_quote(&self->predicate->operands[node->first_operand]).text);
    return AKIN_OK;
}

akin_status akin_matcher_check(const akin_matcher *matcher, const akin_field_list *fields,
                               bool deletes, akin_error *err) {
    if (matcher->misfit.status != AKIN_OK)
        return akin_fail(err, AKIN_INVALID, "%s", matcher->misfit.message);
    for (size_t i = 0; matcher->has_rows && i < matcher->predicate->node_count; i++) {
        const akin_predicate_node *node = &matcher->predicate->nodes[i];
        const akin_datum *path = &node->path;
        AKIN_TRY(check_times(matcher, i, deletes, err));
        if (path->size && !matcher->nodes[i].has_values && node->test != AKIN_IS_NEW_GROUP &&
            (akin_datum_is(path, "vector") ||
             akin_fields_find(fields, (const char *)path->bytes, path->size) < fields->count))
            return akin_fail(err, AKIN_INVALID,
                             "%s names the rows' vectors, which a filter cannot test; choose rows "
                             "by their attributes or ids",
                             akin_datum_quote(path).text);
    }
    return AKIN_OK;
}
