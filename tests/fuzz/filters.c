/* Fuzzes filters. The input's first line is a filter, and each further line is a row's attributes.
 * Each row must pass either the filter or its negation, and a delete must remove as many rows as
 * were counted. A delete refuses more filters than a count does, and must then remove none. */
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/service.h"

#include "client/json/scan.h"

#define REFUSED UINT64_MAX

static uint64_t answer;

static void note_answer(const msgpack_object *reply) {
    const char *key = akin_find(reply, "count") ? "count" : "deleted";
    answer = REFUSED;
    akin_get_uint(reply, key, 0, UINT64_MAX, &answer, NULL);
}

static uint64_t ask(const char *op, const char *before, const char *json, const char *after) {
    char *text;
    EXPECT(asprintf(&text, "{\"id\": 1, \"op\": \"%s\", \"name\": \"c\", %s%s%s}", op, before, json,
                    after) > 0);
    answer = REFUSED;
    fuzz_send_json(text);
    fuzz_wait();
    free(text);
    return answer;
}

static bool is_object(const char *text) {
    akin_error err;
    return akin_json_copy_map(text, NULL, NULL, &err) == AKIN_OK;
}

static void check(const char *filter, char *rows) {
    uint64_t total = 0;
    ask("create", "\"dim\": 1, \"ephemeral\": true", "", "");
    for (const char *row; total < 16 && (row = strsep(&rows, "\n"));) {
        total += is_object(row) && ask("add",
                                       "\"vectors\": {\"type\": \"f32\", \"shape\": [1], "
                                       "\"buffer\": 1}, \"attributes\": [",
                                       row, "]") != REFUSED;
        if (total == 2) /* Caches the filter's mask, which later rows must update. */
            ask("count", "\"where\": ", filter, "");
    }
    uint64_t passing = ask("count", "\"where\": ", filter, "");
    uint64_t failing = ask("count", "\"where\": {\"$not\": ", filter, "}");
    EXPECT(passing == REFUSED || failing == REFUSED || passing + failing == total);
    uint64_t deleted = ask("delete", "\"where\": ", filter, "");
    EXPECT(deleted == passing || deleted == REFUSED);
    EXPECT(ask("count", "\"where\": ", "{}", "") == total - (deleted == REFUSED ? 0 : deleted));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = strndup((const char *)data, size), *rows = text;
    const char *filter = strsep(&rows, "\n");
    if (is_object(filter)) {
        fuzz_connect(note_answer);
        check(filter, rows);
        fuzz_disconnect();
    }
    free(text);
    return 0;
}
