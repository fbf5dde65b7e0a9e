/* The rows with the greatest attention weights, for each of some queries. */
#pragma once

#include "daemon/query/dense/sweep.h"

typedef struct {
    size_t top;
    struct akin_lead {
        size_t count;
        akin_hit floor;
    } * of;
    akin_hit *hits; /* [queries][2 * top]: logarithms of weights, with places in the sweep. */
} akin_leaders;

/* Destroy them after a failure too. */
akin_status akin_leaders_init(akin_leaders *leaders, size_t queries, size_t top, akin_error *err);
void akin_leaders_destroy(akin_leaders *leaders);

/* Takes in a patch of logarithms, in which NaN stands for a row that is no pattern. */
void akin_leaders_add(akin_leaders *leaders, const akin_patch *patch, const float *logarithms);
/* Sorts a query's, greatest first, and starts it afresh. They last until the next patch. */
const akin_hit *akin_leaders_take(akin_leaders *leaders, size_t query, size_t *count);
