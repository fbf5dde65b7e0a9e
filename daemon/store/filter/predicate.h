/* A predicate is a compiled filter: a tree of nodes in prefix order. docs/filters.md has the
 * language. */
#pragma once

#include "daemon/store/data/datum.h"
#include "daemon/util/account.h"

enum { AKIN_PREDICATE_NODES = 1024, AKIN_PREDICATE_PATTERNS = 64 };
#define AKIN_OTHERS_SOURCE_BYTES ((size_t)32 << 10)

typedef enum {
    AKIN_ALL_OF,
    AKIN_ANY_OF,
    AKIN_IS_IN,       /* A value at the path equals an operand. A missing path counts as null. */
    AKIN_IS_IN_RANGE, /* A value of the operand's kind compares with it as `orders` allows. */
    AKIN_IS_PRESENT,
    AKIN_IS_NEW_GROUP,   /* The first value, taken whole, is neither null nor an operand. */
    AKIN_IS_KNOWN_GROUP, /* The first value, taken whole, is an operand. */
    AKIN_HAS_SIZE,       /* A list at the path has as many elements as the operand says. */
    AKIN_HAS_ELEMENT,    /* An element of a list at the path passes the node's one child. */
    AKIN_HAS_PATTERN, /* The operand is a regular expression that occurs in a string at the path. */
} akin_predicate_op;

/* What a node's path is applied to. Only the descendants of an AKIN_HAS_ELEMENT have an element. */
typedef enum {
    AKIN_IN_ROW,
    AKIN_IN_ELEMENT,
    AKIN_OF_ELEMENT, /* The element itself is tested. The path is the list's, for messages. */
} akin_predicate_scope;

enum { AKIN_BELOW = 1, AKIN_EQUAL = 2, AKIN_ABOVE = 4 };

typedef struct {
    akin_predicate_op test;
    bool negated;
    unsigned orders;
    bool reads_times; /* Times among the operands are instants, so values must be converted too. */
    bool excludes;    /* An odd number of negations apply, so rows that fail the test may pass. */
    bool has_word;    /* The bound is text such as "now", which is no time and no start of one. */
    bool seems_foreign; /* The operand has no $eq, and reads as a condition (dialect.h). */
    size_t end;         /* The node's descendants follow it, up to this index. */
    akin_datum path;
    akin_datum odd_date; /* An operand that resembles a date, but is no ISO time; or null. */
    akin_datum time;     /* An operand that is an ISO time, as it is written; or null. */
    size_t first_operand, operands; /* The operands are sorted. */
    akin_predicate_scope scope;
    bool needs_keys; /* An AKIN_HAS_ELEMENT tries only the elements that are lists or maps. */
    uint8_t options; /* Those of an AKIN_HAS_PATTERN, as pattern.h numbers them. */
} akin_predicate_node;

static inline bool akin_tests_group(const akin_predicate_node *node) {
    return node->test == AKIN_IS_NEW_GROUP || node->test == AKIN_IS_KNOWN_GROUP;
}

typedef struct {
    uint8_t *source; /* The msgpack that nodes and operands point into. It is also the cache key. */
    size_t source_size;
    akin_predicate_node *nodes; /* The root comes first. */
    size_t node_count;
    akin_datum *operands;
    size_t operand_count;
    size_t patterns; /* The number of AKIN_HAS_PATTERN nodes. */
} akin_predicate;

/* Any thread may call this. It takes time n log n in the filter's bytes, and meanwhile needs up to
 * twice the memory that akin_predicate_bytes will count. While it runs, `account` pays for the copy
 * of the filter, unless it is NULL. */
akin_status akin_predicate_compile(const msgpack_object *where, akin_account *account,
                                   akin_predicate **out, akin_error *err);
/* Makes the predicate for a grouped search: the row's value at `path` is none of `values`, which
 * are sorted, with times as instants; or, if `are_wanted`, is one of them. It takes
 * ownership of that malloc'd array, and borrows the bytes of the path and the values. Its mask can
 * be cached only if the key for that takes at most AKIN_OTHERS_SOURCE_BYTES. */
akin_status akin_predicate_new_groups(const akin_datum *path, akin_datum *values, size_t count,
                                      bool are_wanted, akin_predicate **out, akin_error *err);
/* Accepts NULL. */
void akin_predicate_free(akin_predicate *filter);

static inline size_t akin_predicate_bytes(const akin_predicate *filter) {
    return sizeof *filter + filter->source_size + filter->node_count * sizeof(akin_predicate_node) +
           filter->operand_count * sizeof(akin_datum);
}
