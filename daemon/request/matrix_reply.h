/* Sends the blocks of a matrix scan as the parts of a reply, for matrix, fuse and hopfield. */
#pragma once

#include "daemon/query/dense/matrix_scan.h"
#include "daemon/request/read_request.h"

typedef struct {
    akin_read_request *read_request;
    const char *key; /* The reply's key for the scores. */
    bool ends_reply; /* The scan's last block is the reply's last part. */
    akin_matrix_scan scan;
    akin_reply_room room;
    size_t ids_sent;
} akin_matrix_reply;

/* Both are steps of a read request. The first computes and sends the next block, or a part without
 * scores if the scan has ended. The second sends the next ids of the rows. */
akin_status akin_send_block(akin_matrix_reply *matrix, akin_error *err);
void akin_send_row_ids(akin_matrix_reply *matrix);

void akin_matrix_reply_destroy(akin_matrix_reply *matrix);

akin_status akin_get_dense_queries(const akin_read_request *read_request, size_t *field,
                                   akin_input *queries, akin_error *err);
