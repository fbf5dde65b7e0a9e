/* Filters and updates against a real MongoDB's answers, which tests/filters/record_mongodb.py has
 * recorded. */
#include "protocol/common.h"
#include "tests/support/small.h"
#include "tests/support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

#define RECORDING "tests/filters/mongodb.tsv.gz"

enum { MOST_BYTES = 4 << 20, MOST_LINES = 4096, MOST_CELLS = 3 };

/* The recorded lines of one kind, by column. */
typedef struct {
    size_t count;
    const char *cells[MOST_CELLS][MOST_LINES];
    char text[MOST_BYTES];
} recording;

static recording *read_recording(const char *kind) {
    const char *beside_build = test_build_path("../" RECORDING);
    gzFile packed =
        gzopen(access(beside_build, R_OK) == 0 ? beside_build : test_source_path(RECORDING), "rb");
    recording *lines = calloc(1, sizeof *lines);
    int size = gzread(packed, lines->text, MOST_BYTES);
    ck_assert(gzclose(packed) == Z_OK && size > 0 && size < MOST_BYTES);
    for (char *rest = lines->text, *line; (line = strsep(&rest, "\n"));) {
        if (strcmp(strsep(&line, "\t"), kind) != 0)
            continue;
        for (size_t i = 0; i < MOST_CELLS; i++)
            lines->cells[i][lines->count] = strsep(&line, "\t");
        ck_assert_uint_lt(++lines->count, MOST_LINES);
    }
    return lines;
}

/* Adds rows whose ids count from `first`. */
static void add_rows(akin_client *client, size_t first, size_t count, const char *const *rows) {
    static const float zeros[MOST_LINES * 5];
    int64_t ids[MOST_LINES];
    for (size_t i = 0; i < count; i++)
        ids[i] = (int64_t)(first + i);
    /* No recorded list has five items, so none is taken for a vector. */
    small_upsert(client, AKIN_L2, &(akin_ids){count, ids, NULL}, 5, zeros, rows);
}

TEST(filters_pass_the_rows_that_mongodb_finds, .on = ON_CPU) {
    recording *rows = read_recording("row"), *filters = read_recording("filter");
    akin_client *client = test_connect();
    add_rows(client, 0, rows->count, rows->cells[0]);
    ck_assert_uint_gt(filters->count, 4000);
    size_t differing = 0;
    for (size_t i = 0; i < filters->count; i++) {
        const char *where = filters->cells[0][i], *expected = filters->cells[1][i];
        char got[MOST_LINES];
        memset(got, '0', rows->count);
        akin_hits *hits;
        akin_error err;
        ASSERT_OK(akin_search(client, "c", &(akin_matrix){AKIN_F32, 1, 5, FLOATS(0, 0, 0, 0, 0)},
                              SEARCH(.k = rows->count, .filter = FILTER(.where = where)), &hits,
                              &err));
        for (size_t hit = 0; hit < akin_hits_count(hits, 0); hit++)
            got[akin_hits_ids(hits, 0)[hit]] = '1';
        akin_hits_free(hits);
        size_t row = 0;
        while (row < rows->count && got[row] == expected[row])
            row++;
        if (row < rows->count && differing++ < 10)
            fprintf(stderr, "%s should %s %s\n", where, got[row] == '0' ? "pass" : "not pass",
                    rows->cells[0][row]);
    }
    ck_assert_uint_eq(differing, 0);
    akin_close(client);
    free(rows), free(filters);
}

static char *attributes_of(akin_client *client, int64_t id) {
    akin_error err;
    akin_records *records;
    ASSERT_OK(akin_get(client, "c", INTEGER_IDS(id), NULL, &records, &err));
    char *json = akin_value_json(akin_records_attributes(records, 0));
    akin_records_free(records);
    return json;
}

TEST(updates_leave_the_rows_that_mongodb_leaves, .on = ON_CPU) {
    recording *updates = read_recording("update");
    const char **before = updates->cells[0], **given = updates->cells[1],
               **after = updates->cells[2];
    size_t count = updates->count, departures = 0;
    bool refused[MOST_LINES];
    ck_assert_uint_gt(count, 500);
    for (size_t i = 0; i < count; i++) {
        refused[i] = strcmp(after[i], "refused") == 0;
        after[i] = refused[i] ? before[i] : after[i];
    }
    akin_error err;
    akin_client *client = test_connect();
    ASSERT_OK(akin_create(client, "c",
                          &(akin_create_options)AKIN_INIT(akin_create_options, .dim = 5,
                                                          .metric = AKIN_L2,
                                                          .flags = AKIN_CREATE_EPHEMERAL),
                          &err));
    add_rows(client, 0, count, before);
    add_rows(client, count, count, after);
    for (size_t i = 0; i < count; i++) {
        akin_status status =
            akin_update(client, "c", INTEGER_IDS((int64_t)i), &given[i], 0, NULL, &err);
        /* MongoDB ignores the removal of a key from a list of objects, and they keep it. akin
         * refuses that. */
        if (!refused[i] && status == AKIN_INVALID && strstr(given[i], "null") &&
            strstr(err.message, "a list of objects")) {
            departures++;
            continue;
        }
        char *got = attributes_of(client, (int64_t)i);
        char *expected = attributes_of(client, (int64_t)(count + i));
        ck_assert_msg(status == (refused[i] ? AKIN_INVALID : AKIN_OK) && strcmp(got, expected) == 0,
                      "%s with %s gives %s (%s), not %s", before[i], given[i], got,
                      status == AKIN_OK ? "accepted" : err.message,
                      refused[i] ? "a refusal" : expected);
        free(got), free(expected);
    }
    ck_assert_uint_lt(departures, count / 10);
    akin_close(client);
    free(updates);
}
