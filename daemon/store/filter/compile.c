/* Compiles a filter to a predicate, in one pass over its msgpack. */
#include "daemon/store/data/attributes.h"
#include "daemon/store/data/instant.h"
#include "daemon/store/data/path.h"
#include "daemon/store/filter/dialect.h"
#include "daemon/store/filter/pattern.h"
#include "daemon/store/filter/predicate.h"

#include <math.h>
#include <stdlib.h>

#define EXAMPLE "such as {\"year\": {\"$gte\": 2020}}"

typedef enum {
    TAKES_VALUE,
    TAKES_LIST,
    TAKES_BOUND,
    TAKES_BOOLEAN,
    TAKES_COUNT,
    TAKES_ALL,
    TAKES_FILTER,
    TAKES_PATTERN,
    TAKES_OPTIONS,
} operand_kind;

static const struct {
    const char *name;
    operand_kind takes;
    akin_predicate_op test;
    bool negated;
    unsigned orders;
} operators[] = {
    {"$eq", TAKES_VALUE, AKIN_IS_IN, false, 0},
    {"$ne", TAKES_VALUE, AKIN_IS_IN, true, 0},
    {"$in", TAKES_LIST, AKIN_IS_IN, false, 0},
    {"$nin", TAKES_LIST, AKIN_IS_IN, true, 0},
    {"$gt", TAKES_BOUND, AKIN_IS_IN_RANGE, false, AKIN_ABOVE},
    {"$gte", TAKES_BOUND, AKIN_IS_IN_RANGE, false, AKIN_ABOVE | AKIN_EQUAL},
    {"$lt", TAKES_BOUND, AKIN_IS_IN_RANGE, false, AKIN_BELOW},
    {"$lte", TAKES_BOUND, AKIN_IS_IN_RANGE, false, AKIN_BELOW | AKIN_EQUAL},
    {"$exists", TAKES_BOOLEAN, AKIN_IS_PRESENT, false, 0},
    {"$size", TAKES_COUNT, AKIN_HAS_SIZE, false, 0},
    {"$all", TAKES_ALL, AKIN_IS_IN, false, 0},
    {"$elemMatch", TAKES_FILTER, AKIN_HAS_ELEMENT, false, 0},
    {"$regex", TAKES_PATTERN, AKIN_HAS_PATTERN, false, 0},
    {"$options", TAKES_OPTIONS, AKIN_HAS_PATTERN, false, 0},
};

/* A predicate's first node and operand lie in its own block, so most take only one allocation. */
typedef struct {
    akin_predicate filter;
    akin_predicate_node node;
    akin_datum operand;
    uint8_t source[];
} block;

typedef struct {
    akin_predicate *filter;
    const uint8_t *at; /* The next value of the source. */
    size_t node_capacity, operand_capacity;
    bool is_negated; /* An odd number of $not and $nor enclose the next value. */
    akin_predicate_scope scope;
    akin_error *err;
} compiler;

static akin_status no_memory(akin_error *err) {
    return akin_fail(err, AKIN_EXHAUSTED, "no memory for a filter");
}

/* Returns the array with room for `count` items, or NULL. Room for one is that in the block. */
static void *with_room(void *items, size_t *capacity, size_t count, size_t size) {
    if (count <= *capacity)
        return items;
    void *grown = reallocarray(*capacity > 1 ? items : NULL, count + *capacity + 1, size);
    if (grown && *capacity == 1)
        memcpy(grown, items, size);
    *capacity += grown ? count + 1 : 0;
    return grown;
}

static akin_datum take_head(compiler *c) {
    akin_datum head;
    c->at = akin_datum_next(c->at, &head);
    return head;
}

static int order_with_times(const void *a, const void *b) {
    return akin_datum_compare_whole(a, b, true);
}

static void sort_operands(const akin_predicate_node *node, akin_datum *operands) {
    int (*order)(const void *, const void *) =
        node->reads_times ? order_with_times : akin_datum_order;
    size_t sorted = 1;
    while (sorted < node->operands && order(&operands[sorted - 1], &operands[sorted]) <= 0)
        sorted++;
    if (sorted < node->operands)
        qsort(operands, node->operands, sizeof *operands, order);
}

static void read_times(akin_predicate_node *node, akin_datum *operands) {
    /* Two ids for the same instant are different rows. */
    if (node->test == AKIN_HAS_PATTERN ||
        (node->test != AKIN_IS_IN_RANGE && node->scope == AKIN_IN_ROW &&
         akin_path_is_id(&node->path)))
        return;
    for (akin_datum *each = operands; each < operands + node->operands; each++) {
        const akin_datum written = *each;
        *each = akin_as_instant(each);
        if (each->kind == AKIN_INSTANT)
            node->time = written;
        node->reads_times |= each->kind == AKIN_INSTANT || each->kind >= AKIN_LIST;
        if (!node->odd_date.kind && each->kind == AKIN_TEXT &&
            akin_resembles_date(each->bytes, each->size))
            node->odd_date = *each;
    }
}

static bool is_operator(const akin_datum *key) {
    return key->size > 0 && key->bytes[0] == '$';
}

/* Returns the value under the first key that is one of `names`, or NULL. A name "$" stands for any
 * operator. */
static const uint8_t *find_key(const akin_datum *map, const char *const *names) {
    const uint8_t *at = map->bytes;
    for (uint32_t i = 0; map->kind == AKIN_MAP && i < map->size; i++) {
        akin_datum key, skipped;
        at = akin_datum_next(at, &key);
        for (const char *const *name = names; *name; name++)
            if (strcmp(*name, "$") == 0 ? is_operator(&key) : akin_datum_is(&key, *name))
                return at;
        at = akin_datum_read(at, &skipped);
    }
    return NULL;
}

#define FIND_KEY(map, ...) find_key(map, (const char *const[]){__VA_ARGS__, NULL})

static bool has_operators(const akin_datum *value) {
    return FIND_KEY(value, "$") != NULL;
}

/* JSON has no type for regular expressions, so a map of $regex and $options stands for one. */
static bool is_pattern(const akin_datum *value) {
    return value->kind == AKIN_MAP && value->size <= 2 && FIND_KEY(value, "$regex") &&
           (value->size == 1 || FIND_KEY(value, "$options"));
}

/* Takes the next `count` values as the node's operands, but for patterns among them. */
static akin_status add_node(compiler *c, akin_predicate_node node, size_t count) {
    akin_predicate *f = c->filter;
    if (f->node_count == AKIN_PREDICATE_NODES)
        return akin_fail(
            c->err, AKIN_LIMIT,
            "a filter may have at most %d parts, counting its conditions and what joins "
            "them; put long lists of values in $in",
            AKIN_PREDICATE_NODES);
    akin_predicate_node *nodes =
        with_room(f->nodes, &c->node_capacity, f->node_count + 1, sizeof *nodes);
    f->nodes = nodes ? nodes : f->nodes;
    akin_datum *values =
        with_room(f->operands, &c->operand_capacity, f->operand_count + count, sizeof *values);
    f->operands = values ? values : f->operands;
    if (!nodes || !values)
        return no_memory(c->err);

    node.first_operand = f->operand_count;
    node.scope = c->scope;
    node.excludes = node.negated != c->is_negated;
    values += node.first_operand;
    for (size_t i = 0; i < count; i++) {
        c->at = akin_datum_read(c->at, &values[node.operands]);
        node.operands += !is_pattern(&values[node.operands]);
    }
    read_times(&node, values);
    sort_operands(&node, values);
    f->operand_count += node.operands;
    node.end = f->node_count + 1;
    nodes[f->node_count++] = node;
    return AKIN_OK;
}

static akin_status wrong_operand(const compiler *c, const akin_datum *name, const char *wanted) {
    return akin_fail(c->err, AKIN_INVALID, "in the filter, %s takes %s",
                     akin_datum_quote(name).text, wanted);
}

static akin_status add_map(compiler *c, const akin_datum *path, bool negated);

/* Adds a node whose children come next. close_node follows the last of them. */
static akin_status open_node(compiler *c, akin_predicate_node node, size_t *index) {
    *index = c->filter->node_count;
    AKIN_TRY(add_node(c, node, 0));
    c->is_negated ^= node.negated;
    return AKIN_OK;
}

static akin_status close_node(compiler *c, size_t index) {
    c->filter->nodes[index].end = c->filter->node_count;
    c->is_negated ^= c->filter->nodes[index].negated;
    return AKIN_OK;
}

static akin_status add_in(compiler *c, akin_predicate_node node, const akin_datum *name) {
    static const char wanted[] = "a list of values or patterns, without operators";
    const akin_datum list = take_head(c);
    if (list.kind != AKIN_LIST)
        return wrong_operand(c, name, wanted);
    bool has_patterns = false;
    akin_datum item;
    const uint8_t *at = list.bytes;
    for (uint32_t i = 0; i < list.size; i++) {
        at = akin_datum_read(at, &item);
        has_patterns |= is_pattern(&item);
        if (has_operators(&item) && !is_pattern(&item))
            return wrong_operand(c, name, wanted);
    }
    if (!has_patterns)
        return add_node(c, node, list.size);
    size_t own;
    AKIN_TRY(open_node(c, (akin_predicate_node){AKIN_ANY_OF, .negated = node.negated}, &own));
    node.negated = false;
    AKIN_TRY(add_node(c, node, list.size));
    c->at = list.bytes;
    for (uint32_t i = 0; i < list.size; i++) {
        at = akin_datum_read(c->at, &item);
        AKIN_TRY(is_pattern(&item) ? add_map(c, &node.path, false) : AKIN_OK);
        c->at = at;
    }
    return close_node(c, own);
}

static akin_status add_all(compiler *c, akin_predicate_node node, const akin_datum *name) {
    static const char wanted[] = "a list of values, of patterns or of $elemMatch";
    const akin_datum list = take_head(c);
    if (list.kind != AKIN_LIST)
        return wrong_operand(c, name, wanted);
    if (list.size == 0) /* As in MongoDB, that passes no row. */
        return add_node(c, node, 0);
    size_t own;
    AKIN_TRY(open_node(c, (akin_predicate_node){.test = AKIN_ALL_OF}, &own));
    for (uint32_t i = 0; i < list.size; i++) {
        const akin_datum item = akin_datum_open(c->at);
        if (is_pattern(&item) || (item.size == 1 && FIND_KEY(&item, "$elemMatch")))
            AKIN_TRY(add_map(c, &node.path, false));
        else
            AKIN_TRY(has_operators(&item) ? wrong_operand(c, name, wanted) : add_node(c, node, 1));
    }
    return close_node(c, own);
}

/* Returns whether a map has operators for a value, and is not a filter with paths. */
static bool tests_value(const akin_datum *map) {
    if (map->kind != AKIN_MAP || map->size == 0)
        return false;
    akin_datum key;
    const akin_datum value = akin_datum_open(akin_datum_next(map->bytes, &key));
    if (akin_datum_is(&key, "$not"))
        return tests_value(&value);
    return is_operator(&key) && !akin_datum_is(&key, "$and") && !akin_datum_is(&key, "$or") &&
           !akin_datum_is(&key, "$nor");
}

static akin_status add_element(compiler *c, akin_predicate_node node, const akin_datum *operand) {
    const akin_predicate_scope outer = c->scope;
    size_t own;
    node.needs_keys = !tests_value(operand);
    AKIN_TRY(open_node(c, node, &own));
    c->scope = node.needs_keys ? AKIN_IN_ELEMENT : AKIN_OF_ELEMENT;
    AKIN_TRY(add_map(c, node.needs_keys ? NULL : &node.path, false));
    c->scope = outer;
    return close_node(c, own);
}

/* `options` is the value of the $options beside the $regex, or NULL. */
static akin_status add_pattern(compiler *c, akin_predicate_node node, const uint8_t *options) {
    static const char known[] = AKIN_PATTERN_OPTIONS;
    const akin_datum letters = options ? akin_datum_open(options) : (akin_datum){.kind = AKIN_TEXT};
    bool are_known = letters.kind == AKIN_TEXT;
    for (uint32_t i = 0; are_known && i < letters.size; i++) {
        const char *letter = memchr(known, letters.bytes[i], sizeof known - 1);
        are_known = letter != NULL;
        node.options |= (uint8_t)(letter ? 1 << (letter - known) : 0);
    }
    if (!are_known)
        return akin_fail(c->err, AKIN_INVALID,
                         "in the filter, \"$options\" takes a string of the letters i, m, s and x");
    if (++c->filter->patterns > AKIN_PREDICATE_PATTERNS)
        return akin_fail(c->err, AKIN_LIMIT,
                         "a filter may have at most %d patterns; join some of them with |",
                         AKIN_PREDICATE_PATTERNS);
    return add_node(c, node, 1);
}

static bool is_count(const akin_datum *value) {
    return value->kind == AKIN_REAL ? value->real >= 0 && value->real == floor(value->real)
                                    : value->kind == AKIN_INTEGER && value->integer >= 0;
}

/* Compiles the operator `name`, which is a key of `map`. */
static akin_status add_test(compiler *c, const akin_datum *path, const akin_datum *map,
                            const akin_datum *name) {
    akin_datum operand = akin_datum_open(c->at);
    if (akin_datum_is(name, "$not"))
        return has_operators(&operand) ? add_map(c, path, true)
                                       : wrong_operand(c, name, "operators, such as {\"$gt\": 1}");
    size_t i = 0;
    while (i < AKIN_COUNT(operators) && !akin_datum_is(name, operators[i].name))
        i++;
    if (i == AKIN_COUNT(operators))
        return akin_fail(c->err, AKIN_INVALID,
                         "unknown operator %s on %s in the filter; use $eq, $ne, $gt, $gte, $lt, "
                         "$lte, $in, $nin, $exists, $all, $size, $elemMatch, $regex or $not",
                         akin_datum_quote(name).text, akin_datum_quote(path).text);

    akin_predicate_node node = {operators[i].test, operators[i].negated, operators[i].orders,
                                .path = *path};
    switch (operators[i].takes) {
    case TAKES_LIST:
        return add_in(c, node, name);
    case TAKES_ALL:
        return add_all(c, node, name);
    case TAKES_FILTER:
        return operand.kind == AKIN_MAP ? add_element(c, node, &operand)
                                        : wrong_operand(c, name, "a filter, or operators");
    case TAKES_COUNT:
        return is_count(&operand) ? add_node(c, node, 1)
                                  : wrong_operand(c, name, "a whole number that is 0 or more");
    case TAKES_PATTERN:
        if (is_pattern(&operand) && !FIND_KEY(map, "$options"))
            return add_map(c, path, false);
        return operand.kind == AKIN_TEXT ? add_pattern(c, node, FIND_KEY(map, "$options"))
                                         : wrong_operand(c, name, "a string");
    case TAKES_OPTIONS:
        c->at = akin_datum_read(c->at, &operand);
        return FIND_KEY(map, "$regex") ? AKIN_OK : wrong_operand(c, name, "a $regex beside it");
    case TAKES_BOUND:
        node.has_word =
            operand.kind == AKIN_TEXT && !akin_sorts_among_times(operand.bytes, operand.size);
        return operand.kind != AKIN_NULL && operand.kind < AKIN_LIST
                   ? add_node(c, node, 1)
                   : wrong_operand(c, name, "a number, a string or a boolean");
    case TAKES_BOOLEAN:
        node.negated = take_head(c).integer == 0;
        return operand.kind == AKIN_BOOLEAN || operand.kind == AKIN_INTEGER
                   ? add_node(c, node, 0)
                   : wrong_operand(c, name, "true or false");
    default:
        return is_pattern(&operand)
                   ? wrong_operand(c, name, "a value; give a pattern by itself, or under $not")
                   : add_node(c, node, 1);
    }
}

static akin_status add_list(compiler *c, const akin_datum *name) {
    static const char wanted[] = "a list of one or more filters";
    size_t own;
    akin_datum list = take_head(c);
    if (list.kind != AKIN_LIST || list.size == 0)
        return wrong_operand(c, name, wanted);
    akin_predicate_node node = {akin_datum_is(name, "$and") ? AKIN_ALL_OF : AKIN_ANY_OF,
                                .negated = akin_datum_is(name, "$nor")};
    AKIN_TRY(open_node(c, node, &own));
    for (uint32_t i = 0; i < list.size; i++)
        AKIN_TRY(akin_datum_open(c->at).kind == AKIN_MAP ? add_map(c, NULL, false)
                                                         : wrong_operand(c, name, wanted));
    return close_node(c, own);
}

/* Returns whether a key of the filter `map`, with its value, is written in Qdrant's dialect. That
 * would be a valid comparison with an object, which no row passes. */
static bool is_qdrant(const akin_datum *map, const akin_datum *key, const akin_datum *value) {
    if (akin_datum_is(key, "match") || akin_datum_is(key, "range") ||
        akin_datum_is(key, "values_count"))
        return FIND_KEY(value, "value", "any", "except", "text", "phrase", "gt", "gte", "lt",
                        "lte") &&
               FIND_KEY(map, "key");
    if (!akin_datum_is(key, "must") && !akin_datum_is(key, "must_not") &&
        !akin_datum_is(key, "should") && !akin_datum_is(key, "min_should"))
        return false;
    if (value->kind == AKIN_LIST && value->size == 0)
        return true;
    const akin_datum first = value->kind == AKIN_LIST ? akin_datum_open(value->bytes) : *value;
    return FIND_KEY(&first, "key", "has_id", "has_vector", "is_empty", "is_null", "nested", "must",
                    "must_not", "should", "min_should", "conditions");
}

/* Compiles one key of a filter, which is a path or an operator on whole filters. */
static akin_status add_clause(compiler *c, const akin_datum *map, const akin_datum *key) {
    akin_datum value = akin_datum_open(c->at);
    if (is_qdrant(map, key, &value))
        return akin_fail(c->err, AKIN_INVALID,
                         "%s in the filter is Qdrant's dialect, but akin takes MongoDB's: write "
                         "must, should and must_not as $and, $or and $nor, a match as {\"city\": "
                         "\"Oslo\"}, and a range as {\"year\": {\"$gte\": 2020}}",
                         akin_datum_quote(key).text);
    if (akin_datum_is(key, "$and") || akin_datum_is(key, "$or") || akin_datum_is(key, "$nor"))
        return add_list(c, key);
    if (akin_datum_is(key, "$not"))
        return value.kind == AKIN_MAP ? add_map(c, NULL, true) : wrong_operand(c, key, "a filter");
    if (is_operator(key))
        return akin_fail(
            c->err, AKIN_INVALID,
            "unknown operator %s in the filter; $and, $or, $nor and $not join filters, and "
            "the others go under an attribute, " EXAMPLE,
            akin_datum_quote(key).text);
    const akin_predicate_node node = {AKIN_IS_IN, .path = *key,
                                      .seems_foreign = akin_resembles_condition(key, &value)};
    return has_operators(&value) ? add_map(c, key, false) : add_node(c, node, 1);
}

/* Compiles a map whose keys must all hold. It is a filter or, given a path, the operators on
 * that. */
static akin_status add_map(compiler *c, const akin_datum *path, bool negated) {
    size_t own = 0;
    akin_datum map = take_head(c);
    bool joins = negated || map.size != 1;
    if (joins)
        AKIN_TRY(open_node(c, (akin_predicate_node){AKIN_ALL_OF, .negated = negated}, &own));
    for (uint32_t i = 0; i < map.size; i++) {
        akin_datum key = take_head(c);
        AKIN_TRY(path ? add_test(c, path, &map, &key) : add_clause(c, &map, &key));
    }
    return joins ? close_node(c, own) : AKIN_OK;
}

static akin_predicate *new_predicate(size_t source_size) {
    block *own = malloc(sizeof *own + source_size);
    if (!own)
        return NULL;
    *own = (block){.filter = {own->source, source_size, &own->node, .operands = &own->operand}};
    return &own->filter;
}

/* Frees the arrays' spare capacity, which akin_predicate_bytes does not count. */
static akin_status trim(const compiler *c) {
    akin_predicate *f = c->filter;
    akin_predicate_node *nodes = f->nodes;
    if (c->node_capacity > 1)
        nodes = reallocarray(nodes, f->node_count, sizeof *nodes);
    f->nodes = nodes ? nodes : f->nodes;
    akin_datum *operands = f->operands;
    if (c->operand_capacity > 1)
        operands = reallocarray(operands, akin_max(f->operand_count, 1), sizeof *operands);
    f->operands = operands ? operands : f->operands;
    return nodes && operands ? AKIN_OK : no_memory(c->err);
}

static int count_bytes(void *total, const char *bytes, size_t size) {
    (void)bytes;
    *(size_t *)total += size;
    return 0;
}

/* The source has its exact size already, so the packer never tries to grow it. */
static akin_status fill(akin_predicate *filter, const msgpack_object *where, akin_error *err) {
    msgpack_sbuffer source = {.data = (char *)filter->source, .alloc = filter->source_size};
    akin_status status = akin_json_pack(where, &source, err);
    if (status != AKIN_OK)
        return akin_fail(err, status, "a filter %s", err->message);
    compiler c = {filter, filter->source, .node_capacity = 1, .operand_capacity = 1, .err = err};
    AKIN_TRY(add_map(&c, NULL, false));
    return trim(&c);
}

akin_status akin_predicate_compile(const msgpack_object *where, akin_account *account,
                                   akin_predicate **out, akin_error *err) {
    if (where->type != MSGPACK_OBJECT_MAP)
        return akin_fail(err, AKIN_INVALID, "a filter must be a map, " EXAMPLE);
    size_t size = 0;
    msgpack_pack_object(&(msgpack_packer){&size, count_bytes}, *where);
    AKIN_TRY(account ? akin_account_reserve(account, size, err) : AKIN_OK);
    akin_predicate *filter = new_predicate(size);
    akin_status status = filter ? fill(filter, where, err) : no_memory(err);
    if (account)
        akin_account_release(account, size);
    if (status == AKIN_OK)
        *out = filter;
    else
        akin_predicate_free(filter);
    return status;
}

/* Lists and maps count as too long, since it would take a walk to know their size. */
static bool are_short(const akin_datum *path, const akin_datum *values, size_t count) {
    enum { HEAD_BYTES = 15 }; /* An instant takes that many, and other heads fewer. */
    size_t bytes = HEAD_BYTES + path->size;
    for (size_t i = 0; i < count && bytes <= AKIN_OTHERS_SOURCE_BYTES; i++) {
        if (values[i].kind >= AKIN_LIST)
            return false;
        bytes += HEAD_BYTES + (values[i].kind == AKIN_TEXT ? values[i].size : 0);
    }
    return bytes <= AKIN_OTHERS_SOURCE_BYTES;
}

akin_status akin_predicate_new_groups(const akin_datum *path, akin_datum *values, size_t count,
                                      bool are_wanted, akin_predicate **out, akin_error *err) {
    /* The source is the cache key. It begins with the path, a string, so it cannot equal a
     * filter's. */
    msgpack_sbuffer source = {0};
    bool has_source = are_short(path, values, count);
    bool packed = !has_source || akin_datum_pack(path, &source);
    for (size_t i = 0; has_source && packed && i < count; i++)
        packed = akin_datum_pack(&values[i], &source);
    if (has_source && packed && are_wanted) /* No value is null, so this tells the tests apart. */
        packed = akin_datum_pack(&(akin_datum){.kind = AKIN_NULL}, &source);
    akin_predicate *filter = packed ? new_predicate(source.size) : NULL;
    if (filter)
        filter->source = has_source ? memcpy(filter->source, source.data, source.size) : NULL;
    msgpack_sbuffer_destroy(&source);
    if (!filter) {
        free(values);
        return no_memory(err);
    }
    filter->nodes[filter->node_count++] = (akin_predicate_node){
        are_wanted ? AKIN_IS_KNOWN_GROUP : AKIN_IS_NEW_GROUP, .reads_times = !akin_path_is_id(path),
        .end = 1, .path = *path, .operands = count};
    filter->operands = values;
    filter->operand_count = count;
    *out = filter;
    return AKIN_OK;
}

void akin_predicate_free(akin_predicate *filter) {
    if (!filter)
        return;
    block *own = AKIN_CONTAINER(filter, block, filter);
    if (filter->nodes != &own->node)
        free(filter->nodes);
    if (filter->operands != &own->operand)
        free(filter->operands);
    free(own);
}
