/* Ambiguous input files: akin must store nothing, and the option that its message suggests must
 * work. */
#include "protocol/common.h"
#include "tests/support/shell.h"

#include <stdio.h>

#define A12 "{\"id\": \"a\", \"vector\": [1, 2]"
#define B34 "{\"id\": \"b\", \"vector\": [3, 4]"
#define AB A12 "}\n" B34 "}\n"
#define AB_WITH(a, b) A12 a "}\n" B34 b "}\n"
#define NUMBERED "{\"id\": 0, \"vector\": [1, 2]}\n{\"id\": 1, \"vector\": [3, 4]}\n"

static const struct {
    const char *text, *place, *option, *value, *rows;
} ambiguous[] = {
    {"id,x,y,price\na,1,2,9\nb,3,4,8\n", "\"price\"", "--vector-column", "x:y",
     AB_WITH(", \"price\": 9", ", \"price\": 8")},
    {"id,x,t,y\na,1,p,2\nb,3,q,4\n", "\"t\"", "--vector-column", "x,y",
     AB_WITH(", \"t\": \"p\"", ", \"t\": \"q\"")},
    {",x,y\n0,1,2\n3,3,4\n", "column 1", "--no-ids", "", NUMBERED},
    {",x,y\n5,1,2\n", "column 1", "--id-column 1", "", "{\"id\": 5, \"vector\": [1, 2]}\n"},
    {"id,vector,year\na,[1 2],2020\nb,[3 4],unknown\n", "line 3: \"year\"", "--missing 'unknown'",
     "", AB_WITH(", \"year\": 2020", "")},
    {"id,vector,p\na,[1 2],#DIV/0!\nb,[3 4],5\n", "line 2: \"p\"", "--text-columns 'p'", "",
     AB_WITH(", \"p\": \"#DIV/0!\"", ", \"p\": \"5\"")},
    {"id,vector,n\na,[1 2],\"1,234\"\nb,[3 4],5\n", "line 2: \"n\"", "--decimal-mark point", "",
     AB_WITH(", \"n\": 1234", ", \"n\": 5")},
    {"id,x,y\na,\"1,0\",2\nb,3,4\n", "line 2: \"x\"", "--decimal-mark comma", "", AB},
    {"id,vector,on\na,[1 2],01/02/2024\nb,[3 4],\n", "line 2: \"on\"", "--date-order dmy", "",
     AB_WITH(", \"on\": \"2024-02-01\"", "")},
    {"id,vector,on\na,[1 2],1/31/24\nb,[3 4],\n", "line 2: \"on\"", "--date-order", "mdy",
     AB_WITH(", \"on\": \"2024-01-31\"", "")},
    {"id,vector,date\na,[1 2],45413\nb,[3 4],45351.75\n", "line 2: \"date\"", "--date-order excel",
     "", AB_WITH(", \"date\": \"2024-05-01\"", ", \"date\": \"2024-02-29T18:00:00\"")},
    {"id,vector,date\na,[1 2],45413\nb,[3 4],\n", "line 2: \"date\"", "--number-columns 'date'", "",
     AB_WITH(", \"date\": 45413", "")},
    {"id\tvector\tn\na\t[1 2]\t1.200\nb\t[3 4]\t950\n", "line 2: \"n\"", "--decimal-mark comma", "",
     AB_WITH(", \"n\": 1200", ", \"n\": 950")},
    {"id,height,width\na,1,2\nb,3,4\n", "\"height\"", "--vector-column", "height:width", AB},
    {"id,x,y\nTotal,4,6\na,1,2\nb,3,4\n", "line 2", "--skip-lines 2", "", AB},
    {"a 1 2\nb 3 4\nTotal 4 6\n", "line 3", "--skip-lines 3", "", AB},
    {"id,x,y\na,1,2\nb,3,4\nTotal,4,6\n", "line 4", "--skip-lines 4", "", AB},
    {"id,x,y\na,1,2\nsum,3,4\n", "line 3", "--keep-last-row", "",
     A12 "}\n{\"id\": \"sum\", \"vector\": [3, 4]}\n"},
    {"Report\na,1,2\nb,3,4\n", "line 1", "--skip-lines 1", "", AB},
    {"Report\n1 2\n3 4\n", "line 1", "--skip-lines 1", "", NUMBERED},
    {"id,x,y\n1.23457E+15,1,2\n", "line 2", "--string-ids", "",
     "{\"id\": \"1.23457E+15\", \"vector\": [1, 2]}\n"},
    {"id\tt\tvector\na\t\"open\t[1,2]\nb\tclose\"\t[3,4]\n", "line 2", "--quoting none", "",
     AB_WITH(", \"t\": \"\\\"open\"", ", \"t\": \"close\\\"\"")},
    {"id\tt\tvector\na\t\"open\t[1,2]\nb\tp\t[3,4]\nc\tclose\"\t[5,6]\nd\tq\t[7,8]\n", "line 2",
     "--quoting none", "",
     AB_WITH(", \"t\": \"\\\"open\"",
             ", \"t\": \"p\"") "{\"id\": \"c\", \"vector\": [5, 6], \"t\": \"close\\\"\"}\n"
                               "{\"id\": \"d\", \"vector\": [7, 8], \"t\": \"q\"}\n"},
    {"qid,x,y\na,0,1\nb,3,4\na,1,2\n", "line 4: the id", "--allow-repeats", "", AB},
    {"a 0 1\nb 3 4\na 1 2\n", "line 3: the id", "--allow-repeats", "", AB},
    {"cat,1,2\ncat,3,4\n", "line 2: the id", "--no-ids", "",
     "{\"id\": 0, \"vector\": [1, 2], \"column1\": \"cat\"}\n{\"id\": 1, \"vector\": [3, 4], "
     "\"column1\": \"cat\"}\n"},
    {"a\t\"p\"\\tq\\\\\t[1,2]\nb\t\\N\t[3,4]\n\\.\n", "line 1", "--quoting", "backslash",
     AB_WITH(", \"column2\": \"\\\"p\\\"\\u0009q\\\\\"", "")},
    {"a\tp\\nq\t[1,2]\nb\t\\N\t[3,4]\n", "line 1", "--quoting backslash", "",
     AB_WITH(", \"column2\": \"p\\nq\"", "")},
    {"a\t\"p\"\t[1,2]\nb\t\\N\t[3,4]\n", "line 1", "--quoting backslash", "",
     AB_WITH(", \"column2\": \"\\\"p\\\"\"", "")},
    {"a,1;2\nb,3;4\n", "line 1", "--delimiter", "comma", AB},
    {"data\n[1 2]\n[3 4]\n", "line 1", "--header", "", NUMBERED},
    {"{\n \"a\": [1, 2],\n \"b\": [3, 4]\n}", "line 1", "--format json-map", "", AB},
    {"{\"a\": [1, 2], \"b\": [3, 4]}", "line 1", "--format json-map", "", AB},
    {"{\"id\": \"a\", \"out\": {\"embedding\": [1, 2]}}\n{\"id\": \"b\", \"out\": {\"n\": 1, "
     "\"embedding\": [3, 4]}}\n",
     "(out.embedding)", "--vector-column", "out.embedding", AB_WITH("", ", \"out\": {\"n\": 1}")},
};

TEST(the_option_in_a_refusal_settles_it, .on = ON_CPU) {
    for (size_t i = 0; i < AKIN_COUNT(ambiguous); i++) {
        char script[256];
        test_write_text(test_path("in"), ambiguous[i].text);
        const char *err = shell_expect("akin add docs - --ephemeral <in", 1)->err;
        ASSERT_CONTAINS(err, ambiguous[i].place);
        ASSERT_CONTAINS(err, ambiguous[i].option);
        snprintf(script, sizeof script,
                 "akin list --json && cat in | akin add docs - --ephemeral %s %s && akin export "
                 "docs - && akin drop docs",
                 ambiguous[i].option, ambiguous[i].value);
        ASSERT_PRINTS(script, ambiguous[i].rows);
    }
}

TEST(two_indexes_replace_no_rows, .on = ON_CPU) {
    RUN("printf ',x,y\\n0,1,2\\n1,3,4\\n' | akin add docs -");
    ASSERT_PRINTS("printf ',x,y\\n1,5,6\\n0,7,8\\n' | akin add docs - && akin count docs", "4\n");
    ASSERT_COMPLAINS("printf ',x,y\\n0,1,2\\n1,3,4\\n3,5,6\\n' | akin add docs -", 1, "--no-ids");
}

TEST(a_column_keeps_its_type_from_one_file_to_the_next, .on = ON_CPU) {
    RUN("printf 'id,vector,zip,$p\\na,[1],94110,5\\n' >west; printf "
        "'id,vector,zip\\nb,[1],02134\\n' >east; "
        "printf 'id,zip\\nb,94110\\n' >moved; akin add numbers west && akin add text east");
    ASSERT_COMPLAINS("akin add numbers east", 1, "\"zip\" reads as text, but is numbers");
    ASSERT_COMPLAINS("akin add text west", 1, "--text-columns 'zip'");
    ASSERT_COMPLAINS("akin update text moved", 1, "--text-columns 'zip'");
    ASSERT_COMPLAINS("echo 1 | akin add text - --meta moved", 1, "--text-columns 'zip'");
    ASSERT_PRINTS("akin count numbers && akin count text", "1\n1\n");
    RUN("akin add numbers west && akin add text west --text-columns zip");
    ASSERT_PRINTS("akin count text --where '{\"zip\": {\"$gte\": \"0\"}}'", "2\n");
    RUN("akin update text moved --number-columns zip && akin add text west && akin add numbers "
        "west");
}

TEST(labels_may_lack_a_header, .on = ON_CPU) {
    RUN("printf '1\\t2\\n3\\t4\\n' >vectors.tsv; printf 'Ng, A\\nLi, B\\n' >metadata.tsv");
    ASSERT_COMPLAINS("akin add docs vectors.tsv --meta metadata.tsv", 1, "--meta-no-header");
    ASSERT_PRINTS(
        "akin add docs vectors.tsv --meta metadata.tsv --meta-no-header && akin get docs 0 1",
        "0  [1, 2]  {\"column1\": \"Ng, A\"}\n1  [3, 4]  {\"column1\": \"Li, B\"}\n");
}

TEST(a_file_without_rows_deletes_nothing, .on = ON_CPU) {
    static const char *const empty[] = {
        ": >a.jsonl; akin add docs a.jsonl",
        "printf '\\n \\n' >a.jsonl; akin add docs a.jsonl",
        "echo '[]' | akin add docs -",
        "echo id,vector | akin add docs -",
        "printf '\\n\\n' | akin add docs -",
        ": | akin add docs - --format jsonl",
        ": | gzip >a.jsonl.gz; akin add docs a.jsonl.gz",
        "akin export docs a.npy --where '{\"n\": 0}'; akin add docs a.npy",
        "akin export docs a.npy --where '{\"n\": 0}'; akin run relu a.npy --into docs",
    };
    RUN("echo '[1, 2]' | akin add docs -");
    for (size_t i = 0; i < AKIN_COUNT(empty); i++) {
        char script[256];
        snprintf(script, sizeof script, "%s --replace-where '{}'", empty[i]);
        ASSERT_COMPLAINS(script, 1, "no rows to add, so the replacement would only delete");
    }
    ASSERT_PRINTS("akin add docs a.jsonl && akin count docs", "1\n");
}

TEST(update_stores_no_vector_as_an_attribute, .on = ON_CPU) {
    static const char *const vectors[] = {
        "{\"id\": 0, \"embedding\": [0, 1]}\n",
        "{\"id\": 0, \"n\": 1}\n{\"id\": 0, \"Vector\": [0]}\n",
        "{\"id\": 0, \"ada_embedding\": \"[0,1]\"}\n",
        "id,Embeddings\n0,\"[0, 1]\"\n",
        "id,emb\n0,0 1\n",
        "id,emb_0,emb_1\n0,0,1\n",
    };
    RUN("echo '[1, 2]' | akin add docs -");
    for (size_t i = 0; i < AKIN_COUNT(vectors); i++) {
        test_write_text(test_path("in"), vectors[i]);
        ASSERT_COMPLAINS("akin update docs in", 1,
                         "is a vector; to change it, give --field vector");
    }
    ASSERT_PRINTS("echo '{\"id\": 0, \"box\": [0, 1], \"embedding\": \"ada\"}' | akin update docs "
                  "- && akin get docs 0",
                  "0  [1, 2]  {\"box\": [0, 1], \"embedding\": \"ada\"}\n");
}

TEST(an_export_is_never_ambiguous, .on = ON_CPU) {
    test_write_text(
        test_path("in.jsonl"),
        "{\"id\": \"1.0\", \"vector\": [1, 2], \"on\": \"01/02/2024\", \"n\": \"1,234\"}\n"
        "{\"id\": \"1.2E+15\", \"vector\": [1, 2], \"n\": 7, \"t\": \"a\\\\n\\\\N\"}\n"
        "{\"id\": \"Total\", \"vector\": [2, 4]}\n");
    RUN("akin add a in.jsonl && akin export a a.csv && akin add b a.csv && akin export b - | cmp - "
        "in.jsonl");
    RUN("echo '{\"id\": 1, \"t\": [3], \"box\": [0, 1]}' >in.jsonl && ! akin add c in.jsonl "
        "--field i:2 --field t:1 && "
        "echo '{\"id\": 1, \"t\": [3], \"i\": null, \"box\": [0, 1]}' >in.jsonl && akin add c "
        "in.jsonl --field i:2 --field t:1 && "
        "akin export c - | cmp - in.jsonl");
}
