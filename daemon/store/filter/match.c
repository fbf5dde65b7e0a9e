#include "daemon/store/filter/match.h"

#include "daemon/store/data/instant.h"
#include "daemon/store/data/path.h"
#include "daemon/store/filter/dialect.h"
#include "daemon/store/filter/pattern.h"

#include <stdlib.h>

typedef struct {
    akin_pattern *pattern;
    bool is_id, is_mongodb_id, names_vectors; /* What the node's path is. */
    akin_datum stem;                          /* The path before its brackets, if it has any. */
    bool has_number_bound;
    /* The check needs the values at this node until a row has one of these kinds. */
    unsigned awaited_kinds;
    /* How many needs akin_matcher_check has for values at this node or below it. With any, the node
     * is evaluated even where the row's outcome is already known. */
    size_t watchers;

    /* What akin_matcher_check needs to know of the values in all rows so far. */
    unsigned kinds;
    bool has_stem, has_conditions;
    size_t times, other_texts; /* These are counted only while they can decide the check. */
    akin_datum_text odd_time;  /* A value that seems to be a time in another form; or empty. */
} node_state;

struct akin_matcher {
    const akin_predicate *predicate;
    bool deletes, has_rows;
    akin_error misfit;

    /* These are of the row that is being tested. */
    const akin_row *row;
    akin_quota quota;
    akin_pattern_effort effort;
    akin_error failure;

    node_state nodes[];
};

static bool is_operand(const akin_predicate_node *node, const akin_datum *operands,
                       const akin_datum *written) {
    const akin_datum value = node->reads_times ? akin_as_instant(written) : *written;
    for (size_t low = 0, high = node->operands; low < high;) {
        size_t middle = low + (high - low) / 2;
        int order = akin_datum_compare_whole(&value, &operands[middle], node->reads_times);
        if (order == 0)
            return true;
        low = order > 0 ? middle + 1 : low;
        high = order < 0 ? middle : high;
    }
    return false;
}

static bool is_in_range(const akin_predicate_node *node, const akin_datum *bound,
                        const akin_datum *written) {
    const akin_datum value = node->reads_times ? akin_as_instant(written) : *written;
    if (node->time.kind && value.kind == AKIN_TEXT && akin_begins_iso_time(value.bytes, value.size))
        bound = &node->time;
    if (!akin_datum_is_comparable(&value, bound))
        return false;
    int order = akin_datum_compare(&value, bound);
    return node->orders & (order < 0 ? AKIN_BELOW : order > 0 ? AKIN_ABOVE : AKIN_EQUAL);
}

bool akin_value_passes(const akin_predicate *predicate, const akin_predicate_node *node,
                       const akin_datum *value) {
    const akin_datum *operands = predicate->operands + node->first_operand;
    switch (node->test) {
    case AKIN_IS_IN:
    case AKIN_IS_KNOWN_GROUP:
        return is_operand(node, operands, value);
    case AKIN_IS_IN_RANGE:
        return is_in_range(node, operands, value);
    case AKIN_IS_NEW_GROUP:
        return value->kind != AKIN_NULL && !is_operand(node, operands, value);
    case AKIN_HAS_SIZE:
        return value->kind == AKIN_LIST &&
               !akin_datum_compare(operands, &(akin_datum){AKIN_INTEGER, .integer = value->size});
    default:
        return true;
    }
}

unsigned akin_tested_kinds(const akin_predicate *predicate, const akin_predicate_node *node) {
    if (node->test == AKIN_HAS_SIZE || node->test == AKIN_HAS_ELEMENT)
        return 1u << AKIN_LIST;
    if (!node->operands || akin_tests_group(node))
        return 0;
    /* The operands are sorted by kind, and may be too many to read. */
    const akin_datum *first = predicate->operands + node->first_operand,
                     *last = first + node->operands - 1;
    first += first < last && first->kind == AKIN_NULL;
    const unsigned kinds = ((2u << last->kind) - (1u << first->kind)) & ~(1u << AKIN_NULL);
    return kinds | (kinds & AKIN_NUMBER_KINDS ? AKIN_NUMBER_KINDS : 0) |
           (kinds & AKIN_STRING_KINDS ? AKIN_STRING_KINDS : 0);
}

static size_t own_bytes(const akin_predicate *predicate) {
    return sizeof(akin_matcher) + predicate->node_count * sizeof(node_state);
}

size_t akin_matcher_bytes(const akin_predicate *predicate) {
    return own_bytes(predicate) + predicate->patterns * AKIN_PATTERN_BYTES;
}

akin_status akin_matcher_new(const akin_predicate *predicate, const akin_field_list *fields,
                             bool deletes, akin_matcher **out, akin_error *err) {
    akin_matcher *self = calloc(1, own_bytes(predicate));
    if (!self)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory to run a filter");
    self->predicate = predicate;
    self->deletes = deletes;
    for (size_t i = predicate->node_count; i--;) {
        const akin_predicate_node *node = &predicate->nodes[i];
        const akin_datum *path = &node->path;
        node_state *state = &self->nodes[i];
        if (path->size && node->scope == AKIN_IN_ROW) {
            state->is_id = akin_path_is_id(path);
            state->is_mongodb_id = akin_datum_is(path, "_id");
            state->names_vectors =
                !akin_tests_group(node) &&
                (akin_datum_is(path, "vector") ||
                 akin_fields_find(fields, (const char *)path->bytes, path->size) < fields->count);
        }
        const unsigned kinds = akin_tested_kinds(predicate, node);
        const bool is_risky = deletes && node->excludes;
        if (node->scope != AKIN_OF_ELEMENT && !akin_tests_group(node))
            state->stem = akin_path_before_brackets(path);
        state->has_number_bound = node->test == AKIN_IS_IN_RANGE && kinds == AKIN_NUMBER_KINDS;
        state->awaited_kinds = is_risky || state->has_number_bound ? kinds : 0;
        state->watchers =
            (state->awaited_kinds != 0) +
            (node->odd_date.kind || node->time.kind || node->has_word || node->seems_foreign ||
             state->stem.size || state->is_id || state->is_mongodb_id || state->names_vectors ||
             (is_risky && state->has_number_bound));
        for (size_t child = i + 1; child < node->end; child = predicate->nodes[child].end)
            state->watchers += self->nodes[child].watchers;
    }
    *out = self;
    return AKIN_OK;
}

void akin_matcher_free(akin_matcher *matcher) {
    for (size_t i = 0; matcher && i < matcher->predicate->node_count; i++)
        akin_pattern_free(matcher->nodes[i].pattern);
    free(matcher);
}

akin_status akin_matcher_compile(akin_matcher *matcher, akin_error *err) {
    const akin_predicate *predicate = matcher->predicate;
    for (size_t i = 0; i < predicate->node_count; i++) {
        const akin_predicate_node *node = &predicate->nodes[i];
        if (node->test == AKIN_HAS_PATTERN && !matcher->nodes[i].pattern)
            AKIN_TRY(akin_pattern_compile(&predicate->operands[node->first_operand], node->options,
                                          &matcher->nodes[i].pattern, err));
    }
    return AKIN_OK;
}

static void note_time(node_state *state, const akin_predicate_node *node, const akin_datum *value) {
    const akin_datum_kind kind = akin_as_instant(value).kind;
    state->times += kind == AKIN_INSTANT;
    state->other_texts += kind == AKIN_TEXT;
    if (node->time.kind && !*state->odd_time.text &&
        (kind == AKIN_TEXT
             ? akin_resembles_date(value->bytes, value->size)
             : node->test == AKIN_IS_IN_RANGE && (kind == AKIN_INTEGER || kind == AKIN_REAL)))
        state->odd_time = akin_datum_quote(value);
}

/* Notes a comparison whose result, though well defined, cannot be what was meant. */
static void check_fit(akin_matcher *self, const akin_predicate_node *node, const akin_datum *value,
                      bool is_id) {
    const akin_datum *first = self->predicate->operands + node->first_operand;
    if (node->odd_date.kind && akin_as_instant(value).kind == AKIN_INSTANT)
        akin_error_set(
            &self->misfit, AKIN_INVALID,
            "the filter compares %s with %s, but rows have ISO 8601 times there, such as "
            "%s; write it as they are, like 2024-12-31 or 2024-12-31T23:59:00Z",
            akin_datum_quote(&node->path).text, akin_datum_quote(&node->odd_date).text,
            akin_datum_quote(value).text);
    if (!is_id || !node->excludes || !node->operands)
        return;
    const akin_datum *last = first + node->operands - 1;
    if (value->kind == AKIN_TEXT ? last->kind == AKIN_INTEGER || first->kind >= AKIN_LIST
                                 : first->kind > AKIN_REAL)
        akin_error_set(&self->misfit, AKIN_INVALID,
                       "the filter's condition on %s would rule out no row, since the ids are %s, "
                       "such as %s; give ids of that kind",
                       akin_datum_quote(&node->path).text,
                       value->kind == AKIN_TEXT ? "strings" : "integers",
                       akin_datum_quote(value).text);
}

static bool test_node(akin_matcher *self, size_t index, const akin_datum *element);

/* Returns whether an element of the list passes the node's child. */
static bool has_element(akin_matcher *self, size_t index, const akin_datum *list) {
    const bool needs_keys = self->predicate->nodes[index].needs_keys;
    bool passes = false;
    const uint8_t *at = list->bytes;
    for (uint32_t i = 0; i < list->size && (!passes || self->nodes[index].watchers); i++) {
        akin_datum element;
        const uint8_t *start = at;
        at = akin_datum_read(at, &element);
        self->quota -= 1 + (at - start) / 16;
        if (!needs_keys || element.kind >= AKIN_LIST)
            passes |= test_node(self, index + 1, &element);
    }
    return passes;
}

static bool has_pattern(akin_matcher *self, akin_pattern *pattern, const akin_datum *text) {
    enum { MATCH_COST = 16 };
    bool found = false;
    self->quota -= MATCH_COST;
    return self->failure.status == AKIN_OK &&
           akin_pattern_find(pattern, text, &self->effort, &found, &self->failure) == AKIN_OK &&
           found;
}

static void note_kind(akin_matcher *self, size_t index, akin_datum_kind kind) {
    node_state *state = &self->nodes[index];
    state->kinds |= 1u << kind;
    if (!(state->kinds & state->awaited_kinds))
        return;
    state->awaited_kinds = 0;
    for (size_t i = 0; i <= index; i++)
        self->nodes[i].watchers -= self->predicate->nodes[i].end > index;
}

static bool test_value(akin_matcher *self, size_t index, const akin_datum *value, bool is_id) {
    const akin_predicate_node *node = &self->predicate->nodes[index];
    node_state *state = &self->nodes[index];
    self->quota -= akin_datum_cost(value) + (value->kind >= AKIN_LIST ? value->size : 0);
    note_kind(self, index, value->kind);
    state->has_conditions |= node->seems_foreign && akin_resembles_condition(&node->path, value);
    if ((node->odd_date.kind || is_id) && self->misfit.status == AKIN_OK)
        check_fit(self, node, value, is_id);
    if (node->time.kind ? !state->times || node->excludes
                        : node->has_word || (state->has_number_bound && !state->times))
        note_time(state, node, value);
    if (node->test == AKIN_HAS_ELEMENT)
        return value->kind == AKIN_LIST && has_element(self, index, value);
    if (node->test == AKIN_HAS_PATTERN)
        return value->kind == AKIN_TEXT && has_pattern(self, state->pattern, value);
    return akin_value_passes(self->predicate, node, value);
}

static void begin_walk(const akin_matcher *self, const akin_datum *element, const akin_datum *path,
                       akin_walk *walk) {
    if (element)
        akin_walk_element(walk, element, path);
    else
        akin_walk_row(walk, self->row, path);
}

/* Returns whether any value at the node's path passes. */
static bool test_path(akin_matcher *self, size_t index, const akin_datum *element) {
    const akin_predicate_node *node = &self->predicate->nodes[index];
    node_state *state = &self->nodes[index];
    const bool tests_lists = node->test == AKIN_HAS_SIZE || node->test == AKIN_HAS_ELEMENT;
    akin_walk walk;
    if (state->stem.size && !state->has_stem) {
        begin_walk(self, element, &state->stem, &walk);
        state->has_stem = akin_walk_next(&walk, &self->quota, &(akin_datum){0}) == AKIN_WALK_VALUE;
    }
    begin_walk(self, element, &node->path, &walk);
    bool passes = false;
    for (akin_datum value; akin_walk_next(&walk, &self->quota, &value) == AKIN_WALK_VALUE;) {
        if (tests_lists && walk.is_element)
            continue;
        passes |= test_value(self, index, &value, state->is_id);
        if (akin_tests_group(node) ? value.kind != AKIN_NULL : passes && !state->watchers)
            return passes;
    }
    /* The id stands in for a missing "_id" only in comparisons. */
    if (state->is_mongodb_id && !walk.has_value) {
        const akin_datum id = akin_row_id(self->row);
        passes = test_value(self, index, &id, true) && node->test != AKIN_IS_PRESENT &&
                 !akin_tests_group(node);
    }
    return passes || (node->test == AKIN_IS_IN && node->operands && akin_walk_is_missing(&walk) &&
                      self->predicate->operands[node->first_operand].kind == AKIN_NULL);
}

static bool test_children(akin_matcher *self, size_t index, const akin_datum *element) {
    const akin_predicate_node *nodes = self->predicate->nodes;
    const bool deciding = nodes[index].test == AKIN_ANY_OF;
    bool is_decided = false;
    for (size_t child = index + 1; child < nodes[index].end; child = nodes[child].end)
        if (!is_decided || self->nodes[child].watchers)
            is_decided |= test_node(self, child, element) == deciding;
    return is_decided == deciding;
}

/* `element` is the one that the nearest AKIN_HAS_ELEMENT above is trying, or NULL. */
static bool test_node(akin_matcher *self, size_t index, const akin_datum *element) {
    const akin_predicate_node *node = &self->predicate->nodes[index];
    self->quota--;
    bool passes =
        node->test == AKIN_ALL_OF || node->test == AKIN_ANY_OF ? test_children(self, index, element)
        : element && node->scope == AKIN_OF_ELEMENT ? test_value(self, index, element, false)
                                                    : test_path(self, index, element);
    return passes != node->negated;
}

akin_status akin_matcher_test(akin_matcher *matcher, size_t node, const akin_row *row,
                              akin_quota *quota, bool *passes, akin_error *err) {
    matcher->has_rows = true;
    matcher->row = row;
    matcher->quota = AKIN_UNLIMITED_QUOTA;
    matcher->effort.steps = 0;
    *passes = test_node(matcher, node, NULL);
    *quota -= AKIN_UNLIMITED_QUOTA - matcher->quota + (akin_quota)matcher->effort.steps;
    if (matcher->failure.status != AKIN_OK)
        *err = matcher->failure;
    return matcher->failure.status;
}

void akin_matcher_merge(akin_matcher *matcher, const akin_matcher *other) {
    matcher->has_rows |= other->has_rows;
    if (matcher->misfit.status == AKIN_OK)
        matcher->misfit = other->misfit;
    for (size_t i = 0; i < matcher->predicate->node_count; i++) {
        node_state *state = &matcher->nodes[i];
        state->kinds |= other->nodes[i].kinds;
        state->has_stem |= other->nodes[i].has_stem;
        state->has_conditions |= other->nodes[i].has_conditions;
        state->times += other->nodes[i].times;
        state->other_texts += other->nodes[i].other_texts;
        if (!*state->odd_time.text)
            state->odd_time = other->nodes[i].odd_time;
    }
}

/* A stray date in another form fails every comparison with a time. That refuses the filter only if
 * no row has a true time, or if a negation would delete the row for it. */
static akin_status check_times(const akin_matcher *self, size_t index, akin_error *err) {
    const akin_predicate_node *node = &self->predicate->nodes[index];
    const node_state *state = &self->nodes[index];
    if (*state->odd_time.text && (!state->times || (self->deletes && node->excludes)))
        return akin_fail(err, AKIN_INVALID,
                         "the filter compares %s with the time %s, but rows have such values as %s "
                         "there; update those to ISO 8601 times",
                         akin_datum_quote(&node->path).text, akin_datum_quote(&node->time).text,
                         state->odd_time.text);
    if (node->has_word && state->times > (self->deletes ? 0 : state->other_texts))
        return akin_fail(
            err, AKIN_INVALID,
            "the filter compares %s with %s, but rows have ISO 8601 times there; write "
            "a time like 2024-12-31 or 2024-12-31T23:59:00Z",
            akin_datum_quote(&node->path).text,
            akin_datum_quote(&self->predicate->operands[node->first_operand]).text);
    return AKIN_OK;
}

/* Returns whether the node is one of several alternatives, of which another tests the same path for
 * one of the kinds. */
static bool has_alternative(const akin_predicate *predicate, size_t index, unsigned kinds) {
    const akin_predicate_node *nodes = predicate->nodes;
    size_t parent = index;
    while (parent && (nodes[parent].end <= index || nodes[parent].test != AKIN_ANY_OF))
        parent--;
    for (size_t i = parent + 1; nodes[parent].test == AKIN_ANY_OF && i < nodes[parent].end; i++)
        if (akin_tested_kinds(predicate, &nodes[i]) & kinds &&
            akin_datum_compare(&nodes[i].path, &nodes[index].path) == 0)
            return true;
    return false;
}

static const char *name_of(unsigned kinds) {
    return kinds & AKIN_STRING_KINDS      ? "strings"
           : kinds & AKIN_NUMBER_KINDS    ? "numbers"
           : kinds & (1u << AKIN_BOOLEAN) ? "booleans"
           : kinds & (1u << AKIN_MAP)     ? "objects"
                                          : "lists";
}

static akin_status check_kinds(const akin_matcher *self, size_t index, akin_error *err) {
    const akin_predicate *predicate = self->predicate;
    const akin_predicate_node *node = &predicate->nodes[index];
    const node_state *state = &self->nodes[index];
    const unsigned tested = akin_tested_kinds(predicate, node);
    const bool is_risky = self->deletes && node->excludes,
               fits_none = tested && !(state->kinds & tested);
    if (state->has_number_bound && state->times && (fits_none || is_risky) &&
        !has_alternative(predicate, index, AKIN_STRING_KINDS))
        return akin_fail(err, AKIN_INVALID,
                         "the filter compares %s with a number, but rows have ISO 8601 times "
                         "there; write a time like 2024-12-31 or 2024-12-31T23:59:00Z",
                         akin_datum_quote(&node->path).text);
    /* A null or an empty list does not tell what kind the attribute has. */
    const unsigned found = state->kinds & ~(1u << AKIN_NULL | 1u << AKIN_LIST);
    if (is_risky && fits_none && found && !has_alternative(predicate, index, state->kinds))
        return akin_fail(err, AKIN_INVALID,
                         "the filter's condition on %s would rule out no row, since it tests %s, "
                         "but rows have %s there; test for that kind",
                         akin_datum_quote(&node->path).text, name_of(tested), name_of(found));
    return AKIN_OK;
}

static akin_status check_dialect(const akin_matcher *self, size_t index, akin_error *err) {
    const akin_predicate_node *node = &self->predicate->nodes[index];
    const node_state *state = &self->nodes[index];
    if (node->seems_foreign && !state->has_conditions)
        return akin_fail(err, AKIN_INVALID,
                         "%s in the filter seems to be in Qdrant's dialect or to lack a $, and no "
                         "row has such a value; write conditions as in {\"city\": \"Oslo\", "
                         "\"year\": {\"$gte\": 2020}}, or compare the value with $eq",
                         akin_datum_quote(&node->path).text);
    if (state->has_stem && !state->kinds)
        return akin_fail(err, AKIN_INVALID,
                         "no row has %s, since a path leads into a list without brackets; write "
                         "a[].b as a.b, and a[0] as a.0",
                         akin_datum_quote(&node->path).text);
    return AKIN_OK;
}

akin_status akin_matcher_check(const akin_matcher *matcher, akin_error *err) {
    if (matcher->misfit.status != AKIN_OK)
        return akin_fail(err, AKIN_INVALID, "%s", matcher->misfit.message);
    for (size_t i = 0; matcher->has_rows && i < matcher->predicate->node_count; i++) {
        AKIN_TRY(check_dialect(matcher, i, err));
        AKIN_TRY(check_times(matcher, i, err));
        AKIN_TRY(check_kinds(matcher, i, err));
        if (matcher->nodes[i].names_vectors && !matcher->nodes[i].kinds)
            return akin_fail(err, AKIN_INVALID,
                             "%s names the rows' vectors, which a filter cannot test; choose rows "
                             "by their attributes or ids",
                             akin_datum_quote(&matcher->predicate->nodes[i].path).text);
    }
    return AKIN_OK;
}
