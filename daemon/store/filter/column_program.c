#include "daemon/store/filter/column_program.h"

enum {
    MOST_POINTS = 16, /* Each costs as much as a range, so for more the postings are quicker. */
    MOST_EXCEPTIONS = 4 * AKIN_FEW_LISTS,
    MOST_STEPS = AKIN_PROGRAM_STEPS - 2 * AKIN_PROGRAM_COLUMNS, /* The rest are for exceptions. */
};

_Static_assert((int)AKIN_VIEW_COLUMNS <= AKIN_PROGRAM_COLUMNS, "a program holds a plan's columns");

size_t akin_next_conjunct(const akin_predicate *predicate, size_t node) {
    while (node < predicate->node_count && predicate->nodes[node].test == AKIN_ALL_OF &&
           !predicate->nodes[node].negated)
        node++;
    return node;
}

static bool add_step(akin_column_program *self, akin_filter_step step) {
    if (self->step_count == MOST_STEPS)
        return false;
    self->steps[self->step_count++] = step;
    return true;
}

static akin_filter_step range_step(uint32_t column, uint64_t low, uint64_t high) {
    return low <= high ? (akin_filter_step){AKIN_STEP_RANGE, column, low, high - low}
                       : (akin_filter_step){AKIN_STEP_RANGE, column, AKIN_UNUSED_KEY, 0};
}

/* Joins the last two results. The two bounds of one attribute become one range, so that its keys
 * are tested once. */
static bool join(akin_column_program *self, akin_step_op op) {
    akin_filter_step *last = &self->steps[self->step_count - 1], *other = last - 1;
    other -= other->op == AKIN_STEP_AND;
    if (op != AKIN_STEP_AND || last->op != AKIN_STEP_RANGE || other->op != AKIN_STEP_RANGE ||
        last->column != other->column)
        return add_step(self, (akin_filter_step){.op = op});
    *other = range_step(last->column, akin_max(last->low, other->low),
                        akin_min(last->low + last->span, other->low + other->span));
    self->step_count--;
    return true;
}

static bool add_test(akin_column_program *self, const akin_column_test *test, size_t depth) {
    const akin_column_state *state = test->state;
    /* A row with several keys has a value, and so is rightly within the range of $exists. */
    const bool has_exceptions = state->lists && test->low != AKIN_NULL_KEY;
    if (test->point_count > MOST_POINTS || test->place_count > AKIN_BLOCK_KEYS ||
        depth + 2 > AKIN_PROGRAM_DEPTH ||
        (has_exceptions && (state->column->has_many_lists || !state->column->postings.buckets ||
                            akin_column_exceptions(state).count > MOST_EXCEPTIONS)))
        return false;
    uint32_t column = 0;
    while (column < self->column_count && self->columns[column] != state)
        column++;
    self->columns[column] = test->state;
    self->has_exceptions[column] =
        has_exceptions || (column < self->column_count && self->has_exceptions[column]);
    self->column_count += column == self->column_count;

    const size_t first = self->step_count;
    if ((test->low <= test->high || !test->point_count) &&
        !add_step(self, range_step(column, test->low, test->high)))
        return false;
    for (const uint64_t *key = test->points; key < test->points + test->place_count; key++)
        if (*key && (!add_step(self, range_step(column, *key, *key)) ||
                     (self->step_count > first + 1 && !join(self, AKIN_STEP_OR))))
            return false;
    return true;
}

/* `depth` is the number of results that lie on the stack already. */
static bool add_node(akin_column_program *self, const akin_column_plan *plan, size_t index,
                     size_t depth) {
    const akin_predicate_node *nodes = plan->predicate->nodes;
    const akin_column_test *test = &plan->tests[index];
    const akin_step_op op = nodes[index].test == AKIN_ALL_OF ? AKIN_STEP_AND : AKIN_STEP_OR;
    if (test->state ? !add_test(self, test, depth) : nodes[index].end == index + 1)
        return false;
    for (size_t child = index + 1; child < nodes[index].end; child = nodes[child].end) {
        const bool is_first = child == index + 1;
        if (!add_node(self, plan, child, depth + !is_first) || (!is_first && !join(self, op)))
            return false;
    }
    return !test->negated || add_step(self, (akin_filter_step){.op = AKIN_STEP_NOT});
}

bool akin_column_program_add(akin_column_program *program, const akin_column_plan *plan,
                             size_t node) {
    const size_t steps = program->step_count, columns = program->column_count;
    if (add_node(program, plan, node, steps > 0) && (!steps || join(program, AKIN_STEP_AND)))
        return true;
    program->step_count = steps;
    program->column_count = columns;
    return false;
}

void akin_column_program_end(akin_column_program *program) {
    for (uint32_t i = 0; i < program->column_count; i++) {
        if (!program->has_exceptions[i])
            continue;
        program->steps[program->step_count++] =
            range_step(i, AKIN_FIRST_LIST_KEY, AKIN_FIRST_INSTANT_KEY - 1);
        program->steps[program->step_count++] = (akin_filter_step){.op = AKIN_STEP_OR};
    }
}
