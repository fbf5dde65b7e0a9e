/* CSV and TSV, as programs write them and as spreadsheets save them. */
#include "protocol/common.h"
#include "tests/support/shell.h"
#include "tests/unit/rows_read.h"

#include <stdio.h>

#define CLEAN "id,x,y,lang\n007,0.5,-2,en\nb,1.25,3,de\n"
#define ROWS "\"007\" [0.5 -2] {\"lang\":\"en\"}; \"b\" [1.25 3] {\"lang\":\"de\"}"
#define BARE_ROWS "[0.5 -2 4]; [1.25 3 5]"

static void assert_rows(const char *text, const char *expected) {
    const char *rows = rows_of_text("a.csv", text, NO_OPTIONS);
    ck_assert_msg(strcmp(rows, expected) == 0, "%s\ngave %s", text, rows);
    rows = rows_piped("a.csv", NO_OPTIONS);
    ck_assert_msg(strcmp(rows, expected) == 0, "%s\ngave through a pipe %s", text, rows);
}

TEST(a_files_text_conventions_do_not_change_its_rows) {
    static const char *const dressed[] = {
        CLEAN,
        "\xEF\xBB\xBF" CLEAN,
        "id,x,y,lang\r\n007,0.5,-2,en\r\nb,1.25,3,de",
        "id,x,y,lang\r007,0.5,-2,en\rb,1.25,3,de\r",
        "id\tx\ty\tlang\n007\t0.5\t-2\ten\nb\t1.25\t3\tde\n",
        "id|x|y|lang\n007|0.5|-2|en\nb|1.25|3|de\n",
        "id;x;y;lang\n007;0,5;-2;en\nb;1,25;3;de\n",
        "sep=;\nid;x;y;lang\n007;0.5;-2;en\nb;1.25;3;de\n",
        "\n\nid,x,y,lang\n,,,\n007,0.5,-2,en\n\n  \nb,1.25,3,de\n,,,\n",
        "Embeddings of 2024\n\n" CLEAN,
        "Embeddings,,,\nMade on,2024,,\n,,,\n" CLEAN,
        "# written by a script, version 2\n" CLEAN,
        "ID,X,Y,lang\n007,0.5,-2,en\nb,1.25,3,de\n",
        "id, x, y, lang\n007, 0.5 , -2, en\nb, 1.25, 3, de \n",
        "\"id\",\"x\",\"y\",\"lang\"\n\"007\",\"0.5\",\"-2\",\"en\"\n\"b\",\"1.25\",\"3\",\"de\"\n",
        "id,x,y,lang,\n007,0.5,-2,en,\nb,1.25,3,de,\n",
        "lang,x,y,id\nen,5E-1,\xE2\x88\x92"
        "2,007\nde,+1.25,3.,b\n",
        ",id,x,y,lang\n0,007,.5,-2,en\n1,b,1.25,3,de\n",
        "id,emb_10,emb_2,lang\n007,-2,0.5,en\nb,3,1.25,de\n",
    };
    for (size_t i = 0; i < AKIN_COUNT(dressed); i++)
        assert_rows(dressed[i], ROWS);
}

TEST(utf16_and_gzip_are_undone) {
    static const char *const scripts[] = {
        "iconv -f UTF-8 -t UTF-16 clean >a.csv",
        "(printf '\\376\\377'; iconv -f UTF-8 -t UTF-16BE clean) >a.csv",
        "iconv -f UTF-8 -t UTF-16 clean | gzip >a.csv",
        "iconv -f UTF-8 -t UTF-32 clean >a.csv",
        "(head -2 clean | gzip; tail -1 clean | gzip) >a.csv",
    };
    test_write_text(test_path("clean"), CLEAN);
    for (size_t i = 0; i < AKIN_COUNT(scripts); i++) {
        RUN(scripts[i]);
        ck_assert_str_eq(rows_read("a.csv", NO_OPTIONS), ROWS);
        ck_assert_str_eq(rows_piped("a.csv", NO_OPTIONS), ROWS);
    }
    RUN("gzip <clean | head -c -4 >cut.csv.gz; iconv -f UTF-8 -t UTF-16 clean | head -c -1 >odd");
    ASSERT_REFUSED(rows_read("cut.csv.gz", NO_OPTIONS), "cut short");
    ASSERT_REFUSED(rows_read("odd", NO_OPTIONS), "UTF-16");
    RUN("iconv -f UTF-8 -t UTF-16LE clean >unmarked.csv");
    ASSERT_REFUSED(rows_read("unmarked.csv", NO_OPTIONS), "UTF-16 do; save it as UTF-8");
    ASSERT_REFUSED(rows_piped("unmarked.csv", NO_OPTIONS), "save it as UTF-8");
    RUN("(echo id,vector; seq 99999 | sed 's/$/😀,[1]/') | iconv -f UTF-8 -t UTF-16 >long");
    ASSERT_CONTAINS(rows_piped("long", NO_OPTIONS), "\"99998😀\" [1]; \"99999😀\" [1]");
}

TEST(a_column_may_hold_lists_as_any_program_prints_them) {
    static const char *const lists[] = {
        "\"[0.5, -2.0, 4.0]\"",
        "\"[0.5,-2,4]\"",
        "[0.5,-2,4]",
        "\"{0.5,-2,4}\"",
        "{0.5,-2,4}",
        "\"(0.5, -2, 4)\"",
        "[ 0.5 -2.   4. ]",
        "\"[ 5.0e-01 -2.0e+00\n  4.0e+00]\"",
        "\"[[0.5, -2, 4]]\"",
        "\"array([ 0.5, -2. ,  4. ], dtype=float32)\"",
        "\"tensor([ 0.5000, -2.0000,  4.0000], device='cuda:0')\"",
        "\"[np.float32(0.5), np.float32(-2.0), np.float32(4.0)]\"",
        "0.5 -2 4",
    };
    for (size_t i = 0; i < AKIN_COUNT(lists); i++) {
        char text[256];
        snprintf(text, sizeof text, "id,Embedding,n\n1,%s,5\n2,%s,6\n", lists[i], lists[i]);
        assert_rows(text, "1 [0.5 -2 4] {\"n\":5}; 2 [0.5 -2 4] {\"n\":6}");
    }
}

TEST(lists_that_span_lines_are_no_word_vectors) {
    RUN("(echo vector; for row in $(seq 300); do echo '\"[ 1. 2.'; yes '  3. 4.' | head -500; "
        "echo '  5. 6.]\"'; done) >a");
    const char *rows = rows_piped("a", NO_OPTIONS);
    ASSERT_CONTAINS(rows, "3 4 5 6]; [1 2 3 4");
}

TEST(headers_and_indexes_are_no_values) {
    assert_rows("0.5,-2,4\n1.25,3,5\n", BARE_ROWS);
    assert_rows("0,5;-2;4\n1,25;3;5\n", BARE_ROWS);
    assert_rows("0,1,2\n0.5,-2,4\n1.25,3,5\n", BARE_ROWS);
    assert_rows(",0,1,2\n0,0.5,-2,4\n1,1.25,3,5\n", BARE_ROWS);
    assert_rows("Unnamed: 0,a,b,c\n0,0.5,-2,4\n1,1.25,3,5\n", BARE_ROWS);
    assert_rows("# a,b,c\n0.5,-2,4\n1.25,3,5\n", BARE_ROWS);
    assert_rows("\"V1\",\"V2\"\n\"cat\",0.5,1\n\"dog\",2,3\n", "\"cat\" [0.5 1]; \"dog\" [2 3]");
    assert_rows("cat,0.5,1\ndog,2,3\n", "\"cat\" [0.5 1]; \"dog\" [2 3]");
}

TEST(a_first_row_without_its_vector_is_no_title_and_no_header) {
    static const char *const texts[] = {
        "a,\nb,\nc,\"[1,2]\"\nd,\"[1,3]\"\n",
        "a\t\\N\nb\t[1,2]\nc\t[1,3]\n",
        "a,NULL\nb,NULL\nc,[1 2]\n",
        "a,NULL\nb,failed\nc,[1 2]\n",
        "a,[]\nb,[1 2]\n",
        "a,,en\nb,[1 2],de\n",
        "a;#N/A;#N/A\nb;0,5;2\n",
        "a,,\nb,0.5,2\n",
        "a,\nb,0.5,2\nc,1.5,3\n",
        "a,None\nb,0.5,2\nc,1.5,3\n",
        "NA,NA\n0.5,2\n",
        "\\N\n\"[1, 2]\"\n",
    };
    for (size_t i = 0; i < AKIN_COUNT(texts); i++) {
        ASSERT_REFUSED(rows_of_text("a.csv", texts[i], NO_OPTIONS), "a.csv, line 1");
        ASSERT_REFUSED(rows_read("a.csv", OPTIONS(.has_no_header = true)), "a.csv, line 1");
    }
    ASSERT_REFUSED(rows_of_text("a.csv", "# note\na,\nb,[1 2]\n", NO_OPTIONS), "a.csv, line 2");
    ASSERT_REFUSED(rows_of_text("a.csv", "x,y\na,NA,NA\nb,1,2\nc,3,4\n", NO_OPTIONS), "line 2");
    assert_rows("Title,\nNote,\nid,data\na,[1 2]\n", "\"a\" [1 2]");
    assert_rows("sep=;\na;0,5;2\n", "\"a\" [0.5 2]");
    ck_assert_str_eq(rows_of_text("a.csv", "id,Na,Cl\na,0.5,2.5\n", OPTIONS(.default_dim = 2)),
                     "\"a\" [0.5 2.5]");
    static const char *const headed[] = {"w,\na,[1 2]\n", "w,None\na,[1 2]\n"};
    for (size_t i = 0; i < AKIN_COUNT(headed); i++) {
        const char *rows = rows_of_text("a.csv", headed[i], OPTIONS(.has_header = true));
        ck_assert_str_eq(rows, "[1 2] {\"w\":\"a\"}");
    }
}

TEST(pandas_may_have_numbered_a_column_of_lists) {
    assert_rows("0\n\"[0.5, -2, 4]\"\n\"[1.25, 3, 5]\"\n", BARE_ROWS);
    assert_rows(",0\n0,\"[0.5, -2, 4]\"\n1,\"[1.25, 3, 5]\"\n", BARE_ROWS);
    assert_rows(",0\ncat,[1 2]\ndog,[3 4]\n", "\"cat\" [1 2]; \"dog\" [3 4]");
    assert_rows("id,0\ncat,[1 2]\ndog,[3 4]\n", "\"cat\" [1 2]; \"dog\" [3 4]");
    assert_rows(",0,\n0,[1 2],\n1,[3 4],\n", "[1 2]; [3 4]");
    ASSERT_REFUSED(rows_of_text("a.csv", "0,\n1,[1 2]\n2,[3 4]\n", NO_OPTIONS), "--id-column 1");
    ASSERT_REFUSED(rows_read("a.csv", OPTIONS(.id_name = "1")), "line 1");
    ASSERT_REFUSED(rows_of_text("a.csv", "ant,0\ncat,[1 2]\ndog,[3 4]\n", NO_OPTIONS), "line 1");
}

TEST(a_table_that_starts_with_a_list_is_no_json) {
    static const char *const labelled[] = {
        "[1, 2]\ta\n[3, 4]\tb\n",
        "[1, 2];a\n[3, 4];b\n",
        "[1,2],a\n[3,4],b\n",
        "[ 1.  2.],a\n[3. 4.],b\n",
    };
    for (size_t i = 0; i < AKIN_COUNT(labelled); i++)
        assert_rows(labelled[i], "[1 2] {\"column2\":\"a\"}; [3 4] {\"column2\":\"b\"}");
    assert_rows("[ 0.5 -2.   4. ]\n[1.25 3.   5.  ]\n", BARE_ROWS);
    assert_rows("{0.5,-2,4}\n{1.25,3,5}\n", BARE_ROWS);
    RUN("printf '[%s]\\tlong\\n' \"$(seq -s ', ' 768)\" >a");
    const char *rows = rows_piped("a", NO_OPTIONS);
    ASSERT_CONTAINS(rows, "767 768] {\"column2\":\"long\"}");
    ASSERT_REFUSED(rows_of_text("a", "[1, 2],\n[3, 4]\n", NO_OPTIONS), "line 2: it has 1 column");
    ASSERT_REFUSED(rows_of_text("a.jsonl", "[1 2]\n[3 4]\n", NO_OPTIONS), "expected a comma");
}

TEST(a_bracket_alone_is_a_word) {
    assert_rows("a,0.5,1\n[,2,3\n{,4,5\n", "\"a\" [0.5 1]; \"[\" [2 3]; \"{\" [4 5]");
    const char *rows = rows_of_text("a.txt", "[ 0.5 1\nb 2 3\n", NO_OPTIONS);
    ck_assert_str_eq(rows, "\"[\" [0.5 1]; \"b\" [2 3]");
}

TEST(integers_may_equal_their_header) {
    const char *rows = rows_of_text("a.csv", "0,1\n7,9\n0,1\n", OPTIONS(.has_header = true));
    ck_assert_str_eq(rows, "[7 9]; [0 1]");
}

TEST(ids_and_attributes_stay_as_written) {
    assert_rows("id,vector\n7,[1]\n-8,[2]\n", "7 [1]; -8 [2]");
    assert_rows("id,vector\n7,[1]\n007,[2]\n1e3,[3]\n", "\"7\" [1]; \"007\" [2]; \"1e3\" [3]");
    assert_rows("id,vector\n99999999999999999999,[1]\n", "\"99999999999999999999\" [1]");
    assert_rows("id,vector,zip,n,ok,text\n1,[1],01234,1.5,TRUE,\"a \"\"b\"\",\nc\"\n"
                "2,[2],99999,NA,false,\n",
                "1 [1] {\"zip\":\"01234\",\"n\":1.5,\"ok\":true,\"text\":\"a \\\"b\\\",\\nc\"}; "
                "2 [2] {\"zip\":\"99999\",\"ok\":false}");
}

TEST(an_odd_id_far_down_is_not_taken_for_an_integer) {
    RUN("(echo id,vector; seq 30000 | sed 's/$/,[1]/'; echo '007,[2]') >a.csv");
    const char *rows = rows_read("a.csv", NO_OPTIONS);
    ASSERT_CONTAINS(rows, "\"30000\" [1]; \"007\" [2]");
}

TEST(what_is_ambiguous_is_settled_by_an_option) {
    static const struct {
        const char *text, *complaint;
        cli_reader_options options;
        const char *rows;
    } cases[] = {
        {"5,0.5,1\n9,2,3\n", "--id-column 1", {.id_name = "1"}, "5 [0.5 1]; 9 [2 3]"},
        {"5,0.5,1\n9,2,3\n", "--no-ids", {.no_ids = true}, "[5 0.5 1]; [9 2 3]"},
        {"5,0.5,1\n9,2,3\n", "could be ids", {.default_dim = 2}, "5 [0.5 1]; 9 [2 3]"},
        {"0,1\n7,9\n", "line 1 could be", {.has_header = true}, "[7 9]"},
        {"0,1\n7,9\n", "--no-header", {.has_no_header = true}, "[0 1]; [7 9]"},
        {"a,b\n[1],[2]\n", "--vector-column: a, b", {.vector_name = "B"}, "[2] {\"a\":\"[1]\"}"},
        {"a1,a2,b1,b2\n1,2,3,4\n",
         "FIRST:LAST",
         {.vector_name = "b1:b2"},
         "[3 4] {\"a1\":1,\"a2\":2}"},
        {"n,t,x,y\n1,a,3,4\n", "FIRST:LAST", {.vector_name = "3:4"}, "[3 4] {\"n\":1,\"t\":\"a\"}"},
    };
    for (size_t i = 0; i < AKIN_COUNT(cases); i++) {
        ASSERT_REFUSED(rows_of_text("a.csv", cases[i].text, NO_OPTIONS), cases[i].complaint);
        ck_assert_str_eq(rows_read("a.csv", cases[i].options), cases[i].rows);
    }
    ASSERT_REFUSED(rows_of_text("a.csv", CLEAN, OPTIONS(.id_name = "sku")), "id, x, y, lang");
    ASSERT_REFUSED(rows_read("a.csv", OPTIONS(.vector_name = "y:x")), "\"y\" comes after the last");
}

TEST(a_flaw_is_named_with_its_line) {
    static const char *const cases[][2] = {
        {CLEAN "c,1,en\n", "line 4: it has 3 columns"},
        {CLEAN "\nc,1,,en\n", "line 5: \"y\": it is empty"},
        {CLEAN "c,1,two,en\n", "line 4: \"y\": \"two\" is no number"},
        {CLEAN "c,1,0x10,en\n", "\"0x10\" is no number"},
        {CLEAN "c,nan,1,en\n", "line 4: \"x\": it has a NaN"},
        {CLEAN ",1,2,en\n", "line 4: \"id\": it is empty"},
        {CLEAN "c,1,2,\"en\n", "line 4: a quote is not closed"},
        {CLEAN "c,1,2,caf\xE9\n", "line 4: \"lang\": it is not UTF-8"},
        {"id,x,y\na,oops,1\nb,2,3\nc,4,5\n", "line 2: \"x\": \"oops\""},
        {"x;y\n0,5;1\n1.234;2\n", "line 3: \"x\": \"1.234\" is no number"},
        {"id,vector\n1,[1 2]\n2,[1 2 3]\n", "line 3: \"vector\": it has 3 values"},
        {"id,vector\n1,[1 2 3 ... 7 8 9]\n", "line 2: \"vector\": it has \"...\""},
        {"id,vector\n1,[1 2]\n2,\"[1, 2\"\n", "line 3: \"vector\": it ends after 2 values"},
        {CLEAN CLEAN, "line 4: it repeats the header"},
        {"0,1,2\n0.5,-2,4\n0,1,2\n1.25,3,5\n", "line 3: it repeats the header"},
        {"id,vector,n\n1,[1 2],5\n2,[3 4],6\nTotal,,11\n", "--skip-lines 4"},
        {"id;vector\n", "no rows"},
        {"name,town\nAda,London\n", "no numbers"},
    };
    for (size_t i = 0; i < AKIN_COUNT(cases); i++)
        ASSERT_REFUSED(rows_of_text("a.csv", cases[i][0], NO_OPTIONS), cases[i][1]);
}
