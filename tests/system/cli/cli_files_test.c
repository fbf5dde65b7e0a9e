/* The CLI's input and output files: what it reports about them, and that text survives
 * unchanged. */
#include "protocol/common.h"
#include "tests/support/random.h"
#include "tests/support/shell.h"

#include <stdio.h>

#define TABLE "id;x;y;lang\n007;1;0;en\nb;0,5;2;de\n"

static void add_table(void) {
    test_write_text(test_path("a.csv"), TABLE);
    RUN("akin add docs a.csv --metric dot");
}

TEST(add_says_what_it_took_a_file_to_be, .on = ON_CPU) {
    test_write_text(test_path("a.csv"), TABLE);
    ASSERT_COMPLAINS("gzip <a.csv | akin add docs -", 0,
                     "Reading standard input as CSV with semicolons and a header; values in \"x\" "
                     "to \"y\" (2 columns); ids in \"id\"; attributes in \"lang\".\n");
    ASSERT_PRINTS("akin export docs -",
                  "{\"id\": \"007\", \"vector\": [1, 0], \"lang\": \"en\"}\n"
                  "{\"id\": \"b\", \"vector\": [0.5, 2], \"lang\": \"de\"}\n");
    ASSERT_PRINTS("printf 'id,x,y\\n7,1,1\\n' | akin add docs - && akin get docs 7 --json",
                  "{\"id\": \"7\", \"vector\": [1, 1], \"attributes\": {}}\n");
}

TEST(ids_may_repeat_only_in_a_log_of_writes, .on = ON_CPU) {
    RUN("printf '{\"id\": 1, \"vector\": [%d]}\\n' 1 2 >log.jsonl; sed s/id/qid/ log.jsonl "
        ">q.jsonl;"
        "(echo qid,vector; seq 40000 | sed 's/$/,[1]/'; echo '7,[2]') >a.csv");
    ASSERT_COMPLAINS("akin add docs log.jsonl", 0, "replaced 1 whose ids repeat");
    ASSERT_COMPLAINS("printf 'ID,vector\\n1,[1]\\n1,[2]\\n' | akin add docs -", 0, "replaced 2");
    ASSERT_COMPLAINS("akin add docs q.jsonl", 1, "q.jsonl, line 2: the id 1 repeats");
    ASSERT_COMPLAINS("akin add docs a.csv", 1, "a.csv, line 40002: the id 7 repeats");
    ASSERT_COMPLAINS("akin run relu a.csv --into docs", 1, "a.csv, line 40002: the id 7 repeats");
    ASSERT_PRINTS("akin export docs -", "{\"id\": 1, \"vector\": [2]}\n");
    ASSERT_PRINTS("akin run relu a.csv --into docs --allow-repeats && akin get docs 7", "7  [2]\n");
}

TEST(a_log_of_writes_says_once_that_rows_are_lost, .on = ON_CPU) {
    RUN("printf '{\"id\": 1, \"vector\": [%d]}\\n' 1 2 3 >log.jsonl");
    ASSERT_COMPLAINS("akin add docs log.jsonl", 0,
                     "log.jsonl, line 2: the id 1 repeats, so an earlier row is lost; to keep all "
                     "rows, give --no-ids or another --id-column, and to keep the last of each id, "
                     "--allow-repeats\n");
    ASSERT_PRINTS("akin add docs log.jsonl 2>&1 | grep -c lost", "1\n");
    ASSERT_PRINTS("akin add docs log.jsonl --allow-repeats 2>&1 | sed -n /lost/p", "");
}

#define TWO_VECTORS "printf '[1]\\n[2]\\n' | akin add two - && akin export two v.npy"

TEST(ids_beside_an_array_may_not_repeat, .on = ON_CPU) {
    RUN(TWO_VECTORS "; printf '{\"id\": 7}\\n{\"id\": 7}' >m.json; printf 'id\\n7\\n7\\n' >m.csv");
    ASSERT_COMPLAINS("akin add c v.npy --meta m.json", 1, "m.json, line 2: the id 7 repeats");
    ASSERT_COMPLAINS("akin add c v.npy --meta m.csv", 1, "m.csv, line 3: the id 7 repeats");
    ASSERT_COMPLAINS("akin run relu v.npy --into c --meta m.json", 1, "would be lost");
    ASSERT_COMPLAINS("akin count c", 1, "\"c\"");
    ASSERT_PRINTS("akin add all v.npy --meta m.json --no-ids && akin count all", "2\n");
    ASSERT_PRINTS("akin add c v.npy --meta m.json --allow-repeats && akin get c 7", "7  [2]\n");
    RUN("akin update c m.json");
}

TEST(advice_on_too_few_labels_suits_the_file, .on = ON_CPU) {
    static const char *const cases[][2] = {
        {"{\"id\": 1}", "row for row. No rows"},
        {"{\"lang\": \"en\"}", "row for row. No rows"},
        {"[{\"a\": {\"x\": 1}}]", "row for row. No rows"},
        {"id,n\n1,2\n", "row for row. No rows"},
        {"red\nblue\n", "--meta-no-header"},
        {"{\"a\": {\"x\": 1}, \"b\": {\"x\": 2}}", "--format json-map"},
        {"{\"lang\": [\"en\", \"de\"]}", "write an object for each row"},
    };
    RUN(TWO_VECTORS);
    for (size_t i = 0; i < AKIN_COUNT(cases); i++) {
        test_write_text(test_path("m"), cases[i][0]);
        ASSERT_COMPLAINS("akin add c v.npy --meta m", 1, cases[i][1]);
        if (!strstr(cases[i][1], "No rows"))
            ASSERT_COMPLAINS("akin run relu v.npy --into c --meta m", 1, cases[i][1]);
    }
}

TEST(labels_may_be_one_object_whose_keys_are_ids, .on = ON_CPU) {
    RUN(TWO_VECTORS
        "; echo '{\"b\": {\"x\": 1}, \"a\": { }}' >m.json; echo '{\"a\": {\"y\": 2}}' >u");
    RUN("akin add c v.npy --meta m.json --format json-map &&"
        "akin run relu v.npy --into d --meta m.json --format json-map");
    ASSERT_PRINTS("akin export d -",
                  "{\"id\": \"b\", \"vector\": [1], \"x\": 1}\n{\"id\": \"a\", \"vector\": [2]}\n");
    ASSERT_COMPLAINS("akin update c u", 1, "--format json-map");
    ASSERT_PRINTS("akin update c u --format json-map && akin get c b a",
                  "b  [1]  {\"x\": 1}\na  [2]  {\"y\": 2}\n");
    ASSERT_COMPLAINS("akin update c u --format npy", 1, "JSON or CSV, not as npy");
    ASSERT_COMPLAINS("akin add c v.npy --meta m.json --format jsonl", 1,
                     "v.npy is in the format npy, but --format says jsonl");
}

TEST(attributes_that_are_too_large_name_the_limit_that_they_pass, .on = ON_CPU) {
    RUN("printf '{\"vector\": [1], \"s\": \"%01100000d\"}' 0 >long;"
        "(printf '{\"vector\": [1]'; seq -f ', \"k%g\": 1' 1025; echo }) >many");
    ASSERT_COMPLAINS("akin add c long", 1, "take 1100008 bytes, but may take at most 1048576");
    ASSERT_COMPLAINS("akin add c many", 1, "have 1025 keys, but may have at most 1024");
}

TEST(an_array_gets_no_zeros_for_a_missing_field, .on = ON_CPU) {
    RUN("printf 'id,a,b\\n1,[1],[2]\\n2,[3],\\n' | akin add c - --field a:1 --field b:1");
    ASSERT_COMPLAINS("akin export c b.npy --field b", 1, "the row 2 lacks the field \"b\"");
    ASSERT_COMPLAINS("akin export c b.fvecs --field b --meta b.jsonl", 1, "--exclude");
    ASSERT_PRINTS(
        "ls | grep '^b\\.'; akin export c b.npy --field b --exclude 2 && akin add d b.npy && "
        "akin export d -",
        "{\"id\": 0, \"vector\": [2]}\n");
}

TEST(one_field_does_not_replace_a_row_that_has_two, .on = ON_CPU) {
    RUN("printf 'id,a,b,n\\n1,[1],[2],5\\n2,[3],,6\\n' | akin add c - --field a:1 --field b:1;"
        "printf 'id,vector\\n2,[7]\\n3,[8]\\n' | tee some.csv | sed '$a1,[9]' >all.csv");
    ASSERT_COMPLAINS("akin add c a=all.csv", 1, "the row 1 would lose its field \"b\"");
    ASSERT_COMPLAINS("akin run relu all.csv --into c --field a", 1, "the row 1 would lose");
    ASSERT_COMPLAINS("akin add c a=all.csv --replace-where '{\"n\": 6}'", 1,
                     "the row 1 would lose");
    ASSERT_PRINTS("akin add c a=some.csv && akin export c - --no-attributes",
                  "{\"id\": 1, \"a\": [1], \"b\": [2]}\n{\"id\": 2, \"a\": [7]}\n"
                  "{\"id\": 3, \"a\": [8]}\n");
    ASSERT_PRINTS("akin add c a=all.csv --replace-where '{\"n\": 5}' && akin export c - --only 1",
                  "{\"id\": 1, \"a\": [9]}\n");
}

TEST(only_a_row_that_names_a_field_takes_it_away, .on = ON_CPU) {
    RUN("printf 'id,a,b\\nx,[1],[2]\\ny,[3],[4]\\nz,[5],[6]\\n' >all.csv;"
        "akin add c all.csv --field a:1 --field b:1");
    test_write_text(test_path("mixed.jsonl"), "{\"id\": \"new\", \"a\": [7]}\n"
                                              "{\"id\": \"x\", \"a\": [8], \"b\": [9], \"n\": 1}\n"
                                              "{\"id\": \"y\", \"a\": [0], \"b\": null, \"n\": 2}\n"
                                              "{\"id\": \"last\", \"b\": [1], \"n\": 3}\n");
    ASSERT_COMPLAINS("printf 'id,a\\nz,[7]\\n' | akin add c -", 1,
                     "the row \"z\" would lose its field \"b\"");
    ASSERT_COMPLAINS("echo '{\"id\": \"z\", \"a\": [7]}' | cat mixed.jsonl - | akin add c -", 1,
                     "the row \"z\" would lose its field \"b\"");
    ASSERT_PRINTS("akin add c mixed.jsonl && printf 'id,a,b\\nz,,[2]\\n' | akin add c - &&"
                  "akin export c -",
                  "{\"id\": \"x\", \"a\": [8], \"b\": [9], \"n\": 1}\n"
                  "{\"id\": \"y\", \"a\": [0], \"n\": 2}\n"
                  "{\"id\": \"z\", \"b\": [2]}\n"
                  "{\"id\": \"new\", \"a\": [7]}\n"
                  "{\"id\": \"last\", \"b\": [1], \"n\": 3}\n");
    RUN("akin export c c.jsonl && akin add c c.jsonl && akin export c - | cmp - c.jsonl");
}

TEST(a_code_with_an_e_among_its_digits_is_no_number, .on = ON_CPU) {
    ASSERT_PRINTS("printf 'sku,rate,vector\\n12E3,1e5,[1]\\n1234,25E-1,[2]\\n' | akin add c - &&"
                  "akin export c - --no-vectors",
                  "{\"id\": 0, \"sku\": \"12E3\", \"rate\": 100000.0}\n"
                  "{\"id\": 1, \"sku\": \"1234\", \"rate\": 2.5}\n");
}

TEST(a_tar_archive_is_recognised, .on = ON_CPU) {
    test_write_text(test_path("a.csv"), TABLE);
    ASSERT_COMPLAINS("tar cz a.csv | akin add docs -", 1, "looks like a tar archive");
    RUN("(printf 'id,x,y\\n'; printf '%0250d' 0; echo ustard,1,2) | akin add docs -");
}

TEST(other_commands_read_the_same_files, .on = ON_CPU) {
    add_table();
    ASSERT_PRINTS("printf 'name,q\\ncat,[0 1]\\n' | akin search docs - --id-column name -k 1 "
                  "--json --no-attributes",
                  "{\"query\": \"cat\", \"hits\": [{\"id\": \"b\", \"score\": 2}]}\n");
    RUN("akin export docs a.npy && akin matrix docs a.npy -o 1.npy && "
        "akin matrix docs a.csv -o 2.npy && cmp 1.npy 2.npy");
    ASSERT_PRINTS("printf '{\"SKU\": 5}\\n{\"SKU\": 6}' | gzip >meta.gz && "
                  "akin add copy a.npy --meta meta.gz --id-column sku && akin get copy 6",
                  "6  [0.5, 2]\n");
}

TEST(ids_and_attributes_alone_may_be_csv_or_any_json, .on = ON_CPU) {
    static const char *const dressed[] = {
        ",id,title\n0,007,vector\n1,b,\"x; y\"\n",
        "Titles;\r\n\r\nID;title\r\n007;vector\r\nb;\"x; y\"\r\n",
        "[{\"id\": \"007\", \"title\": \"vector\"},\n {\"id\": \"b\", \"title\": \"x; y\"}]",
    };
    RUN("printf '\\1\\2' >a.u8");
    for (size_t i = 0; i < AKIN_COUNT(dressed); i++) {
        test_write_text(test_path("meta"), dressed[i]);
        ASSERT_PRINTS("akin add c$$ a.u8 --dim 1 --meta meta && akin get c$$ 007 b",
                      "007  [1]  {\"title\": \"vector\"}\nb  [2]  {\"title\": \"x; y\"}\n");
    }
    ASSERT_PRINTS(
        "printf 'town\\nOslo\\nRome\\n' | akin add towns a.u8 --dim 1 --meta - && "
        "printf 'row,n\\n1,5\\n' | akin update towns - --id-column row && akin get towns 1",
        "1  [2]  {\"town\": \"Rome\", \"n\": 5}\n");
    RUN("akin export towns a.csv --no-vectors && akin update towns a.csv --replace");
    ASSERT_PRINTS("akin count towns --where '{\"n\": 5}'", "1\n");
    ASSERT_COMPLAINS("akin export towns a.csv && akin update towns a.csv", 1,
                     "take the vectors out");
    ASSERT_COMPLAINS("echo id,n | akin add towns a.u8 --meta -", 1, "standard input ends after 0");
    ASSERT_COMPLAINS("akin update towns a.u8", 1, "is no text");
}

TEST(a_flaw_at_the_end_of_a_pipe_stores_nothing, .on = ON_CPU) {
    add_table();
    const char *err =
        shell_expect("(echo id,x,y; seq 40000 | sed 's/$/,1,2/'; echo c,1) | akin add docs -", 1)
            ->err;
    ASSERT_CONTAINS(err, "standard input, line 40002: it has 2 columns");
    ASSERT_CONTAINS(err, "No rows were stored");
    ASSERT_PRINTS("akin count docs", "2\n");
}

TEST(fields_are_columns_or_keys_in_any_letter_case, .on = ON_CPU) {
    RUN("akin create c --field image:2 --field text:1");
    RUN("printf 'ID;Text;Image\\n1;[3];[1, 2]\\n2;;[4, 5]\\n' | akin add c -");
    RUN("echo '{\"Id\": 3, \"TEXT\": [6], \"Image\": \"a.png\"}' | akin add c -");
    ASSERT_PRINTS("akin export c -", "{\"id\": 1, \"image\": [1, 2], \"text\": [3]}\n"
                                     "{\"id\": 2, \"image\": [4, 5]}\n"
                                     "{\"id\": 3, \"text\": [6], \"Image\": \"a.png\"}\n");
    RUN("akin export c a.csv && akin add d a.csv --field image:2 --field text:1 && "
        "akin export c c.jsonl && akin export d - | cmp - c.jsonl");
    ASSERT_COMPLAINS("echo '{\"id\": 3, \"Image\": [7]}' | akin update c -", 1, "is a field");
    ASSERT_COMPLAINS("echo '{\"id\": 3, \"Image\": [\"a\"]}' | akin update c - && akin export c -",
                     1, "both a field and an attribute \"Image\"");
}

TEST(results_go_to_csv, .on = ON_CPU) {
    add_table();
    ASSERT_PRINTS("akin search docs --vector 1,1 --attributes -o r.csv && cat r.csv",
                  "query,rank,id,score,attributes\n"
                  "0,1,\"b\",2.5,\"{\"\"lang\"\": \"\"de\"\"}\"\n"
                  "0,2,\"007\",1,\"{\"\"lang\"\": \"\"en\"\"}\"\n");
    ASSERT_PRINTS("akin dedupe docs --threshold 0 -o p.csv && akin pairs docs p.csv -o q.csv && "
                  "cmp p.csv q.csv && cat p.csv",
                  "a,b,score\n\"007\",\"b\",0.5\n");
    ASSERT_PRINTS("akin dedupe docs --threshold 0 --clusters -o c.csv && cat c.csv",
                  "cluster,id\n0,\"007\"\n0,\"b\"\n");
}

TEST(no_cell_is_a_formula, .on = ON_CPU) {
    test_write_text(test_path("a.jsonl"), "{\"id\": \"=1+1\", \"vector\": [2], \"g\": \"@x\"}\n"
                                          "{\"id\": \"'-2\", \"vector\": [-1], \"g\": \" +3\"}\n");
    RUN("akin add docs a.jsonl --metric dot");
    ASSERT_PRINTS("akin search docs a.jsonl -k 1 --group-by g -o r.csv && cat r.csv",
                  "query,rank,id,score,group\n"
                  "\"'=1+1\",1,\"'=1+1\",4,\"'@x\"\n"
                  "\"''-2\",1,\"''-2\",1,\"' +3\"\n");
    ASSERT_PRINTS("akin export docs e.csv --no-attributes && cat e.csv",
                  "id,vector,attributes\n\"'=1+1\",\"[2]\",\n\"''-2\",\"[-1]\",\n");
    ASSERT_PRINTS("akin dedupe docs --threshold -5 -o p.csv && akin pairs docs p.csv --json",
                  "{\"a\": \"=1+1\", \"b\": \"'-2\", \"score\": -2}\n");
}

TEST(no_message_drives_a_terminal_or_forges_a_line, .on = ON_CPU) {
    static const char *const texts[] = {
        "id,\"\033[2J\nakin: forged\",other\n1,2,3\n",
        "id,x\n1,2\n2,3\n3,\"\033[2J\nakin: forged\"\n",
        "{\"\\u001b[2J\\nakin: forged\": [1]}",
        "{\"\\u001b[2J\\nakin: forged_embedding\": [1]}",
    };
    for (size_t i = 0; i < AKIN_COUNT(texts); i++) {
        test_write_text(test_path(i < 2 ? "\033.csv" : "\033.json"), texts[i]);
        const char *err = shell("akin add c$$ ?.*; rm ?.*")->err;
        ASSERT_CONTAINS(err, "?[2J?akin: forged");
        ck_assert_ptr_null(strchr(err, '\033'));
    }
}

/* Pieces of text, in JSON's escaping. */
static const char *const pieces[] = {"7",   "007", "-",       "=",       "'", "\\\"", ",",  ";",
                                     "|",   "\\t", "\\n",     "\\r",     " ", "[",    "]",  "1,2",
                                     "0.5", "NaN", "\\ufeff", "\\u001b", "é", "#",    "id", "{}"};

static void put_text(FILE *file, test_random *random) {
    for (size_t left = 1 + random_below(random, 4); left--;)
        fputs(pieces[random_below(random, AKIN_COUNT(pieces))], file);
}

/* Writes few rows, because those give a reader the least to infer the column types from. */
static void write_awkward_rows(uint64_t seed) {
    test_random random = {seed};
    FILE *file = fopen(test_path("in.jsonl"), "w");
    const size_t dim = 1 + random_below(&random, 3), rows = seed % 4 ? seed % 4 : 300;
    for (size_t row = 0; row < rows; row++) {
        fputs("{\"id\": \"", file);
        put_text(file, &random);
        fputs("\", \"text\": \"", file);
        put_text(file, &random);
        fputs("\", \"more\": [1.0, {\"a\": null}], \"vector\": [", file);
        for (size_t i = 0; i < dim; i++)
            fprintf(file, "%s%.9g", i ? ", " : "", random_normal(&random));
        fputs("]}\n", file);
    }
    fclose(file);
}

TEST(an_export_added_back_gives_the_same_collection, .on = ON_CPU, .loops = 8) {
    write_awkward_rows((uint64_t)_i);
    RUN("set -e; akin add docs in.jsonl --ephemeral; akin export docs a.jsonl\n"
        "akin export docs a.csv; akin export docs a.fvecs --meta m.jsonl\n"
        "akin add 1 a.jsonl --ephemeral; akin add 2 - --ephemeral <a.csv\n"
        "akin add 3 a.fvecs --meta m.jsonl --ephemeral\n"
        "for copy in 1 2 3; do akin export $copy - | cmp - a.jsonl; done");
}

TEST(a_date_of_mongoexport_is_found_and_a_stored_object_is_exported_as_it_is, .on = ON_CPU) {
    RUN("set -e; for key in _id id; do\n"
        "printf '{\"%s\": \"%s\", \"vector\": [1], \"d\": {\"$date\": \"2024-06-01\"}}' "
        "$key $key | akin add docs -; done\n"
        "akin export docs a.jsonl; akin add copy a.jsonl; akin export copy - | cmp - a.jsonl");
    ASSERT_PRINTS("akin count copy --where '{\"d\": {\"$gte\": \"2024-01-01\"}}'", "1\n");
    ASSERT_PRINTS("akin count copy --where '{\"d.$date\": \"2024-06-01\"}'", "1\n");
}

TEST(an_export_keeps_the_kind_of_its_ids, .on = ON_CPU) {
    RUN("set -e; echo '{\"id\": 7, \"vector\": [1]}' >integer; echo '{\"id\": \"7\", \"vector\": "
        "[1]}' >string\n"
        "for kind in integer string; do akin add $kind $kind; akin export $kind a.csv\n"
        "akin add $kind.copy a.csv; akin export $kind.copy - | cmp - $kind; done");
    ASSERT_PRINTS("akin export string a.csv --exclude 7 && akin add string a.csv && "
                  "akin count string",
                  "1\n");
}

TEST(integer_arrays_take_only_what_they_hold, .on = ON_CPU) {
    RUN("echo '[0, 255]' | akin add docs - && akin export docs a.bvecs && akin export docs "
        "a.ivecs");
    ASSERT_PRINTS("akin add docs a.bvecs && akin add docs a.ivecs && akin get docs 1 2",
                  "1  [0, 255]\n2  [0, 255]\n");
    ASSERT_COMPLAINS("echo '[0.5, 1]' | akin add docs - && akin export docs b.ivecs", 1,
                     "the row 3 has the value 0.5");
    RUN("test ! -e b.ivecs");
}

TEST(a_file_of_pairs_may_come_from_a_spreadsheet, .on = ON_CPU) {
    static const char *const dressed[] = {"0,1\n", "\357\273\2770;1\r\n;\r\n", "0\t1", "0, 1,\r",
                                          "Candidates\n\nleft,right\n\"0\",\"1\"\n"};
    RUN("printf '[2]\\n[3]\\n' | akin add docs - --metric dot");
    for (size_t i = 0; i < AKIN_COUNT(dressed); i++) {
        test_write_text(test_path("p.csv"), dressed[i]);
        ASSERT_PRINTS("akin pairs docs p.csv --json", "{\"a\": 0, \"b\": 1, \"score\": 6}\n");
    }
}

TEST(pairs_of_string_ids_may_hold_any_delimiter, .on = ON_CPU) {
    RUN("printf '{\"id\": \"%s\", \"vector\": [1]}\\n' 'a|1' 'b;2' ' c\\n' | akin add docs -");
    ASSERT_PRINTS("printf 'Title\\nleft,right\\na|1,b;2\\n' | akin pairs docs - --header --json",
                  "{\"a\": \"a|1\", \"b\": \"b;2\", \"score\": 1}\n");
    RUN("akin dedupe docs --threshold 0 -o p.csv && akin pairs docs p.csv -o q.csv && "
        "cmp p.csv q.csv");
}
