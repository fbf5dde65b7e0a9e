/* A sweep's scores as the parts of a reply, for matrix, fuse and hopfield. */
#pragma once

#include "daemon/ops/inquiry.h"
#include "daemon/store/dense/sweep.h"

typedef struct {
    akin_inquiry *inquiry;
    const char *key; /* Of the tensor. */
    bool ends_reply; /* With the sweep's last patch. */
    akin_sweep sweep;
    akin_reply_room room;
    size_t ids_sent;
} akin_patches;

/* Each is an inquiry's step. A sweep that has ended gives a part without scores. */
akin_status akin_send_patch(akin_patches *patches, akin_error *err);
/* The next ids of the inquiry's roster. */
void akin_send_row_ids(akin_patches *patches);

void akin_patches_destroy(akin_patches *patches);

/* Reads "field" and "queries", and checks them against each other. */
akin_status akin_get_dense_queries(const akin_inquiry *inquiry, size_t *field, akin_input *queries,
                                   akin_error *err);
