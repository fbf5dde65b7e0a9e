#include "daemon/store/filter/column_plan.h"

#include "daemon/store/data/path.h"
#include "daemon/store/filter/dialect.h"
#include "daemon/store/filter/match.h"
#include "daemon/util/free_list.h"
#include "daemon/util/prefetch.h"

#include <stdlib.h>

enum {
    LONGEST_PATH = 1024,
    MOST_ENTRIES = 1 << 16, /* For more, the matcher's threads are quicker than the dictionary. */
    LOOKUP_COST = 8,
    MANY_SLOTS = 16, /* To test so many one by one takes as long as to test a whole word. */
};

static bool joins(const akin_predicate_node *node) {
    return node->test == AKIN_ALL_OF || node->test == AKIN_ANY_OF;
}

static const akin_datum *operands_of(const akin_column_plan *self,
                                     const akin_predicate_node *node) {
    return self->predicate->operands + node->first_operand;
}

/* Columns keep no lists or maps whole, and do not know that the id stands in for "_id". */
static bool reads_column(const akin_column_plan *self, const akin_predicate_node *node) {
    return (node->test == AKIN_IS_IN || node->test == AKIN_IS_IN_RANGE ||
            node->test == AKIN_IS_PRESENT || akin_tests_group(node)) &&
           node->scope == AKIN_IN_ROW && node->path.size <= LONGEST_PATH &&
           !akin_datum_is(&node->path, "_id") &&
           (!node->operands || operands_of(self, node)[node->operands - 1].kind < AKIN_LIST);
}

static akin_column_state *find_column(akin_column_plan *self, const akin_view *view,
                                      const akin_predicate_node *node) {
    const akin_datum *path = &node->path;
    size_t i = 0;
    while (i < self->column_count && akin_datum_compare(self->columns[i].path, path) != 0)
        i++;
    if (i == AKIN_COUNT(self->columns))
        return NULL;
    if (i == self->column_count) {
        akin_column_state *state = akin_view_use_column(view, path);
        self->columns[i].path = path;
        self->columns[i].wants_postings =
            state && (state->lists || state->column->postings.buckets);
        self->columns[self->column_count++].state = state ? akin_column_hold(state) : NULL;
    }
    self->columns[i].wants_postings |=
        node->test == AKIN_IS_IN || (node->operands && operands_of(self, node)->kind == AKIN_TEXT);
    return self->columns[i].state;
}

/* Without a column, a bound that is a number is checked only on the rows that the matcher reads. */
static bool may_mistake_kind(const akin_column_plan *self, const akin_predicate_node *node,
                             const akin_column_state *state, bool is_risky) {
    const unsigned tested = akin_tested_kinds(self->predicate, node);
    if (!state || !tested)
        return is_risky && tested;
    const unsigned found = (state->numbers ? AKIN_NUMBER_KINDS : 0) |
                           (state->texts || state->instants ? AKIN_STRING_KINDS : 0);
    if (node->test == AKIN_IS_IN_RANGE && tested == AKIN_NUMBER_KINDS &&
        (state->instants || (state->texts && akin_path_is_id(&node->path))))
        return is_risky || !state->numbers;
    /* Columns do not count booleans and objects. */
    return is_risky && !(tested & found) &&
           (found || state->column->has_compounds ||
            (state->values && !(tested & 1u << AKIN_BOOLEAN)));
}

/* This must be true wherever akin_matcher_check would refuse the node. */
static bool may_be_refused(const akin_column_plan *self, const akin_predicate_node *node,
                           const akin_column_state *state, const akin_field_list *fields,
                           bool deletes) {
    const akin_datum *path = &node->path;
    const bool is_id = akin_path_is_id(path),
               concerns_times = node->odd_date.kind || node->time.kind || node->has_word;
    if (node->seems_foreign || may_mistake_kind(self, node, state, deletes && node->excludes))
        return true;
    if (path->size && !(state && state->values) &&
        (akin_datum_is(path, "vector") || akin_path_before_brackets(path).size ||
         akin_fields_find(fields, (const char *)path->bytes, path->size) < fields->count))
        return true;
    if (!state)
        return concerns_times || is_id || akin_datum_is(path, "_id");
    if (is_id) {
        const akin_datum id = {.kind = state->texts ? AKIN_TEXT : AKIN_INTEGER};
        return concerns_times || (node->excludes && node->operands &&
                                  !akin_datum_is_comparable(operands_of(self, node), &id));
    }
    const bool has_odd_times = state->texts || (node->test == AKIN_IS_IN_RANGE && state->numbers);
    return (state->instants && (node->odd_date.kind || node->has_word)) ||
           (node->time.kind && has_odd_times && (!state->instants || (deletes && node->excludes)));
}

/* Sets a bound's range of keys, and returns the kinds of entries that it may pass as well. */
static unsigned set_bound(akin_column_test *test, const akin_datum *bound, unsigned orders) {
    if (bound->kind == AKIN_TEXT)
        return 1u << AKIN_TEXT;
    const bool is_time = bound->kind == AKIN_INSTANT, is_boolean = bound->kind == AKIN_BOOLEAN;
    test->low = is_boolean ? AKIN_FALSE_KEY
                : is_time  ? AKIN_FIRST_INSTANT_KEY
                           : AKIN_FIRST_NUMBER_KEY;
    test->high = is_boolean ? AKIN_TRUE_KEY : is_time ? AKIN_FIRST_NUMBER_KEY - 1 : UINT64_MAX;
    uint64_t key;
    const bool is_exact = akin_key_of(bound, &key);
    if (orders & AKIN_ABOVE)
        test->low = key + !(is_exact && orders & AKIN_EQUAL);
    else
        test->high = key - (is_exact && !(orders & AKIN_EQUAL));
    return is_boolean ? 0
           : is_time  ? 1u << AKIN_INSTANT | 1u << AKIN_TEXT
                      : 1u << AKIN_INTEGER | 1u << AKIN_REAL;
}

/* Sets a test's range, and counts its sources. Returns false if its column cannot settle it. */
static bool set_range(akin_column_plan *self, const akin_predicate_node *node,
                      akin_column_test *test, size_t *entries) {
    const akin_datum *first = operands_of(self, node);
    const akin_column *column = test->state->column;
    if (self->row_keys + column->longest_list > AKIN_COLUMN_ROW_QUOTA)
        return false;
    self->row_keys += column->longest_list;
    test->sources = node->operands;
    switch (node->test) {
    case AKIN_IS_PRESENT:
        test->low = AKIN_NULL_KEY;
        test->high = UINT64_MAX;
        return true;
    case AKIN_IS_IN:
        if (node->operands && first->kind == AKIN_NULL)
            test->low = test->high = AKIN_MISSING_KEY;
        return true;
    case AKIN_IS_NEW_GROUP:
        test->negated ^= true;
        test->low = AKIN_MISSING_KEY;
        test->high = AKIN_NULL_KEY;
        __attribute__((fallthrough));
    case AKIN_IS_KNOWN_GROUP:
        return !column->has_compounds && !test->state->lists;
    default:
        test->sources = set_bound(test, first, node->orders) & column->dictionary.kinds
                            ? column->dictionary.count
                            : 0;
        *entries += test->sources;
        /* A bound that is no time compares with how times are spelled, which keys do not keep. */
        return !(test->sources && *entries > MOST_ENTRIES) &&
               !(first->kind == AKIN_TEXT && test->state->instants);
    }
}

static size_t own_bytes(const akin_predicate *predicate) {
    return sizeof(akin_column_plan) + predicate->node_count * sizeof(akin_column_test);
}

akin_status akin_column_plan_new(const akin_predicate *predicate, const akin_view *view,
                                 const akin_field_list *fields, bool deletes,
                                 akin_column_plan **out, akin_error *err) {
    const size_t bytes = own_bytes(predicate);
    akin_column_plan *self = akin_free_list_take_without_prefetch(bytes);
    if (!self)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory to run a filter");
    self->predicate = predicate;
    self->bytes = bytes;
    self->may_be_refused = false;
    self->column_count = self->sources = self->row_keys = 0;
    self->nodes_left = predicate->node_count;
    for (size_t i = 0, entries = 0; i < predicate->node_count; i++) {
        const akin_predicate_node *node = &predicate->nodes[i];
        akin_column_test *test = &self->tests[i];
        *test = (akin_column_test){.negated = node->negated, .low = 1, .cover = AKIN_NO_COVER};
        if (joins(node))
            continue;
        test->state = reads_column(self, node) ? find_column(self, view, node) : NULL;
        self->may_be_refused |= may_be_refused(self, node, test->state, fields, deletes);
        test->is_opaque = !test->state || !set_range(self, node, test, &entries);
        for (test->place_count = 2; !test->is_opaque && test->place_count < 2 * test->sources;)
            test->place_count *= 2;
        self->bytes += test->place_count * sizeof *test->points;
    }
    *out = self;
    return AKIN_OK;
}

void akin_column_plan_free(akin_column_plan *plan) {
    if (!plan)
        return;
    for (size_t i = 0; i < plan->column_count; i++)
        akin_column_release(plan->columns[i].state);
    for (size_t i = 0; i < plan->predicate->node_count; i++)
        if (plan->tests[i].points != plan->tests[i].own_places)
            free(plan->tests[i].points);
    akin_free_list_give_sized(plan, own_bytes(plan->predicate));
}

/* Returns the key's place among the points, or the free place where it would go. The seed keeps a
 * client from choosing operands that collide. */
static uint64_t *place_of(const akin_column_test *test, uint64_t key) {
    for (uint64_t i = akin_hash_key(key ^ test->state->column->dictionary.seed);; i++) {
        uint64_t *place = &test->points[i & (test->place_count - 1)];
        if (!*place || *place == key)
            return place;
    }
}

/* Returns the point that a source gives, or AKIN_UNUSED_KEY. */
static uint64_t point_of(akin_column_plan *self, const akin_predicate_node *node,
                         const akin_dictionary *dictionary, size_t source) {
    uint64_t key = AKIN_FIRST_ENTRY_KEY + source;
    const bool is_entry = node->test == AKIN_IS_IN_RANGE;
    const akin_datum value =
        is_entry ? akin_dictionary_value(dictionary, key) : operands_of(self, node)[source];
    self->quota -= LOOKUP_COST + akin_datum_cost(&value);
    if (is_entry)
        return akin_value_passes(self->predicate, node, &value) ? key : AKIN_UNUSED_KEY;
    return akin_key_of(&value, &key)
               ? key
               : akin_dictionary_find(dictionary, &value, akin_dictionary_hash(dictionary, &value));
}

static akin_status find_points(akin_column_plan *self, size_t index, akin_error *err) {
    akin_column_test *test = &self->tests[index];
    const akin_column *column = test->state->column;
    if (!test->points) {
        test->points = test->place_count == AKIN_COUNT(test->own_places)
                           ? test->own_places
                           : calloc(test->place_count, sizeof *test->points);
        if (!test->points)
            return akin_fail(err, AKIN_EXHAUSTED, "no memory to run a filter");
        test->is_exact = test->low > test->high && column->postings.buckets;
        test->cover = test->is_exact ? 0 : AKIN_NO_COVER;
    }
    while (self->sources < test->sources && self->quota > 0) {
        uint64_t key =
            point_of(self, &self->predicate->nodes[index], &column->dictionary, self->sources++);
        uint64_t *place = place_of(test, key);
        if (key == AKIN_UNUSED_KEY || *place)
            continue;
        *place = key;
        test->point_count++;
        if (!test->is_exact)
            continue;
        const akin_posting_list list = akin_postings_find(&column->postings, key);
        test->cover += list.count;
        test->bitmap = test->point_count == 1 ? list.bitmap : NULL;
    }
    return AKIN_OK;
}

/* Any one child covers a conjunction, and it takes all children to cover a disjunction. */
static void join_children(akin_column_plan *self, size_t index) {
    const akin_predicate_node *nodes = self->predicate->nodes;
    const bool all = nodes[index].test == AKIN_ALL_OF;
    akin_column_test *test = &self->tests[index], *smallest = NULL;
    test->cover = all ? AKIN_NO_COVER : 0;
    test->is_exact = !all;
    for (size_t i = index + 1; i < nodes[index].end; i = nodes[i].end) {
        akin_column_test *child = &self->tests[i];
        const size_t cover = child->negated ? AKIN_NO_COVER : child->cover;
        test->is_opaque |= child->is_opaque;
        test->is_exact &= child->is_exact;
        child->is_outside = all;
        if (!all) {
            test->cover = akin_min(cover, AKIN_NO_COVER - test->cover) + test->cover;
        } else if (cover < test->cover) {
            test->cover = cover;
            smallest = child;
        }
    }
    if (smallest)
        smallest->is_outside = false;
}

akin_status akin_column_plan_translate(akin_column_plan *plan, akin_error *err) {
    for (; plan->nodes_left; plan->nodes_left--, plan->sources = 0) {
        const size_t index = plan->nodes_left - 1;
        if (joins(&plan->predicate->nodes[index])) {
            join_children(plan, index);
        } else if (!plan->tests[index].is_opaque) {
            AKIN_TRY(find_points(plan, index, err));
            if (plan->sources < plan->tests[index].sources)
                break;
        }
    }
    return AKIN_OK;
}

/* Tests all 64 slots of a word, none of which may have several keys. */
static uint64_t test_word(const akin_column_test *test, size_t word) {
    const uint32_t first = (uint32_t)(64 * word);
    const uint64_t *keys =
        &test->state->keys.blocks[first / AKIN_BLOCK_KEYS][akin_key_index(first)];
    const uint64_t low = test->low, span = test->high - low;
    /* A processor does not foresee these strides, so each word fetches a part of the next block. */
    const size_t next = first / AKIN_BLOCK_KEYS + 1;
    if (next < test->state->keys.block_count)
        akin_prefetch(test->state->keys.blocks[next] + first % AKIN_BLOCK_KEYS, 64 * sizeof *keys);
    uint64_t lower = 0, upper = 0;
    for (size_t bit = 32; bit--;) {
        lower = 2 * lower + (keys[bit * AKIN_BLOCK_WORDS] - low <= span);
        upper = 2 * upper + (keys[bit * AKIN_BLOCK_WORDS + 1] - low <= span);
    }
    return lower | upper << 32;
}

static uint64_t test_keys(akin_column_plan *self, const akin_column_test *test, size_t word,
                          uint64_t slots) {
    const uint64_t low = test->low, high = test->high;
    const bool has_table = test->point_count && test->points != test->own_places;
    const uint64_t point =
        test->point_count && !has_table ? test->points[0] | test->points[1] : AKIN_UNUSED_KEY;
    const akin_postings *postings = &test->state->column->postings;
    uint64_t passing = 0;
    size_t cost = 0;
    if (test->bitmap && word < postings->slot_end / 64) {
        passing = slots & test->bitmap[word] & ~postings->changed[word];
        slots &= postings->changed[word];
    } else if ((slots & (slots - 1)) && __builtin_popcountll(slots) >= MANY_SLOTS && low <= high &&
               !test->point_count && !test->state->lists) {
        self->quota -= LOOKUP_COST + MANY_SLOTS;
        return slots & test_word(test, word);
    }
    for (; slots; slots &= slots - 1) {
        const unsigned bit = (unsigned)__builtin_ctzll(slots);
        const akin_slot_keys row = akin_column_keys(test->state, (uint32_t)(64 * word + bit));
        bool found = false;
        for (const uint64_t *key = row.keys; key < row.keys + row.count; key++)
            found |= ((*key >= low) & (*key <= high)) | (*key == point) |
                     (has_table && *place_of(test, *key));
        passing |= (uint64_t)found << bit;
        cost += row.count;
    }
    self->quota -= LOOKUP_COST + (akin_quota)cost;
    return passing;
}

uint64_t akin_column_plan_test(akin_column_plan *plan, size_t node, size_t word, uint64_t slots,
                               size_t known) {
    const akin_predicate_node *nodes = plan->predicate->nodes;
    const akin_column_test *test = &plan->tests[node];
    const bool all = nodes[node].test == AKIN_ALL_OF;
    plan->quota--;
    if (test->is_opaque && (test->negated || !joins(&nodes[node])))
        return slots;
    uint64_t passing = all || node == known ? slots
                       : test->state        ? test_keys(plan, test, word, slots)
                                            : 0;
    /* Each child tests only the slots that are still undecided. */
    for (size_t child = node + 1; child < nodes[node].end && passing != (all ? 0 : slots);
         child = nodes[child].end)
        passing = all ? akin_column_plan_test(plan, child, word, passing, known)
                      : passing | akin_column_plan_test(plan, child, word, slots ^ passing, known);
    return test->negated ? slots ^ passing : passing;
}

bool akin_cover_next(akin_column_plan *plan, akin_cover *cover, akin_posting_list *out) {
    const akin_predicate_node *nodes = plan->predicate->nodes;
    while (cover->node < nodes[cover->root].end) {
        const akin_column_test *test = &plan->tests[cover->node];
        if (test->is_outside && cover->node != cover->root) {
            cover->node = nodes[cover->node].end;
        } else if (cover->place == test->place_count) {
            cover->node++;
            cover->place = 0;
        } else {
            const uint64_t key = test->points[cover->place++];
            plan->quota -= key ? LOOKUP_COST : 1;
            *out = key ? akin_postings_find(&test->state->column->postings, key)
                       : (akin_posting_list){0};
            return true;
        }
    }
    return false;
}
