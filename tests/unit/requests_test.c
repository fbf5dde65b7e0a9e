/* The table of requests, and the reading of a map by its rows. */
#include "daemon/request/request.h"
#include "tests/support/test.h"

#include <stdlib.h>

static void check_rows(const akin_key *keys) {
    for (const akin_key *key = keys; key && key->name; key++) {
        ck_assert_msg(key - keys < 32, "a list of keys is too long at %s", key->name);
        ck_assert_msg(key->help && key->help[0], "%s has no help", key->name);
        ck_assert(!key->keys == (key->type != AKIN_KEY_MAP && key->type != AKIN_KEY_MAPS));
        ck_assert(key->unit || !key->most || key->type <= AKIN_KEY_NAMES);
        ck_assert(!key->one_of || (key->one_of >= 'a' && key->one_of <= 'z'));
        /* These are the types for which a default can be stored. */
        ck_assert(!key->preset || (key->type <= AKIN_KEY_NAMES && key->type != AKIN_KEY_NUMBER &&
                                   key->type != AKIN_KEY_TEXT && key->type != AKIN_KEY_PATH));
        for (const akin_key *other = keys; other < key; other++)
            ck_assert_msg(strcmp(other->name, key->name) != 0 && other->offset != key->offset,
                          "%s and %s share a name or a member", other->name, key->name);
        check_rows(key->keys);
    }
}

TEST(every_op_has_a_handler_and_sound_rows) {
    check_rows(akin_common_keys);
    for (size_t i = 0; i < AKIN_OPS; i++) {
        ck_assert(akin_ops[i].name && akin_ops[i].help && akin_ops[i].keys);
        ck_assert_msg(akin_handlers[i] && akin_handlers[i]->run, "%s", akin_ops[i].name);
        check_rows(akin_ops[i].keys);
    }
}

/* Reads a `graph` whose keys, beside its name, are these with the value 3. */
static akin_query_options options_of(const char *first, const char *second) {
    akin_writer writer;
    akin_error err;
    msgpack_unpacked parsed;
    akin_arguments arguments = {0};
    akin_writer_begin(&writer);
    akin_put_text(&writer, "name", "c");
    if (first)
        akin_put_uint(&writer, first, 3);
    if (second)
        akin_put_uint(&writer, second, 3);
    ASSERT_OK(akin_writer_end(&writer, 0, &err));
    ASSERT_OK(akin_body_parse(writer.bytes + AKIN_HEADER_BYTES, writer.size - AKIN_HEADER_BYTES,
                              &parsed, NULL, &err));
    ASSERT_OK(akin_read_keys(&parsed.data, "graph", akin_ops[AKIN_OP_GRAPH].keys, NULL, &arguments,
                             &err));
    msgpack_unpacked_destroy(&parsed);
    free(writer.bytes);
    return arguments.query;
}

TEST(a_default_may_depend_on_another_key) {
    akin_query_options plain = options_of(NULL, NULL), range = options_of("threshold", NULL);
    ck_assert(plain.k == 10 && !plain.threshold.given && !plain.group_by.size);
    ck_assert(range.k == AKIN_ALL && range.threshold.given && range.threshold.value == 3);
    ck_assert_uint_eq(options_of("k", "threshold").k, 3);
}
