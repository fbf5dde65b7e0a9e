/* Ids, attributes and filters, from the command line. */
#include "protocol/common.h"
#include "tests/support/shell.h"

#define A "{\"id\": \"a\", \"vector\": [1, 0], \"doc\": 1, \"lang\": \"en\"}\n"
#define B "{\"id\": \"b\", \"vector\": [2, 0.1], \"doc\": 1, \"year\": 2021.0}\n"
#define C "{\"id\": \"007\", \"vector\": [3, -0]}\n"

static void add_docs(void) {
    test_write_text(test_path("docs.jsonl"), A B C);
    RUN("akin add docs docs.jsonl --metric dot");
}

TEST(rows_come_back_as_they_went_in, .on = ON_EVERY_BACKEND) {
    add_docs();
    ASSERT_PRINTS("akin export docs -", A B C);
    ASSERT_PRINTS(
        "akin get docs 007 a --json",
        "{\"id\": \"007\", \"vector\": [3, -0], \"attributes\": {}}\n"
        "{\"id\": \"a\", \"vector\": [1, 0], \"attributes\": {\"doc\": 1, \"lang\": \"en\"}}\n");
    ASSERT_PRINTS("echo a | akin get docs @- --no-vectors --attributes lang",
                  "a  {\"lang\": \"en\"}\n");
    ASSERT_COMPLAINS("akin get docs a 7", 1, "no row with the id \"7\"");
    ASSERT_PRINTS("akin export docs v.npy --meta m.jsonl && akin add copy v.npy --meta m.jsonl && "
                  "akin export copy -",
                  A B C);
    ASSERT_COMPLAINS("akin export docs v.npy", 0, "--meta");
    ASSERT_PRINTS("akin export docs - --where '{\"doc\": 1}' --exclude a", B);
}

TEST(an_export_is_ordered_and_paged, .on = ON_EVERY_BACKEND) {
    add_docs();
    ASSERT_PRINTS("akin export docs - --order-by year --offset 0", B A C);
    ASSERT_PRINTS("akin export docs - --order-by id --descending --offset 1", A C);
    ASSERT_PRINTS("akin export docs v.npy --meta m.jsonl --offset 1 --limit 1 && "
                  "akin add copy v.npy --meta m.jsonl && akin export copy -",
                  B);
    ASSERT_COMPLAINS("akin export docs - --descending", 2, "--order-by");
    ASSERT_COMPLAINS("akin export docs - --offset -1", 2, "at least 0");
}

TEST(rows_are_counted_by_value, .on = ON_EVERY_BACKEND) {
    add_docs();
    RUN("echo '{\"id\": \"b\", \"lang\": [\"de\", \"en\", \"de\"]}' | akin update docs -");
    ASSERT_PRINTS("akin count docs --by lang",
                  "{\"value\": \"en\", \"count\": 2}\n{\"value\": \"de\", \"count\": 1}\n");
    ASSERT_PRINTS("akin count docs --by lang --exclude a --limit 1 --json",
                  "{\"value\": \"de\", \"count\": 1}\n");
    ASSERT_COMPLAINS("akin count docs --by language", 0, "No row");
    ASSERT_COMPLAINS("akin count docs --limit 1", 2, "--by");
}

TEST(unknown_ids_are_skipped_when_asked, .on = ON_EVERY_BACKEND) {
    add_docs();
    const test_output *got = RUN("akin get docs x 007 7 --skip-unknown");
    ck_assert_str_eq(got->out, "007  [3, -0]\n");
    ck_assert_str_eq(got->err, "akin: skipped the unknown id \"x\"\n"
                               "akin: skipped the unknown id \"7\"\n");
    const char *hits = "{\"query\": \"x\", \"skipped\": true, \"hits\": []}\n"
                       "{\"query\": \"a\", \"hits\": [{\"id\": \"007\", \"score\": 3}]}\n"
                       "{\"query\": \"y\", \"skipped\": true, \"hits\": []}\n";
    ASSERT_PRINTS("akin search docs --id x,a,y --skip-unknown --json -k 1", hits);
    ASSERT_PRINTS("akin search docs --id x,a,y --skip-unknown --json --threshold 2.5", hits);
    ASSERT_COMPLAINS("akin search docs --id x --skip-unknown --group-by doc", 0,
                     "unknown id \"x\"");
    ASSERT_COMPLAINS("akin search docs --vector 1,0 --skip-unknown", 2, "--id");
}

TEST(hits_come_in_pages_and_groups_with_their_vectors, .on = ON_EVERY_BACKEND) {
    add_docs();
    ASSERT_PRINTS(
        "akin search docs --vector 1,0 -k 1 --offset 1 --vectors --no-attributes --json",
        "{\"query\": 0, \"hits\": [{\"id\": \"b\", \"score\": 2, \"vector\": [2, 0.1]}]}\n");
    ASSERT_PRINTS("akin search docs --vector 1,0 --offset 2 --vectors -o h.csv && cat h.csv",
                  "query,rank,id,score,vector\n0,3,\"a\",1,\"[1, 0]\"\n");
    ASSERT_PRINTS("akin graph docs -k 1 --group-by doc --per-group 2 -o g.csv && tail -n 2 g.csv | "
                  "cut -d, -f2-",
                  "1,\"b\",6,1\n2,\"a\",3,1\n");
    ASSERT_PRINTS(
        "akin create pairs --field a:1:dot --field b:1:dot && "
        "printf '{\"a\": [1], \"b\": [3]}\\n{\"a\": [2], \"b\": null}\\n' | akin add pairs - && "
        "akin search pairs --vector a=1 --vectors --json",
        "{\"query\": 0, \"hits\": [{\"id\": 1, \"score\": 2, \"a\": [2]}, "
        "{\"id\": 0, \"score\": 1, \"a\": [1], \"b\": [3]}]}\n");
    ASSERT_COMPLAINS("akin search docs --vector 1,0 --per-group 2", 2, "--group-by");
    ASSERT_COMPLAINS("akin search pairs --vector a=1 --vectors -o ids.npy", 1, "only ids");
}

TEST(every_stored_type_survives_an_export, .on = ON_EVERY_BACKEND) {
    RUN("echo '{\"id\": -5, \"vector\": [0, 3, 96]}' >row.jsonl; for type in f32 f16 bf16 f8 i8 "
        "u8; do"
        " akin add $type row.jsonl --type $type && akin export $type v.npy --meta m.jsonl &&"
        " akin add $type.copy v.npy --meta m.jsonl && akin export $type.copy - | cmp - row.jsonl "
        "|| exit; done");
    ASSERT_PRINTS("akin get f8 -5", "-5  [0, 3, 96]\n");
}

TEST(search_takes_filters_groups_and_ids, .on = ON_EVERY_BACKEND) {
    add_docs();
    ASSERT_PRINTS(
        "akin search docs --vector 1,0 --json --exclude b",
        "{\"query\": 0, \"hits\": [{\"id\": \"007\", \"score\": 3}, {\"id\": \"a\", \"score\": 1, "
        "\"attributes\": {\"doc\": 1, \"lang\": \"en\"}}]}\n");
    ASSERT_PRINTS("akin search docs --id a --id 007 --group-by doc --attributes year --json",
                  "{\"query\": \"a\", \"hits\": [{\"id\": \"b\", \"score\": 2, \"group\": 1, "
                  "\"attributes\": {\"year\": 2021.0}}]}\n"
                  "{\"query\": \"007\", \"hits\": [{\"id\": \"b\", \"score\": 6, \"group\": 1, "
                  "\"attributes\": {\"year\": 2021.0}}]}\n");
    ASSERT_PRINTS("akin search docs --vector 1,0 --only '' --json",
                  "{\"query\": 0, \"hits\": []}\n");
    ASSERT_MENTIONS("akin search docs --id b --where '{\"lang\": \"en\"}' --attributes",
                    "{\"doc\": 1, \"lang\": \"en\"}");
    ASSERT_COMPLAINS("akin search docs --id a -o ids.npy", 1, "string ids");
}

TEST(a_query_may_carry_its_own_id_and_filter, .on = ON_CPU) {
    add_docs();
    test_write_text(
        test_path("q.jsonl"),
        "{\"id\": \"q\", \"vector\": [1, 0], \"where\": {\"doc\": 1}}\n"
        "{\"vector\": [1, 0], \"only\": [\"a\"], \"exclude\": null}\n\n"
        "{\"id\": 9, \"vector\": [1, 0], \"exclude\": [\"007\", \"b\"], \"were\": 1}\n");
    ASSERT_PRINTS("akin search docs q.jsonl -k 1 --no-attributes --json",
                  "{\"query\": \"q\", \"hits\": [{\"id\": \"b\", \"score\": 2}]}\n"
                  "{\"query\": 1, \"hits\": [{\"id\": \"a\", \"score\": 1}]}\n"
                  "{\"query\": 9, \"hits\": [{\"id\": \"a\", \"score\": 1}]}\n");
    ASSERT_COMPLAINS("akin search docs q.jsonl", 0, "\"were\"");
    ASSERT_COMPLAINS("echo '{\"vector\": [1, 0], \"where\": {\"a\": {\"$like\": 1}}}' >>q.jsonl; "
                     "akin search docs q.jsonl",
                     1, "q.jsonl, line 5: unknown operator");
}

TEST(no_key_of_a_query_is_ignored_in_silence, .on = ON_CPU) {
    add_docs();
    ASSERT_COMPLAINS("akin search docs docs.jsonl", 0, "\"year\"");
    ASSERT_COMPLAINS(
        "echo '{\"vector\": [1, 0], \"text\": 1, \"Filter\": {}}' | akin search docs -", 1,
        "cannot have \"Filter\"");
}

TEST(queries_may_have_more_ids_than_one_request_holds, .on = ON_CPU) {
    ASSERT_PRINTS("echo '{\"id\": 7, \"vector\": [1]}' | akin add c - &&"
                  "yes \"{\\\"vector\\\": [1], \\\"only\\\": [$(seq -s, 300)]}\" | head -4000 |"
                  "akin search c - --json | grep -c '\"id\": 7'",
                  "4000\n");
}

TEST(rows_are_replaced_updated_counted_and_deleted, .on = ON_CPU) {
    add_docs();
    ASSERT_PRINTS("echo '{\"id\": \"a\", \"lang\": null, \"n\": [1]}' | akin update docs - --json "
                  "&& akin export docs - --only a",
                  "{\"name\": \"docs\", \"updated\": 1, \"rows\": 3}\n"
                  "{\"id\": \"a\", \"vector\": [1, 0], \"doc\": 1, \"n\": [1]}\n");
    ASSERT_COMPLAINS("printf '{\"id\": \"a\", \"doc\": 5}\\n{\"id\": \"z\"}' | akin update docs -",
                     1, "the id \"z\"");
    ASSERT_PRINTS("akin count docs --where '{\"doc\": 1}' --json",
                  "{\"name\": \"docs\", \"count\": 2}\n");
    ASSERT_PRINTS("echo '{\"id\": \"b\"}' | akin update docs - --replace && akin count docs "
                  "--where '{\"doc\": 1}'",
                  "1\n");
    ASSERT_PRINTS(
        "tail -2 docs.jsonl | akin add docs - --replace-where '{\"doc\": 1}' --json && akin export "
        "docs -",
        "{\"name\": \"docs\", \"added\": 0, \"replaced\": 2, \"deleted\": 1, \"rows\": 2}\n" B C);
    ASSERT_PRINTS("printf 'b\\r\\nunknown\\r\\n' >ids; akin delete docs @ids --json",
                  "{\"name\": \"docs\", \"deleted\": 1, \"rows\": 1}\n");
    ASSERT_PRINTS("akin delete docs --where '{}' && akin count docs", "0\n");
}

TEST(likely_mistakes_get_a_hint, .on = ON_CPU) {
    add_docs();
    ASSERT_COMPLAINS("akin delete docs a,b", 0, "not commas");
    ASSERT_COMPLAINS("akin search docs --id a --group-by dco", 0, "attribute to group by");
    ASSERT_COMPLAINS("akin get docs a --json | akin add docs -", 0,
                     "\"attributes\" is stored as one");
    ASSERT_PRINTS("akin count docs --only ' b'", "0\n");
}

TEST(a_files_text_conventions_do_not_change_its_rows, .on = ON_CPU) {
    test_write_text(test_path("dressed.txt"),
                    "\xEF\xBB\xBF\r\n{ \"doc\":1 , "
                    "\"\\u0069d\":\"\\u0061\",\"vector\":[1e0,0.0],\"lang\":\"en\" }\r\n \t\n" B
                    "{\"vector\": [30E-1, -0.0], \"id\": \"007\"}");
    ASSERT_PRINTS("akin add docs dressed.txt && akin export docs -", A B C);
}

TEST(a_broken_line_is_named_and_nothing_is_stored, .on = ON_CPU) {
    static const char *const cases[][2] = {
        {A "{\"id\": \"b\", \"vector\": [1, 2", "line 2: the row that starts here is not closed"},
        {A "{\"id\": \"b\", \"vector\": [1, 2\n" C,
         "line 2: the row that starts here is not closed"},
        {A "\n{\"id\": \"b\", \"vector\": [1]}", "line 3 has dimension 1, but line 1 has 2"},
        {A "{\"id\": \"b\", \"vector\": [1, NaN]}", "line 2: column 1: NaN"},
        {A "{\"id\": \"b\", \"vector\": [1, \"2\"]}", "line 2: column 1: expected a number"},
        {A "{\"id\": \"b\", \"vector\": [1, 1e16]}", "line 2: row 1, column 1"},
        {A "{\"id\": \"b\", \"embedding\": [1, 2]}", "line 2: it has no key \"vector\""},
        {A "{\"id\": 2, \"vector\": [1, 2]}",
         "line 2 has an integer id, but line 1 has a string id"},
        {A "{\"vector\": [1, 2]}", "line 2 has no \"id\""},
        {A "{\"id\": 2.5, \"vector\": [1, 2]}", "line 2: its \"id\" is 2.5"},
        {A "{\"id\": \"b\", \"id\": \"c\", \"vector\": [1, 2]}", "line 2: it has \"id\" twice"},
        {A "{\"id\": \"caf\xE9\", \"vector\": [1, 2]}", "line 2: expected a string in UTF-8"},
        {A "{\n  \"vector\": [1]\n}", "line 2 has dimension 1"},
        {A "[{\"vector\": [1]}]", "line 2: column 0: expected a number"},
        {"\n\n", "no rows"},
    };
    for (size_t i = 0; i < AKIN_COUNT(cases); i++) {
        test_write_text(test_path("a.jsonl"), cases[i][0]);
        ASSERT_COMPLAINS("akin add docs a.jsonl", 1, cases[i][1]);
    }
    ASSERT_PRINTS("akin list --json", "");
}

TEST(an_array_and_its_labels_must_match_row_for_row, .on = ON_CPU) {
    RUN("head -c 40000 /dev/zero >v.u8; seq 40001 | sed 's/.*/{\"id\": &, \"n\": &}/' >long.jsonl;"
        "head -40000 long.jsonl >right.jsonl; head -39999 long.jsonl >short.jsonl");
    ASSERT_COMPLAINS("akin add c v.u8 --dim 1 --meta long.jsonl", 1, "v.u8 ends after 40000 rows");
    ASSERT_COMPLAINS("akin add c v.u8 --dim 1 --meta short.jsonl", 1,
                     "short.jsonl ends after 39999 rows");
    RUN("akin add c v.u8 --dim 1 --meta right.jsonl && akin export c - --no-vectors | cmp - "
        "right.jsonl");
    ASSERT_COMPLAINS("akin get c seven", 1, "has integer ids");
}

TEST(ids_and_attributes_cannot_drive_a_terminal, .on = ON_CPU) {
    test_write_text(
        test_path("a.jsonl"),
        "{\"id\": \"\\u001b[2J\\n\", \"vector\": [1], \"\\u009b\": \"\\u001b\\u0000!\"}\n");
    RUN("akin add docs a.jsonl && akin export docs - | cmp - a.jsonl");
    ASSERT_MENTIONS("akin search docs --vector 1 --attributes",
                    "?[2J?  1               {\"\\u009b\": \"\\u001b\\u0000!\"}\n");
}
