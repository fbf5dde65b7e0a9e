/* Requests, one to a line, as JSON or else as the body itself. They are pipelined up to an empty
 * line, and the client leaves without waiting for the last. */
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/service.h"

static const char first_rows[] =
    "{\"id\": 1, \"op\": \"add\", \"name\": \"c\", \"create\": {\"ephemeral\": true},"
    " \"vectors\": {\"type\": \"f32\", \"shape\": [4, 3], \"buffer\": 1},"
    " \"attributes\": [{\"n\": 1}, {\"n\": [2, \"x\"]}, {\"a\": {\"b\": null}}, null]}";

static void expect_no_internal_error(const msgpack_object *reply) {
    const msgpack_object *error = akin_find(reply, "error");
    char code[32] = "";
    if (error)
        EXPECT(akin_get_text(error, "code", code, sizeof code, NULL) == AKIN_OK &&
               akin_status_from_name(code) != AKIN_INTERNAL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_connect(expect_no_internal_error);
    EXPECT(fuzz_send_json(first_rows));
    fuzz_wait();
    for (const uint8_t *line = data, *end; line < data + size; line = end + 1) {
        end = memchr(line, '\n', (size_t)(data + size - line));
        end = end ? end : data + size;
        char *text = strndup((const char *)line, (size_t)(end - line));
        if (line == end)
            fuzz_wait();
        else if (!fuzz_send_json(text))
            fuzz_send(line, (size_t)(end - line));
        free(text);
    }
    fuzz_disconnect();
    return 0;
}
