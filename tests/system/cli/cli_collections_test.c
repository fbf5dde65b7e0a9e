/* The commands create, list, info, drop and status. */
#include "tests/support/daemon.h"
#include "tests/support/shell.h"

#include <stdlib.h>

TEST(a_collection_is_created_described_and_dropped, .on = ON_CPU) {
    ASSERT_COMPLAINS("akin create docs --dim 3", 0, "Created docs: dimension 3, cosine, f32");
    ASSERT_COMPLAINS("akin create docs --dim 3", 1, "docs");
    ASSERT_MENTIONS("akin info docs", "name     docs\nrows     0\ndim      3\nmetric   cosine\n");
    ASSERT_MENTIONS("akin info docs --json", "{\"name\": \"docs\", \"rows\": 0, \"dim\": 3, ");
    ASSERT_PRINTS("akin drop docs --json", "{\"name\": \"docs\", \"dropped\": true}\n");
    ASSERT_COMPLAINS("akin info docs", 1, "no collection named \"docs\"");
    ASSERT_COMPLAINS("akin drop docs", 1, "no collection named \"docs\"");
    ASSERT_COMPLAINS("akin create ../docs --dim 3", 1, "name");
}

TEST(create_passes_its_options_on, .on = ON_CPU) {
    ASSERT_MENTIONS("akin create docs --dim 5 --metric dot --type i8 --ephemeral --json",
                    "\"dim\": 5, \"metric\": \"dot\", \"type\": \"i8\", \"ephemeral\": true");
    ASSERT_MENTIONS("akin info docs", "in memory only (ephemeral)");
}

TEST(list_gives_a_line_to_each_collection, .on = ON_CPU) {
    ASSERT_PRINTS("akin list --json", "");
    ASSERT_COMPLAINS("akin list", 0, "No collections");
    RUN("akin create longer-name --dim 2 --metric l2 && akin create a --dim 768 --type f16");
    ASSERT_PRINTS("akin list --json | cut -d, -f1",
                  "{\"name\": \"a\"\n{\"name\": \"longer-name\"\n");
    ASSERT_PRINTS("akin list | cut -c-47", "name                  rows    dim  metric  type\n"
                                           "a                        0    768  cosine  f16 \n"
                                           "longer-name              0      2  l2      f32 \n");
}

TEST(status_shows_what_the_daemon_reports, .on = ON_EVERY_BACKEND) {
    akin_client *client = test_connect();
    akin_value *status = NULL;
    akin_error err;
    ASSERT_OK(akin_daemon_status(client, &status, &err));

    const char *text = RUN("akin status")->out;
    ASSERT_CONTAINS(text, test_current_backend()->gpu ? "back end    cuda" : "back end    cpu");
    ASSERT_CONTAINS(text, akin_value_text(akin_value_get(status, "device")));
    ASSERT_CONTAINS(text, "\nmemory ");
    const akin_value *kernels = akin_value_get(status, "kernels");
    for (size_t i = 0; i < akin_value_count(kernels); i++)
        ASSERT_CONTAINS(text, akin_value_text(akin_value_get(akin_value_at(kernels, i), "name")));
    const akin_value *streams = akin_value_get(status, "streams");
    for (size_t i = 0; i < akin_value_count(streams); i++)
        ASSERT_CONTAINS(text, akin_value_text(akin_value_get(akin_value_at(streams, i), "role")));

    const char *json = RUN("akin status --json")->out;
    for (size_t i = 0; i < akin_value_count(status); i++)
        ASSERT_CONTAINS(json, akin_value_key_at(status, i));
    ck_assert_str_eq(strchr(json, '\n') - 1, "}\n");
    akin_value_free(status);
    akin_close(client);
}

TEST(rows_that_pass_the_limit_on_the_cpu_are_not_blamed_on_a_gpu, .on = ON_CPU) {
    test_daemon akind;
    shell_start_daemon(&akind, TEST_LIST("--backend=cpu", "--set=memory.limit=64MiB",
                                         "--set=memory.host_limit=256MiB"));
    RUN("head -c 10240000 /dev/zero | akin add c - --format raw --input-type u8 --dim 1024 --type "
        "f32 --metric l2 --ephemeral");
    ASSERT_MENTIONS("akin info c", " of that (under memory.host_limit, for lack of other room)\n");
    test_daemon_finish(&akind, NULL);
}

TEST(host_rows_are_asked_for_and_shown) {
    test_daemon akind;
    shell_start_daemon(&akind, TEST_LIST("--backend=cpu", "--set=memory.host_limit=64MiB"));
    ASSERT_MENTIONS("akin create made --dim 2 --host-rows --json", "\"host_rows\": true");
    RUN("echo '[1, 2]' >a.jsonl && akin add far a.jsonl --host-rows && akin add near a.jsonl");
    ASSERT_MENTIONS("akin info far", " of that (--host-rows)\n");
    ASSERT_MENTIONS("akin list | grep far", " on the host)\n");
    ASSERT_PRINTS("(akin info near; akin list | grep near) | sed -n /host/p", "");
    ASSERT_MENTIONS("akin status", " of 64.0 MiB for host rows\n");
    test_daemon_finish(&akind, NULL);
}
