/* The store, the engine and the back end under test, inside the test's own process. */
#pragma once

#include "daemon/store/write/transaction.h"
#include "tests/support/hard_data.h"

typedef struct {
    akin_backend *backend;
    akin_resources resources;
    akin_catalog catalog;
    akin_collection *collection;
} rig;

void rig_open(rig *r);
/* Makes r->collection. */
void rig_load(rig *r, const hard_data *data);
void rig_finish_jobs(rig *r);
void rig_empty(rig *r);
void rig_close(rig *r);

/* A job's `done`, which fails the test if the job has failed. */
void rig_expect_job(akin_job *job);
/* Holds a finished search's answers to the oracle's, from query `first` on, and frees them. */
void rig_check_hits(akin_search_job *search, const oracle *truth, size_t first);
