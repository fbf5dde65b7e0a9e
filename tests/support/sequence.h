/* Vectors whose right answers need no oracle. Row i of a sequence is [i, 0, ..., 0, i], so under l2
 * the nearest row to a copy of it is row i, at distance 0, and a row that was cut or mixed up
 * shows. */
#pragma once

#include "tests/support/test.h"

/* The rows first, first + 1, ... as f32: in memory of the caller's, or in new memory. */
akin_matrix test_sequence_in(void *memory, size_t first, size_t rows, size_t dim);
akin_matrix test_sequence(size_t first, size_t rows, size_t dim);
void test_sequence_free(akin_matrix *sequence);

/* Creates a missing collection, under l2. */
extern const akin_write_options test_create_l2;
/* Makes the collection "sequence" of the rows from 0. */
void test_add_sequence(akin_client *client, size_t rows, size_t dim);

/* Whether these are k hits for each of those rows, and each found itself first. Frees them. */
bool test_found_themselves(akin_hits *hits, size_t first, size_t rows, size_t k);
/* Searches "sequence" for its own rows, and fails the test unless each finds itself. */
void test_search_sequence(akin_client *client, size_t first, size_t rows, size_t dim);

/* The size of a collection, or -1 if there is none. */
int64_t test_rows_in(akin_client *client, const char *name);
/* The bytes of all buffers that are attached to the daemon. */
size_t test_shared_bytes(akin_client *client);
