/* A sweep's scores as the parts of a reply, for matrix, fuse and hopfield. */
#pragma once

#include "daemon/query/dense/sweep.h"
#include "daemon/request/read_request.h"

typedef struct {
    akin_read_request *read_request;
    const char *key; /* Of the tensor. */
    bool ends_reply; /* With the sweep's last patch. */
    akin_sweep sweep;
    akin_reply_room room;
    size_t ids_sent;
} akin_patches;

/* Each is a read request's step. A sweep that has ended gives a part without scores. */
akin_status akin_send_patch(akin_patches *patches, akin_error *err);
/* The next ids of the read request's slot list. */
void akin_send_row_ids(akin_patches *patches);

void akin_patches_destroy(akin_patches *patches);

/* Reads "field" and "queries", and checks them against each other. */
akin_status akin_get_dense_queries(const akin_read_request *read_request, size_t *field,
                                   akin_input *queries, akin_error *err);
