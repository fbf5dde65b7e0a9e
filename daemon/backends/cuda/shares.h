/* Green contexts, which confine streams to some of the card's multiprocessors. They set nothing
 * aside: other processes may use the same ones. */
#pragma once

#include "daemon/backends/cuda/card.h"
#include "daemon/backends/cuda/options.h"

typedef struct {
    CUgreenCtx context; /* NULL for the whole card. */
    int multiprocessors;
} akin_share;

typedef struct {
    const akin_driver *driver;
    /* The background share lies within the daemon's, or equals it. */
    akin_share daemon, background;
} akin_shares;

/* After a failure both are the whole card. Close them after their streams. */
akin_status akin_shares_open(akin_shares *shares, const akin_card *card,
                             const akin_cuda_options *options, akin_error *err);
void akin_shares_close(akin_shares *shares);
