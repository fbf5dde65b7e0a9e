/* A condition on rows, compiled. docs/filters.md has the language. */
#pragma once

#include "daemon/store/data/datum.h"
#include "protocol/error.h"

enum { AKIN_CONDITION_NODES = 1024 };
#define AKIN_OTHERS_SOURCE_BYTES ((size_t)32 << 10)

typedef enum {
    AKIN_ALL_OF,
    AKIN_ANY_OF,
    AKIN_IS_IN, /* The path has a value among the operands. Where it is missing, that is null. */
    AKIN_IS_BEYOND, /* It has one of the operand's kind, on a side of it that `orders` allows. */
    AKIN_IS_THERE,
    AKIN_IS_OTHER, /* Its first value, taken whole, is neither null nor among the operands. */
} akin_test;

enum { AKIN_BELOW = 1, AKIN_EQUAL = 2, AKIN_ABOVE = 4 };

typedef struct {
    akin_test test;
    bool negated;
    unsigned orders;
    bool reads_times; /* Operands that spell times have become instants, and values must too. */
    size_t end;       /* Its children follow it, up to this node. */
    akin_datum path;
    size_t first_operand, operands; /* Sorted. A bound that spells a time is there as both. */
} akin_node;

typedef struct {
    uint8_t *source; /* Msgpack that the rest points into. The same source is the same filter. */
    size_t source_size;
    akin_node *nodes; /* The root first. */
    size_t node_count;
    akin_datum *operands;
    size_t operand_count;
} akin_condition;

/* Any thread. It takes time n log n in the filter's bytes. While it runs it needs up to twice what
 * akin_condition_bytes will count. */
akin_status akin_condition_compile(const msgpack_object *where, akin_condition **out,
                                   akin_error *err);
/* For grouping: the rows whose value at `path` is none of these, which are sorted. It takes over
 * the malloc'd array, and borrows the bytes of the path and the values. It has a source, by which
 * its mask can be found again, only if that takes at most AKIN_OTHERS_SOURCE_BYTES. */
akin_status akin_condition_others(const akin_datum *path, akin_datum *values, size_t count,
                                  akin_condition **out, akin_error *err);
/* Accepts NULL. */
void akin_condition_free(akin_condition *filter);

static inline size_t akin_condition_bytes(const akin_condition *filter) {
    return sizeof *filter + filter->source_size + filter->node_count * sizeof(akin_node) +
           filter->operand_count * sizeof(akin_datum);
}
