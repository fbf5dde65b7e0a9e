/* Times in filters. The C library's calendar is the oracle. */
#include "protocol/common.h"
#include "tests/support/random.h"
#include "tests/support/small.h"
#include "tests/support/test.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

__attribute__((format(printf, 2, 3))) static uint64_t count_where(akin_client *client,
                                                                  const char *format, ...) {
    char where[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(where, sizeof where, format, arguments);
    va_end(arguments);
    return small_count(client, where);
}

/* Row i has the id i, and {"t": texts[i]}. */
static akin_client *add_times(const char *const *texts, size_t count) {
    int64_t *ids = calloc(count, sizeof *ids);
    float *values = calloc(count, sizeof *values);
    char **attributes = calloc(count, sizeof *attributes);
    for (size_t i = 0; i < count; i++) {
        ids[i] = (int64_t)i;
        ck_assert_int_gt(asprintf(&attributes[i], "{\"t\": \"%s\"}", texts[i]), 0);
    }
    akin_client *client = test_connect();
    small_upsert(client, AKIN_L2, &(akin_ids){count, ids, NULL}, 1, values,
                 (const char *const *)attributes);
    for (size_t i = 0; i < count; i++)
        free(attributes[i]);
    free(ids), free(values), free(attributes);
    return client;
}

TEST(a_delete_by_time_takes_the_later_instant_and_times_stay_as_written, .on = ON_CPU) {
    akin_error err;
    akin_records *records;
    akin_client *client =
        add_times(TEXTS("2024-05-01T12:00:00+09:00", "2024-05-01T01:00:00-04:00"), 2);
    ASSERT_OK(akin_delete_where(client, "c", "{\"t\": {\"$gte\": \"2024-05-01T04:00:00Z\"}}", NULL,
                                &err));
    ck_assert_uint_eq(small_count(client, NULL), 1);
    ASSERT_OK(akin_get(client, "c", INTEGER_IDS(0), NULL, &records, &err));
    ck_assert_str_eq(akin_value_text(akin_value_get(akin_records_attributes(records, 0), "t")),
                     "2024-05-01T12:00:00+09:00");
    akin_records_free(records);
    akin_close(client);
}

TEST(every_spelling_of_an_instant_equals_every_other, .on = ON_CPU) {
    static const char *const spellings[] = {
        "2024-05-01",
        "2024-05-01T00",
        "2024-05-01 00:00",
        "2024-05-01t00:00:00z",
        "2024-05-01T00:00:00,0",
        "2024-05-01T00:00:00.00000000099999999999999999999999999999999999999999999Z",
        "2024-05-01 00:00:00 UTC",
        "2024-05-01T09:00:00+09:00",
        "2024-05-01T05:45+0545",
        "2024-05-01 09:00:00 +0900",
        "2024-05-01T00:19:32+00:19:32",
        "2024-04-30 20:00:00-04",
        "2024-04-30T24:00:00",
        "2024-04-30T23:59:60-00:00",
        "20240501T000000Z",
        "2024-05-01T090000+09",
    };
    akin_client *client = add_times(spellings, AKIN_COUNT(spellings));
    for (size_t i = 0; i < AKIN_COUNT(spellings); i++)
        ck_assert_msg(count_where(client, "{\"t\": \"%s\"}", spellings[i]) == AKIN_COUNT(spellings),
                      "%s", spellings[i]);
    akin_close(client);
}

TEST(what_is_no_time_compares_by_its_bytes, .on = ON_CPU) {
    static const char *const texts[] = {
        "2024-05-01T00:00:00Z",
        "2024",
        "2024-05",
        "2024-05-",
        "2024-05~",
        "2024-05-01T",
        "2024-0501",
        "v1.2.3",
        "May",
        "12345678",
        "10.0.0.1",
        "unknown",
        "",
    };
    akin_client *client = add_times(texts, AKIN_COUNT(texts));
    for (size_t i = 1; i < AKIN_COUNT(texts); i++) {
        size_t above = 0;
        for (size_t j = 0; j < AKIN_COUNT(texts); j++)
            above += strcmp(texts[j], texts[i]) > 0;
        ck_assert_msg(count_where(client, "{\"t\": \"%s\"}", texts[i]) == 1 &&
                          count_where(client, "{\"t\": {\"$gt\": \"%s\"}}", texts[i]) == above,
                      "%s", texts[i]);
    }
    akin_close(client);
}

static const char *const other_spellings[] = {
    "2024/05/01",
    "2024-5-1",
    "2024-05-1",
    "20240501",
    "20240501000000",
    "5/1/2024",
    "5/1/24",
    "01.05.2024",
    "May 1, 2024",
    "1st of May 2024",
    "1. Mai 2024",
    "01-MAY-24",
    "2024年5月1日",
    "Wed, 01 May 2024 00:00:00 GMT",
    "Wed May  1 00:00:00 UTC 2024",
    "2024-05-01 00:00:00 GMT",
    "2024/05",
    "202405",
    "May 2024",
    "2024-W18-3",
    "2024-05-01 00",
    "2024-05-01 0000",
    "2024-05-01Z",
    "2024-05-01-00",
    "2024-05-01T00:",
    "2024-05-01T00:00:00.",
    "2024-05-01T00:00.0",
    "2024-05-01T00:00:00 ",
    " 2024-05-01",
    "2024-05-01T00:00:00Zx",
    "2024-04-30T23:60",
    "2024-04-30T25:00+01",
    "2024-05-02T00+24",
    "2024-05-01T00+0",
    "2024-04-31",
    "2023-02-29",
    "2024-00-01",
    "2024-13-01",
    "2024-05-00",
    "2024-31-01",
    "2024-13-45",
    "2024-13-45T10:00",
    "2024-13",
    "2024-00",
    "2024-13~",
    "2024/13/45",
};

TEST(dates_in_other_spellings_compare_with_each_other_by_their_bytes, .on = ON_CPU) {
    const char *const *texts = other_spellings;
    akin_client *client = add_times(texts, AKIN_COUNT(other_spellings));
    akin_error err;
    for (const char *const *where =
             TEXTS("{\"t\": \"2024-05-01\"}", "{\"t\": {\"$lt\": \"2024-06-01\"}}", NULL);
         *where; where++)
        ASSERT_FAILS(akin_count(client, "c", FILTER(.where = *where), &(uint64_t){0}, &err),
                     AKIN_INVALID, "such values as \"2024/05/01\"");
    for (size_t i = 0; i < AKIN_COUNT(other_spellings); i++) {
        size_t above = 0;
        for (size_t j = 0; j < AKIN_COUNT(other_spellings); j++)
            above += strcmp(texts[j], texts[i]) > 0;
        ck_assert_uint_eq(count_where(client, "{\"t\": \"%s\"}", texts[i]), 1);
        ck_assert_uint_eq(count_where(client, "{\"t\": {\"$gt\": \"%s\"}}", texts[i]), above);
    }
    akin_close(client);
}

TEST(a_date_in_another_spelling_than_the_rows_is_refused, .on = ON_CPU) {
    static const char *const tests[][2] = {{"", ""},
                                           {"{\"$lt\": ", "}"},
                                           {"{\"$ne\": ", "}"},
                                           {"{\"$in\": [\"2024-05-20\", ", "]}"},
                                           {"{\"$nin\": [", ", 5]}"},
                                           {"{\"$not\": {\"$gte\": ", "}}"}};
    akin_client *client = add_times(TEXTS("none", "2024-01-15", "2024-05-20"), 3);
    for (size_t i = 0; i < AKIN_COUNT(other_spellings); i++)
        for (size_t j = 0; j < AKIN_COUNT(tests); j++) {
            char where[256];
            akin_error err;
            snprintf(where, sizeof where, "{\"t\": %s\"%s\"%s}", tests[j][0], other_spellings[i],
                     tests[j][1]);
            ck_assert_msg(akin_delete_where(client, "c", where, NULL, &err) == AKIN_INVALID, "%s",
                          where);
            ASSERT_FAILS(akin_count(client, "c", FILTER(.where = where), &(uint64_t){0}, &err),
                         AKIN_INVALID, "ISO 8601 times there, such as \"2024-01-15\"");
        }
    ck_assert_uint_eq(small_count(client, NULL), 3);
    akin_close(client);
}

TEST(a_stray_value_is_neither_before_nor_after_a_time, .on = ON_CPU) {
    akin_error err;
    akin_client *client = add_times(
        TEXTS("2024-01-15", "2023", "2024-07", "2024/01/15", "12/31/2030", "unknown", ""), 7);
    ck_assert_uint_eq(small_count(client, "{\"t\": {\"$lt\": \"2024-06-01\"}}"), 2);
    ASSERT_FAILS(akin_delete_where(client, "c", "{\"t\": {\"$lt\": \"now\"}}", NULL, &err),
                 AKIN_INVALID, "ISO 8601 times there");
    ck_assert_uint_eq(small_count(client, "{\"t\": {\"$not\": {\"$gte\": \"0000-01-01\"}}}"), 4);
    for (const char *const *where = TEXTS("{\"t\": {\"$not\": {\"$gte\": \"2024-01-01\"}}}",
                                          "{\"t\": {\"$ne\": \"2024-01-15\"}}", NULL);
         *where; where++)
        ASSERT_FAILS(akin_delete_where(client, "c", *where, NULL, &err), AKIN_INVALID,
                     "2024/01/15");
    ASSERT_OK(akin_delete_where(client, "c", "{\"t\": {\"$gt\": \"2024-06-01\"}}", NULL, &err));
    ck_assert_uint_eq(small_count(client, NULL), 6);
    ck_assert_uint_eq(small_count(client, "{\"t\": \"2024-07\"}"), 0);
    akin_close(client);
}

TEST(a_word_is_no_bound_for_times_and_a_time_none_for_numbers, .on = ON_CPU) {
    akin_error err;
    akin_client *client = add_times(TEXTS("2024-01-15", "", "2124-05-20"), 3);
    small_upsert(client, AKIN_L2, INTEGER_IDS(7), 1, FLOATS(0), TEXTS("{\"n\": 1705312800}"));
    for (const char *const *where =
             TEXTS("{\"t\": {\"$lt\": \"now-30d\"}}", "{\"t\": {\"$gt\": \"$CUTOFF\"}}",
                   "{\"n\": {\"$lt\": \"2024-06-01\"}}", NULL);
         *where; where++)
        ASSERT_FAILS(akin_delete_where(client, "c", *where, NULL, &err), AKIN_INVALID, "ISO 8601");
    ck_assert_uint_eq(small_count(client, "{\"t\": {\"$gt\": \"\"}}"), 2);
    akin_close(client);
}

TEST(a_kept_filter_is_refused_while_a_row_has_an_iso_time, .on = ON_CPU) {
    static const char where[] = "{\"t\": {\"$lt\": \"2024/02/01\"}}";
    akin_error err;
    akin_client *client = add_times(TEXTS("2024/01/15", "2024/05/20"), 2);
    ck_assert_uint_eq(small_count(client, where), 1);
    small_upsert(client, AKIN_L2, INTEGER_IDS(7), 1, FLOATS(0), TEXTS("{\"t\": [\"2024-11-30\"]}"));
    for (int i = 0; i < 2; i++)
        ASSERT_FAILS(akin_count(client, "c", FILTER(.where = where), &(uint64_t){0}, &err),
                     AKIN_INVALID, "2024-11-30");
    ASSERT_OK(akin_delete_where(client, "c", "{\"id\": 7}", NULL, &err));
    ck_assert_uint_eq(small_count(client, where), 1);
    akin_close(client);
}

typedef struct {
    time_t seconds;
    int nanoseconds;
} instant;

static void spell(test_random *random, instant when, char out[64]) {
    int zone = (int)random_below(random, 2 * 1439 + 1) - 1439;
    struct tm local;
    gmtime_r(&(time_t){when.seconds + 60 * (time_t)zone}, &local);
    ck_assert_int_lt(snprintf(out, 64, "%04d-%02d-%02d%c%02d:%02d:%02d.%09d%c%02d%s%02d",
                              local.tm_year + 1900, local.tm_mon + 1, local.tm_mday,
                              "T "[random_below(random, 2)], local.tm_hour, local.tm_min,
                              local.tm_sec, when.nanoseconds, zone < 0 ? '-' : '+', abs(zone) / 60,
                              random_below(random, 2) ? ":" : "", abs(zone) % 60),
                     64);
}

TEST(instants_of_any_year_and_zone_are_ordered_to_the_nanosecond, .on = ON_CPU) {
    enum { ROWS = 300 };
    static const int years[] = {0, 1, 100, 400, 1600, 1900, 1969, 1970, 2000, 2024, 2100, 9999};
    test_random random = {1};
    instant instants[ROWS];
    char texts[ROWS][64], other[64];
    const char *pointers[ROWS];
    for (size_t i = 0; i < ROWS; i++) {
        /* Zones carry these over the ends of months, and of February most of all. */
        struct tm start = {.tm_year = years[random_below(&random, AKIN_COUNT(years))] - 1900,
                           .tm_mon = i % 2 ? 2 : 1 + (int)random_below(&random, 11),
                           .tm_mday = 1};
        start.tm_mon = start.tm_year > 0 - 1900 && i % 7 == 0 ? 0 : start.tm_mon;
        instants[i] = (instant){timegm(&start) + (time_t)random_below(&random, 2),
                                (int)random_below(&random, 2) * 999999998 + (int)(i % 3 == 0)};
        spell(&random, instants[i], texts[i]);
        pointers[i] = texts[i];
    }
    akin_client *client = add_times(pointers, ROWS);
    for (size_t i = 0; i < ROWS; i++) {
        size_t equal = 0, earlier = 0;
        for (size_t j = 0; j < ROWS; j++) {
            time_t apart = instants[j].seconds - instants[i].seconds;
            apart = apart ? apart : instants[j].nanoseconds - instants[i].nanoseconds;
            equal += apart == 0;
            earlier += apart < 0;
        }
        spell(&random, instants[i], other);
        ck_assert_uint_eq(count_where(client, "{\"t\": {\"$lt\": \"%s\"}}", other), earlier);
        ck_assert_uint_eq(
            count_where(client, "{\"t\": {\"$nin\": [\"z\", \"%s\", \"2024\", 5]}}", other),
            ROWS - equal);
    }
    akin_close(client);
}

TEST(times_inside_lists_and_objects_are_instants_but_keys_are_not, .on = ON_CPU) {
    akin_client *client = test_connect();
    small_upsert(
        client, AKIN_L2, INTEGER_IDS(0), 1, FLOATS(0),
        TEXTS("{\"l\": [\"x\", \"2024-05-01\"], \"m\": {\"2024-05-01\": \"2024-05-01\"}}"));
    static const char same[] = "2024-05-01T02:00+02";
    ck_assert_uint_eq(count_where(client, "{\"l\": \"%s\"}", same), 1);
    ck_assert_uint_eq(count_where(client, "{\"l\": {\"$ne\": \"%s\"}}", same), 0);
    ck_assert_uint_eq(count_where(client, "{\"l\": [\"x\", \"%s\"]}", same), 1);
    ck_assert_uint_eq(count_where(client,
                                  "{\"l\": {\"$in\": [[\"x\", \"%s\"], [\"x\", \"2024-05-01T01\"], "
                                  "[\"x\", \"2024-05-01T00:30\"], [\"x\", \"2024-05\"]]}}",
                                  same),
                      1);
    ck_assert_uint_eq(count_where(client, "{\"m\": {\"2024-05-01\": \"%s\"}}", same), 1);
    ck_assert_uint_eq(count_where(client, "{\"m\": {\"%s\": \"2024-05-01\"}}", same), 0);
    akin_close(client);
}

TEST(two_spellings_of_an_instant_are_two_ids_but_one_group, .on = ON_CPU) {
    akin_client *client = test_connect();
    small_upsert(client, AKIN_L2, STRING_IDS("2024-05-01", "2024-05-01T09+09"), 1, FLOATS(0, 1),
                 TEXTS("{\"t\": \"2024-05-01\"}", "{\"t\": \"2024-05-01T09+09\"}"));
    ck_assert_uint_eq(small_count(client, "{\"id\": \"2024-05-01\"}"), 1);
    ck_assert_uint_eq(small_count(client, "{\"id\": {\"$nin\": [\"2024-05-01\"]}}"), 1);
    ck_assert_uint_eq(small_count(client, "{\"id\": {\"$lt\": \"2024-05-01T01\"}}"), 2);
    ck_assert_str_eq(small_find(client, 1, FLOATS(0), SEARCH(.group_by = "id")),
                     "2024-05-01=0 2024-05-01T09+09=1");
    ck_assert_str_eq(small_find(client, 1, FLOATS(0), SEARCH(.group_by = "t")), "2024-05-01=0");
    akin_close(client);
}

/* So many rows share a group that the search must filter it out, by a mask that is then kept. */
TEST(a_group_is_left_behind_in_all_of_its_spellings, .on = ON_CPU) {
    enum { HALF = 20000, ROWS = 2 * HALF };
    static const char *const spellings[2][2] = {
        {"{\"t\": \"2024-05-01\", \"l\": [\"2024-05-01\"]}",
         "{\"t\": \"2024-05-01T09+09\", \"l\": [\"2024-05-01T09+09\"]}"},
        {"{\"t\": \"2024-06-01\", \"l\": [\"2024-06-01\"]}",
         "{\"t\": \"2024-06-01 00:00\", \"l\": [\"2024-06-01 00:00\"]}"}};
    static const char *attributes[ROWS];
    static int64_t ids[ROWS];
    static float values[ROWS];
    for (size_t i = 0; i < ROWS; i++) {
        attributes[i] = spellings[i / HALF][i % 2];
        ids[i] = (int64_t)i;
        values[i] = (float)i;
    }
    akin_client *client = test_connect();
    small_upsert(client, AKIN_L2, &(akin_ids){ROWS, ids, NULL}, 1, values, attributes);
    for (const char *const *path = TEXTS("t", "l", NULL); *path; path++) {
        ck_assert_str_eq(small_find(client, 1, FLOATS(0), SEARCH(.group_by = *path)),
                         "0=0 20000=20000");
        ck_assert_str_eq(small_find(client, 1, FLOATS(ROWS - 1), SEARCH(.group_by = *path)),
                         "39999=0 19999=20000");
    }
    akin_close(client);
}
