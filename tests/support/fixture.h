/* A fixture that runs the store, the engine and the back end under test inside the test's
 * process. */
#pragma once

#include "daemon/store/write/transaction.h"
#include "tests/support/hard_data.h"

typedef struct {
    akin_backend *backend;
    akin_resources resources;
    akin_catalog catalog;
    akin_collection *collection;
} fixture;

void fixture_open(fixture *f);
/* Stores the data in a new f->collection. */
void fixture_load(fixture *f, const hard_data *data);
void fixture_finish_jobs(fixture *f);
void fixture_empty(fixture *f);
void fixture_close(fixture *f);

/* A job's `done` callback, which fails the test if the job has failed. */
void fixture_expect_job(akin_job *job);
/* Compares a finished search's hits with the oracle's, from query `first` on, and frees them. */
void fixture_check_hits(akin_search_job *search, const oracle *reference, size_t first);
