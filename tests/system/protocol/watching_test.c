/* Monitoring the daemon: its counters, its power states, its metrics, `akin top` and systemd. */
#include "daemon/engine/memory/memory.h"
#include "tests/support/daemon.h"
#include "tests/support/json_text.h"
#include "tests/support/sequence.h"
#include "tests/support/shell.h"
#include "tests/support/small.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static test_daemon akind;

static akin_client *start_and_work(const char *const *arguments) {
    shell_start_daemon(&akind, arguments);
    akin_client *client = test_daemon_connect(&akind);
    test_add_sequence(client, 100, 2);
    for (int i = 0; i < 3; i++)
        test_search_sequence(client, 0, 5, 2);
    ck_assert_int_eq(test_rows_in(client, "missing"), -1);
    return client;
}

TEST(the_metrics_count_what_was_done) {
    static const char *const lines[] = {
        "\n# TYPE akin_queries_total counter\nakin_queries_total{daemon=\"akin\"} 15\n",
        "\nakin_rows{daemon=\"akin\"} 100\n",
        "\n# TYPE akin_queries_per_pass histogram\n",
        "\nakin_queries_per_pass_bucket{daemon=\"akin\",le=\"4\"} 0\n",
        "akin_queries_per_pass_bucket{daemon=\"akin\",le=\"8\"} 3\n",
        "\nakin_rescored_rows_per_query_count{daemon=\"akin\"} 15\n",
        "\nakin_request_seconds_bucket{daemon=\"akin\",op=\"search\",le=\"+Inf\"} 3\n",
        "\nakin_errors_total{daemon=\"akin\",code=\"not_found\"} 1\n",
        "\nakin_errors_total{daemon=\"akin\",code=\"denied\"} 0\n",
        "\nakin_stream_jobs_total{daemon=\"akin\",role=\"similarity\"} 3\n",
        "\nakin_collection_rows{daemon=\"akin\",collection=\"sequence\"} 100\n",
        "\nakin_collection_queries_total{daemon=\"akin\",collection=\"sequence\"} 15\n",
        "\nakin_collection_errors_total{daemon=\"akin\",collection=\"sequence\"} 0\n",
        "\nakin_collection_read_seconds_count{daemon=\"akin\",collection=\"sequence\"} 3\n",
        NULL,
    };
    akin_client *client = start_and_work(NULL);
    const char *page = RUN("akin status --prometheus | tee page")->out;
    for (const char *const *line = lines; *line; line++)
        ASSERT_CONTAINS(page, *line);
    ASSERT_PRINTS("grep -Ev '^(# (HELP|TYPE) akin_[a-z_]+ "
                  ".+|akin_[a-z_]+[{]([a-z]+=\"[^\"]+\",?)+[}] [0-9.e+-]+)$' page;"
                  "grep -v '^#' page | cut -d' ' -f1 | sort | uniq -d",
                  "");
    ASSERT_MENTIONS("akin status", "3, each with 5.0 queries of 1.0 requests");
    ASSERT_MENTIONS("akin status", "1 not_found");
    ASSERT_COMPLAINS("akin status --prometheus --json", 2, "either");
    test_daemon_finish(&akind, client);
}

TEST(only_the_busiest_collections_have_metrics) {
    akin_client *client = start_and_work(NULL);
    akin_error err;
    char name[129];
    for (int i = 0; i < 60; i++) {
        snprintf(name, sizeof name, "%0128d", i);
        ASSERT_OK(akin_create(client, name,
                              &(akin_create_options)AKIN_INIT(akin_create_options, .dim = 1,
                                                              .flags = AKIN_CREATE_EPHEMERAL),
                              &err));
    }
    ASSERT_FAILS(small_try_add(client, name, AKIN_COSINE, AKIN_F32,
                               (akin_matrix){AKIN_F32, 1, 2, FLOATS(1, 2)}, &err),
                 AKIN_INVALID, "");
    ASSERT_PRINTS("akin status --prometheus | tee page | grep -c ^akin_collection_rows", "50\n");
    ASSERT_PRINTS("grep -c 'collection_rows.*\"sequence\"' page", "1\n");
    ASSERT_PRINTS("grep -Ec 'errors_total.*\"0{126}59\"} 1$' page", "1\n");
    ASSERT_PRINTS("grep -Ec 'write_seconds_bucket.*\"0{126}59\",le=\".Inf\"} 2$' page", "1\n");
    test_daemon_finish(&akind, client);
}

TEST(a_slow_request_is_logged_with_its_phases_and_without_its_values) {
    akin_client *client = start_and_work(TEST_LIST("--set", "daemon.slow_ms=1"));
    const char *row = test_repeat("{'secret': '", 1, "a", 40, "!'}", 1, NULL);
    small_upsert(client, AKIN_L2, INTEGER_IDS(0), 1, FLOATS(0), &row);
    /* The pattern fails after ten million steps, which no processor takes in a millisecond. */
    ASSERT_COMPLAINS("akin count c --where '{\"secret\": {\"$regex\": \"^(a+)+$\"}}'", 1, "limit");
    const char *log = test_daemon_log(&akind),
               *line = strstr(log, "slow request: count on c from pid");
    ck_assert_msg(line && !strstr(log, "secret") && !strstr(log, "a+"), "%s", log);
    ASSERT_CONTAINS(line, " ms (limit):");
    ASSERT_CONTAINS(line, " filter ");
    ck_assert_int_ge(small_status(client, "requests", "slow"), 1);
    test_daemon_finish(&akind, client);
}

TEST(status_begins_with_what_needs_attention) {
    akin_client *client = start_and_work(TEST_LIST("--set", "memory.attributes=1MiB"));
    ASSERT_PRINTS("akin status | sed -n 2p", "health      ok\n");
    const char *row = test_repeat("{'text': '", 1, "a", 30000, "'}", 1, NULL);
    akin_error err;
    int64_t id = 0;
    while (small_try_upsert(client, AKIN_L2, INTEGER_IDS(id), 1, FLOATS(0), &row, &err) == AKIN_OK)
        id++;
    ASSERT_MENTIONS("akin status | sed -n 2p", "% of memory.attributes is in use\n");
    ASSERT_MENTIONS("akin status | sed -n 3p", "1 request with the error \"exhausted\"");
    test_daemon_finish(&akind, client);
}

TEST(info_lists_the_attributes_and_their_types) {
    akin_client *client = start_and_work(NULL);
    small_upsert(
        client, AKIN_L2, INTEGER_IDS(0, 1), 1, FLOATS(0, 1),
        TEXTS("{\"tags\": [\"a\", 1], \"by\": {\"on\": \"2024-05-01\"}}", "{\"tags\": null}"));
    ASSERT_MENTIONS("akin info c",
                    "\nattribute         rows  type\n"
                    "by                   1  object\n"
                    "by.on                1  time\n"
                    "tags                 2  null (1), list of integer or string (1)\n");
    ASSERT_MENTIONS("akin info c --json",
                    "{\"path\": \"by.on\", \"rows\": 1, \"types\": {\"time\": 1}");
    test_daemon_finish(&akind, client);
}

TEST(the_metrics_file_is_kept_fresh_and_removed_at_the_stop) {
    char setting[300];
    snprintf(setting, sizeof setting, "metrics.folder=%s", test_path("textfiles"));
    akin_client *client = start_and_work(TEST_LIST("--set", setting, "--set", "metrics.seconds=1"));
    while (!strstr(test_daemon_log(&akind), "check metrics.folder"))
        usleep(1000);
    RUN("mkdir textfiles");
    shell_until("grep -q '^akin_queries_total.* 15$' textfiles/akin.prom");
    ASSERT_PRINTS("stat -c %a textfiles/akin.prom", "644\n");
    test_daemon_finish(&akind, client);
    ASSERT_PRINTS("ls textfiles", "");
}

TEST(top_shows_what_happens_between_two_screens) {
    akin_client *client = start_and_work(NULL);
    ASSERT_MENTIONS("akin top -n 1 --seconds 0 --json", "\"queries_per_second\": 0.0,");
    ASSERT_PRINTS("akin top -n 3 --seconds 0 | tr -d '\\033' | grep -c '^holds  *100 rows'", "3\n");
    ASSERT_CONTAINS(shell_on_terminal("TERM=xterm akin top -n 1 --seconds 0", 80),
                    "\033[H\033[Jakind on");
    ASSERT_MENTIONS("akin bench sequence --batch 7 --seconds 100 >/dev/null &\n"
                    "akin top --seconds 0.1 --json | grep -m1 'pass.: 7.00'; kill $!",
                    "\"state\": \"active\"");
    test_daemon_finish(&akind, client);
}

static bool is_in_state(akin_client *client, const char *state) {
    akin_value *status;
    akin_error err;
    ASSERT_OK(akin_daemon_status(client, &status, &err));
    bool is = strcmp(akin_value_text(akin_value_get(akin_value_get(status, "power"), "state")),
                     state) == 0;
    akin_value_free(status);
    return is;
}

TEST(an_idle_daemon_falls_asleep_and_wakes_for_work, .on = ON_EVERY_BACKEND) {
    test_daemon_start_on_backend(&akind, "power.sleep_seconds=2");
    akin_client *client = test_daemon_connect(&akind);
    test_add_sequence(client, 100, 2);
    for (int round = 0; round < 2; round++) {
        test_search_sequence(client, 0, 5, 2);
        while (!is_in_state(client, "idle"))
            usleep(10000);
        while (round == 0 && !is_in_state(client, "asleep"))
            usleep(10000);
    }
    ck_assert_int_lt(small_status(client, "memory", "reserved") -
                         small_status(client, "memory", "used"),
                     (96 << 20) + AKIN_MOST_RESERVE_PIECES * AKIN_RESERVE_PIECE_BYTES);
    test_daemon_finish(&akind, client);
}

TEST(under_a_real_systemd, .timeout = 300) {
    if (TEST_IS_SANITIZED)
        test_skip("the sandbox does not admit the sanitizers");
    test_output output = test_run((test_command){
        .argv = TEST_LIST(test_source_path("tests/systemd/run"), test_build_path(""))});
    if (output.status == 77)
        test_skip(strtok(output.out, "\n"));
    ck_assert_msg(output.status == 0, "%.8000s", output.err);
    test_output_free(&output);
}
