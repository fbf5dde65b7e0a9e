#include "client/cli/command.h"
#include "protocol/common.h"
#include "tests/support/shell.h"

#include <stdio.h>

TEST(version) {
    ASSERT_PRINTS("akin --version", "akin " AKIN_VERSION "\n");
    ASSERT_PRINTS("akin --version --json", "{\"version\": \"" AKIN_VERSION "\"}\n");
}

TEST(help_covers_every_command_and_option) {
    for (const cli_command *const *each = cli_commands; *each; each++) {
        const cli_command *command = *each;
        ASSERT_MENTIONS("akin --help", command->summary);
        char script[256];
        snprintf(script, sizeof script, "akin help %s >a && akin %s -h | cmp - a && cat a",
                 command->name, command->name);
        const char *help = RUN(script)->out;
        ASSERT_CONTAINS(help, "--socket PATH");
        for (const cli_option_use *use = command->options; use && use->id; use++)
            ASSERT_CONTAINS(help, cli_options[use->id].name);
        ASSERT_PRINTS("awk 'length > 80' a", "");
    }
    ASSERT_PRINTS("akin help | awk 'length > 80'", "");
}

TEST(wrong_usage_is_explained_before_connecting) {
    static const char *const cases[][2] = {
        {"akin", "name a command"},
        {"akin serch", "unknown command \"serch\""},
        {"akin help serch", "unknown command \"serch\""},
        {"akin list --colour", "unknown option --colour"},
        {"akin list -k 3", "list has no option -k"},
        {"akin list --json=yes", "--json takes no value"},
        {"akin list docs", "unexpected argument \"docs\""},
        {"akin info", "info needs NAME"},
        {"akin add docs", "Try 'akin add --help'"},
        {"akin create docs", "needs --dim"},
        {"akin create docs --dim", "--dim needs a value"},
        {"akin create docs --dim --json", "--dim needs a value"},
        {"akin create docs --dim 0", "from 1 to 16384, not \"0\""},
        {"akin create docs --dim 16385", "from 1 to 16384"},
        {"akin create docs --dim -18446744073709551615", "from 1 to 16384"},
        {"akin create docs --dim 3x", "from 1 to 16384"},
        {"akin create docs --dim 3 --metric euclid", "cosine, dot or l2"},
        {"akin create docs --dim 3 --type f64", "f32, f16, bf16, f8, i8 or u8"},
        {"akin add docs a --format xml", "csv, tsv, glove, word2vec or raw"},
        {"akin add docs a --input-type i64", "u8 or f64"},
        {"akin search docs", "either a FILE of queries, --vector or --id"},
        {"akin search docs a.npy --vector 1", "either a FILE of queries, --vector or --id"},
        {"akin search docs --vector 1 --vector 2", "only once"},
        {"akin search docs --vector 1 --dim 1", "describe a FILE"},
        {"akin search docs --vector 1,x,3", "value 1 is \"x\""},
        {"akin search docs --vector '1,2;3,4'", "takes one vector"},
        {"akin search docs --vector 1,,3", "value 1"},
        {"akin search docs --vector 1,2,", "commas between values"},
        {"akin search docs --vector '1,5 2,5'", "value 1"},
        {"akin search docs --vector '[1,2'", "within its list"},
        {"akin search docs --vector 1-2", "value 0"},
        {"akin search docs --vector $(seq -s, 16385)", "at most 16384"},
        {"akin search docs --vector 1 -k 0", "from 1 to 100000"},
        {"akin search docs --vector 1 -k 100001", "from 1 to 100000"},
        {"akin search docs --vector 1 -o hits.npz", "cannot write .npz"},
        {"akin status --wait nan", "a number of seconds"},
        {"akin bench --batch 1,,2", "sizes between commas"},
        {"akin bench --batch $(seq -s, 33)", "up to 32"},
        {"akin bench docs --rows 5", "generated rows"},
        {"akin bench --format raw", "--queries"},
    };
    for (size_t i = 0; i < AKIN_COUNT(cases); i++) {
        const test_output *output = shell_expect(cases[i][0], 2);
        ASSERT_CONTAINS(output->err, cases[i][1]);
        ck_assert_str_eq(output->out, "");
    }
}

TEST(without_a_daemon_the_socket_and_the_remedy_are_named) {
    ASSERT_COMPLAINS("akin --socket nobody.sock list", 1, "nobody.sock");
    ASSERT_COMPLAINS("akin list --socket=nobody.sock", 1, "akind");
    ASSERT_COMPLAINS("akin status --socket nobody.sock --wait 0.05", 1, "after 0.05 s");
}

TEST(status_waits_for_a_daemon_that_starts_later) {
    ASSERT_MENTIONS(
        "(sleep 0.2; exec akind --config /dev/null --backend cpu --socket $PWD/late.sock"
        " --data-dir $PWD/data) & daemon=$!\n"
        "akin --socket late.sock status --wait 60 --json; status=$?\n"
        "kill $daemon; wait; exit $status",
        "\"backend\": \"cpu\"");
}

TEST(options_may_stand_anywhere, .on = ON_CPU) {
    RUN("akin --dim=3 create --metric l2 docs --type=f16");
    RUN("socket=$AKIN_SOCKET; export AKIN_SOCKET=nobody.sock\n"
        "akin --socket $socket --json info docs >a && akin info docs --json --socket=$socket >b &&"
        "akin info --socket $socket --json -- docs >c && cmp a b && cmp a c");
    ASSERT_MENTIONS("cat a", "\"dim\": 3, \"metric\": \"l2\", \"type\": \"f16\"");
}

TEST(users_text_cannot_drive_a_terminal, .on = ON_CPU) {
    static const char *const scripts[] = {
        "akin 'a\033[2J'",
        "akin list '--\033[2J'",
        "akin info 'a\033[2J'",
        "akin add docs '\033[2J.npy'",
        "akin list --socket '\033[2J'",
        "akin search docs --vector 1 -o '\033[2J/a'",
    };
    for (size_t i = 0; i < AKIN_COUNT(scripts); i++) {
        const test_output *output = shell(scripts[i]);
        ck_assert_int_ne(output->status, 0);
        ASSERT_CONTAINS(output->err, "akin: ");
        ck_assert_ptr_null(strchr(output->err, '\033'));
    }
}

TEST(output_that_cannot_be_written_is_a_failure, .on = ON_CPU) {
    ASSERT_COMPLAINS("akin --help >/dev/full", 1, "cannot write standard output: No space left");
    ASSERT_COMPLAINS("akin status >/dev/full", 1, "cannot write standard output");
    ASSERT_COMPLAINS("akin status >&-", 1, "cannot write standard output");
}
