/* The rules of docs/files.md, each on rows in every order that a rotation gives. */
#include "protocol/common.h"
#include "tests/support/shell.h"
#include "tests/unit/rows_read.h"

#include <stdio.h>

enum { MOST_ROWS = 4 };

typedef struct {
    const char *header;
    /* Each row as it is written, and as it must be read unless the file is refused. */
    const char *rows[MOST_ROWS][2];
    const char *refusal;
} example;

static void assert_in_any_order(const example *examples, size_t count) {
    for (const example *each = examples; each < examples + count; each++) {
        size_t rows = 0;
        while (rows < MOST_ROWS && each->rows[rows][0])
            rows++;
        for (size_t first = 0; first < rows; first++) {
            char text[1024], expected[1024] = "";
            snprintf(text, sizeof text, "%s\n", each->header);
            for (size_t i = 0; i < rows; i++) {
                const char *const *row = each->rows[(first + i) % rows];
                snprintf(text + strlen(text), sizeof text - strlen(text), "%s\n", row[0]);
                snprintf(expected + strlen(expected), sizeof expected - strlen(expected), "%s%s",
                         i ? "; " : "", row[1] ? row[1] : "");
            }
            const char *got = rows_of_text("a", text, NO_OPTIONS);
            ck_assert_msg(each->refusal ? strstr(got, "error: ") && strstr(got, each->refusal)
                                        : strcmp(got, expected) == 0,
                          "%s\ngave %s", text, got);
        }
    }
}

#define READS(header, ...) \
    { header, {__VA_ARGS__}, NULL }
#define REFUSES(words, header, ...) \
    { header, {__VA_ARGS__}, words }
#define CELL(text, json) \
    { "[1];" text, "[1] {\"c\":" json "}" }
#define ABSENT(text) \
    { "[1];" text, "[1]" }
#define COLUMN "vector;c"

TEST(no_other_column_becomes_part_of_the_vector) {
    static const example examples[] = {
        READS("item_id;vectors", {"0;0.5|0.25|1", "[0.5 0.25 1] {\"item_id\":0}"},
              {"1;1|2|3", "[1 2 3] {\"item_id\":1}"}),
        READS("id,x,y,label", {"a,0.5,0.25,7", "\"a\" [0.5 0.25] {\"label\":7}"}),
        REFUSES("\"y\" comes before \"x\"", "id,y,x", {"a,0.5,0.25"}),
        REFUSES("\"Z\" comes before \"Y\"", "X,Z,Y", {"1,2,3"}),
        READS("x,y,z,w", {"1,2,3,4", "[1 2 3 4]"}),
        READS("userId,posX,posY", {"5,1,2", "[1 2] {\"userId\":5}"}),
        READS("v[0],v[1],v[10]", {"1,2,3", "[1 2 3]"}),
        READS("400nm,410nm", {"0.5,2.5", "[0.5 2.5]"}),
        READS("x (m),y (m)", {"0.5,2.5", "[0.5 2.5]"}),
        READS("id,umap_x,umap_y", {"a,0.5,2.5", "\"a\" [0.5 2.5]"}),
        READS("Latitude,Longitude", {"52.5,13", "[52.5 13]"}, {"48,11.5", "[48 11.5]"}),
        READS("id,value", {"a,0.5", "\"a\" [0.5]"}),
        REFUSES("\"height\"", "id,height,width,price", {"a,0.5,1.5,9.5"}, {"b,2.5,1.5,3.5"}),
        REFUSES("\"width_m\"", "id,width_m,depth_m", {"a,1,2"}, {"b,3,4"}),
        READS("index,doc_id,x,y", {"0,9,1,2", "[1 2] {\"index\":0,\"doc_id\":9}"}),
        READS("Unnamed: 0.1,Unnamed: 0,x,y", {"0,0,1,2", "[1 2]"}, {"1,1,3,4", "[3 4]"}),
        READS("n,emb_1,emb_0,a,b", {"7,2,1,8,9", "[1 2] {\"n\":7,\"a\":8,\"b\":9}"}),
        READS("x,y,z", {"0.5,1.5,1", "[0.5 1.5 1]"}, {"2.5,3.5,2", "[2.5 3.5 2]"}),
        REFUSES("FIRST:LAST", "a_emb_0,a_emb_1,b_emb_0,b_emb_1", {"1,2,3,4"}),
        READS("index,0,1", {"0,0.5,1", "[0.5 1] {\"index\":0}"}, {"1,2,3", "[2 3] {\"index\":1}"}),
        REFUSES("\"row\"", "row,x,y", {"0,1,2"}, {"1,3,4"}),
        READS("id,vector", {"a,\"1,2\"", "\"a\" [1 2]"}, {"b,\"3,4\"", "\"b\" [3 4]"}),
        REFUSES("\"embedding\"", "n,embedding", {"0,AACAPw=="}, {"1,AAAAQA=="}),
        REFUSES("\"embedding\"", "x,y,embedding", {"0,1,"}, {"1,2,"}),
        REFUSES("\"pos_z\"", "pos_x,pos_y,pos_z", {"0.5,1.5,4"}, {"2.5,1,5"}),
        REFUSES("\"score\"", "x,y,score", {"0.5,1.5,0.25"}),
        REFUSES("\"i\"", "i,x,y", {"0,0.5,1.5"}, {"1,2.5,3.5"}),
        REFUSES("\"tags\"", "x,y,z,tags", {"0.5,1,2,[7 8]"}),
        REFUSES("\"z\"", "x,y,z", {"1,2,3"}, {"4,5,oops"}, {"6,7,bad"}),
        REFUSES("\"column4\"", "", {"a,0.5,1.5,7"}, {"b,2.5,3.5,7"}),
        REFUSES("the rows' 3 columns", "id,embedding", {"a,0.5,1.5"}, {"b,2.5,3.5"}),
    };
    assert_in_any_order(examples, AKIN_COUNT(examples));
}

TEST(ids_are_never_guessed) {
    static const example examples[] = {
        READS(",x,y", {"0,1,2", "[1 2]"}, {"1,3,4", "[3 4]"}, {"2,5,7", "[5 7]"}),
        READS(",0,1", {"2,1,2", "[1 2]"}, {"3,3,4", "[3 4]"}, {"1,5,7", "[5 7]"},
              {"0,2,1", "[2 1]"}),
        READS(",x,y", {"0,1,2", "[1 2]"}, {"1,3,4", "[3 4]"}, {"0,5,7", "[5 7]"}),
        READS("", {"1990 0.5 1", "\"1990\" [0.5 1]"}, {"the 2 3", "\"the\" [2 3]"},
              {"#tag 4 5", "\"#tag\" [4 5]"}),
        READS("", {"1990,0.5,1", "\"1990\" [0.5 1]"}, {"the,2,3", "\"the\" [2 3]"}),
        READS("", {"{\"_id\": {\"$oid\": \"65a\"}, \"embedding\": [1, 2]}", "\"65a\" [1 2]"},
              {"{\"_id\": {\"$numberLong\": \"7\"}, \"embedding\": [3, 4]}", "7 [3 4]"}),
        REFUSES("cannot be an id", "", {"{\"_id\": {\"a\": 1}, \"embedding\": [1, 2]}"}),
        REFUSES("--no-ids", ",x,y", {"0,1,2"}, {"1,3,4"}, {"3,5,7"}),
        REFUSES("--no-ids", ",x,y", {"0,1,2"}, {"7,3,4"}, {"0,5,7"}),
        REFUSES("an index", "", {"0,[1 2]"}, {"1,[3 4]"}, {"3,[5 7]"}),
        REFUSES("--string-ids", "id,x,y", {"7,1,2"}, {"1.23457e15,3,4"}),
        REFUSES("--format glove", "", {"0.5 1 2"}, {"oops 3 4"}, {"1.5 5 6"}),
        REFUSES("--string-ids", "id,x,y", {"1.0,1,2"}, {"-2.0,3,4"}),
        REFUSES("--string-ids", "id;x;y", {"7;1;2"}, {"1,23457E+15;3;4"}),
        REFUSES("--string-ids", "id;x;y", {"999;1;2"}, {"1,000;3;4"}),
        REFUSES("line", "", {"a,oops"}, {"b,\"[1,2]\""}, {"c,\"[3,4]\""}),
        REFUSES("line", "", {"a,oops,bad"}, {"b,1,2"}, {"c,3,4"}),
        REFUSES("line", "", {"a,failed,failed"}, {"b,1,2"}, {"c,3,4"}),
    };
    assert_in_any_order(examples, AKIN_COUNT(examples));
    ck_assert_str_eq(rows_of_text("a", ",0,1\n2,0.5,1\n0,2,3\n", OPTIONS(.id_name = "1")),
                     "2 [0.5 1]; 0 [2 3]");
    const char *late = "{\"vector\": [1]}\n{\"_id\": 7, \"vector\": [2]}\n";
    ASSERT_REFUSED(rows_of_text("a", late, NO_OPTIONS), "line 2: it has \"_id\"");
}

TEST(a_column_has_one_type) {
    static const example examples[] = {
        READS(COLUMN, CELL("10001", "\"10001\""), CELL("02134", "\"02134\"")),
        READS("vector,appVersion,price",
              {"[1],1.10,1.10", "[1] {\"appVersion\":\"1.10\",\"price\":1.10}"},
              {"[2],1.1,1.1", "[2] {\"appVersion\":\"1.1\",\"price\":1.1}"}),
        READS("vector,version", {"[1],1.0", "[1] {\"version\":1.0}"},
              {"[2],20", "[2] {\"version\":20}"}),
        READS(COLUMN, CELL("+4930123456", "\"+4930123456\""), CELL("5", "\"5\"")),
        READS(COLUMN, CELL("1984", "\"1984\""), CELL("Dune", "\"Dune\""), CELL("Emma", "\"Emma\""),
              CELL("NA", "\"NA\"")),
        READS(COLUMN, CELL("1,234.5", "1234.5"), CELL("+.5", "0.5"), CELL("2,000", "2000"),
              ABSENT("#N/A")),
        READS(COLUMN, CELL("1.234", "1234"), CELL("12,5", "12.5"),
              CELL("\xE2\x88\x92"
                   "1\xC2\xA0"
                   "000,5",
                   "-1000.5")),
        READS(COLUMN, CELL("192.168.100.200", "\"192.168.100.200\""), CELL("1.2.10", "\"1.2.10\"")),
        REFUSES("--missing 'unknown'", COLUMN, {"[1];2020"}, {"[1];unknown"}, {"[1];unknown"}),
        REFUSES("--text-columns", COLUMN, {"[1];5"}, {"[1];$6"}, {"[1];$7"}),
        REFUSES("--text-columns", COLUMN, {"[1];6,50 €"}, {"[1];7 €"}),
        REFUSES("--text-columns", COLUMN, {"[1];6%"}, {"[1];7%"}),
        REFUSES("booleans", COLUMN, {"[1];true"}, {"[1];maybe"}),
        REFUSES("--decimal-mark", COLUMN, {"[1];0,5"}, {"[1];0.5"}),
        REFUSES("--decimal-mark", COLUMN, {"[1];1.200"}, {"[1];7"}),
        REFUSES("--decimal-mark", "vector\tc", {"[0.5]\t1.200"}, {"[1]\t950"}),
        READS("vector\tc", {"[1]\t1.200", "[1] {\"c\":1.200}"},
              {"[2]\t9.000", "[2] {\"c\":9.000}"}),
        READS("x\ty\tlabel", {"0.5\t1\t1.200", "[0.5 1] {\"label\":1.200}"},
              {"2\t3\t9", "[2 3] {\"label\":9}"}),
        READS("x\ty", {"1.125\t2", "[1.125 2]"}, {"3\t4.375", "[3 4.375]"}),
        REFUSES("--decimal-mark", "x;y;label", {"0,5;1;1.234"}),
    };
    assert_in_any_order(examples, AKIN_COUNT(examples));
}

TEST(dates_become_iso_dates) {
    static const example examples[] = {
        READS(COLUMN, CELL("31.01.2024", "\"2024-01-31\""), CELL("02.03.2024", "\"2024-03-02\""),
              ABSENT("NaT")),
        READS(COLUMN, CELL("1/31/2024 1:05 PM", "\"2024-01-31T13:05:00\""),
              CELL("3/2/2024 12:00:01 am", "\"2024-03-02T00:00:01\"")),
        READS(COLUMN, CELL("2024/01/31", "\"2024-01-31\""), CELL("2 Mar 2024", "\"2024-03-02\""),
              CELL("February 29, 2024", "\"2024-02-29\""), CELL("05/05/2024", "\"2024-05-05\"")),
        READS(COLUMN, CELL("Wed, 31 Jan 2024 10:00:00 GMT", "\"2024-01-31T10:00:00Z\""),
              CELL("2024-01-31 10:00:00.25 +09:00", "\"2024-01-31T10:00:00.25+09:00\"")),
        READS(COLUMN, CELL("2024-01-31 10:00", "\"2024-01-31 10:00\""),
              CELL("2024-01-31T10:00:00.5Z", "\"2024-01-31T10:00:00.5Z\"")),
        READS(COLUMN, CELL("31. 1. 2024", "\"2024-01-31\""), CELL("02/Mar/2024", "\"2024-03-02\""),
              CELL("2024年4月5日", "\"2024-04-05\"")),
        REFUSES("--date-order excel", "vector;Order Date", {"[1];45413"}, {"[1];45414,5"},
                {"[1];"}),
        REFUSES("--number-columns", "vector;createdAt", {"[1];45413.25"}),
        READS("vector;salary", {"[1];45413", "[1] {\"salary\":45413}"}),
        READS("vector;date", {"[1];2024", "[1] {\"date\":2024}"},
              {"[1];1714521600", "[1] {\"date\":1714521600}"}),
        REFUSES("--date-order", COLUMN, {"[1];01.02.2024"}, {"[1];02.03.2024"}),
        REFUSES("--date-order", COLUMN, {"[1];31/01/2024"}, {"[1];01/31/2024"}),
        REFUSES("\"31.02.2024\" does not fit", COLUMN, {"[1];31.01.2024"}, {"[1];31.02.2024"}),
        REFUSES("\"soon\" does not fit", COLUMN, {"[1];2024-01-31"}, {"[1];soon"}),
    };
    assert_in_any_order(examples, AKIN_COUNT(examples));
}

TEST(a_zone_needs_an_offset) {
    static const example examples[] = {
        READS(COLUMN, CELL("2024-05-01 09:00:00 +0900 JST", "\"2024-05-01T09:00:00+0900\""),
              CELL("2024-05-01 09:00:00.123456789 +0000 UTC m=+0.000012",
                   "\"2024-05-01T09:00:00.123456789+0000\""),
              CELL("2024-05-01 09:00:00 +0400 +04", "\"2024-05-01T09:00:00+0400\""),
              CELL("2024-05-01T09:00-04:00[America/New_York]", "\"2024-05-01T09:00:00-04:00\"")),
        READS(COLUMN,
              CELL("Wed May 01 2024 09:00:00 GMT+0900 (Japan Standard Time)",
                   "\"2024-05-01T09:00:00+0900\""),
              CELL("13/05/2030 09:00 GMT+5:30", "\"2030-05-13T09:00:00+05:30\""),
              CELL("Wed May  1 09:00:00 UTC 2024", "\"2024-05-01T09:00:00Z\""),
              CELL("2024-05-01 09:00 utc", "\"2024-05-01T09:00:00Z\"")),
        READS(COLUMN, CELL("2024-05-01 09:00 Lunch", "\"2024-05-01 09:00 Lunch\""),
              CELL("2024-05-01 09:00:00 +0900 INFO up", "\"2024-05-01 09:00:00 +0900 INFO up\"")),
        REFUSES("--text-columns 'c'", COLUMN, {"[1];13/05/2030 09:00:00 CEST"}),
        REFUSES("zone's name", COLUMN, {"[1];2024-05-01 09:00:00 PST"}, {"[1];2024-05-01"}),
        REFUSES("zone's name", COLUMN, {"[1];2024-05-01 9:00 pm est"}),
        REFUSES("zone's name", COLUMN, {"[1];2024-05-01 09:00:00 Europe/Paris"}),
        REFUSES("zone's name", COLUMN, {"[1];2024-05-01 09:00 Pacific Standard Time"}),
        REFUSES("zone's name", COLUMN, {"[1];Wed May 01 09:00:00 CEST 2024"}),
        REFUSES("zone's name", COLUMN, {"[1];2024-05-01 09:00-10:00 CEST"}),
    };
    assert_in_any_order(examples, AKIN_COUNT(examples));
}

TEST(a_file_cut_within_its_last_date_is_refused) {
    static const char *const dates[] = {"2024-05-21", "2024-05-21 10:30:15.25+09:00",
                                        "5/21/2024 10:30 PM", "21 May 2024 10:30"};
    for (size_t i = 0; i < AKIN_COUNT(dates); i++) {
        char text[128];
        int length =
            snprintf(text, sizeof text, "id,vector,d\na,[1],%s\nb,[2],%s", dates[i], dates[i]);
        ASSERT_CONTAINS(rows_of_text("a", text, NO_OPTIONS), "[2] {\"d\":\"2024-05-21");
        for (size_t cut = 1; cut < strlen(dates[i]); cut++) {
            text[--length] = 0;
            ASSERT_REFUSED(rows_of_text("a", text, NO_OPTIONS), "line ");
        }
    }
    ASSERT_REFUSED(
        rows_of_text("a", "id,vector,d\na,\"[1,2]\",2024-05-13\nb,\"[1,2]\",2024-05-2", NO_OPTIONS),
        "line 3: the file seems cut short");
    ASSERT_CONTAINS(rows_read("a", OPTIONS(.text.keeps_last_row = true)), "2024-05-02");
    ASSERT_CONTAINS(rows_of_text("a", "vector,d\n[1],1/31/2024\n[2],2/1/2024", NO_OPTIONS),
                    "2024-02-01");
    ASSERT_CONTAINS(rows_of_text("a", "vector,d\n[1],2024-05-13\n[2],", NO_OPTIONS), "; [2]");
}

TEST(the_dates_of_mongoexport_become_iso_dates) {
    static const example examples[] = {
        READS("",
              {"{\"_id\":7,\"vector\":[1],\"d\":{\"$date\":\"2024-05-01T00:00:00Z\"}}",
               "7 [1] {\"d\":\"2024-05-01T00:00:00Z\"}"},
              {"{\"_id\":7,\"vector\":[1],\"d\":[{ \"$date\": {\"$numberLong\": \"-1\"} }]}",
               "7 [1] {\"d\":[\"1969-12-31T23:59:59.999Z\"]}"},
              {"{\"_id\":7,\"vector\":[1],\"d\":{\"on\":{\"$date\":1500}}}",
               "7 [1] {\"d\":{\"on\":\"1970-01-01T00:00:01.500Z\"}}"},
              {"{\"_id\":7,\"vector\":[1],\"d\":{\"$date\":0,\"n\":1}}",
               "7 [1] {\"d\":{\"$date\":0,\"n\":1}}"}),
        READS("", {"{\"_id\":7,\"vector\":[1],\"$date\":0}", "7 [1] {\"$date\":0}"}),
        REFUSES("relaxed", "",
                {"{\"_id\":{\"$oid\":\"65a\"},\"embedding\":[{\"$numberDouble\":\"1.0\"}]}"}),
        REFUSES("relaxed", "", {"{\"vector\":[{\"$numberInt\":\"1\"},{\"$numberInt\":\"2\"}]}"}),
    };
    assert_in_any_order(examples, AKIN_COUNT(examples));
}

TEST(a_row_beyond_the_first_mebibyte_counts_like_any_other) {
    RUN("(echo id,zip,on,vector; seq 99 | sed \"s/$/,10001,02.03.2024,[1$(printf '%12000s')]/\"; "
        "echo '007,02134,31.01.2024,[2]') >a.csv");
    const char *first = "\"1\" [1] {\"zip\":\"10001\",\"on\":\"2024-03-02\"}; ";
    ck_assert_mem_eq(rows_read("a.csv", NO_OPTIONS), first, strlen(first));
    ck_assert_mem_eq(rows_piped("a.csv", NO_OPTIONS), first, strlen(first));
    RUN("(seq 2000 2098 | sed \"s/$/ 0.5$(printf '%12000s')1/\"; seq 99 | sed 's/.*/w& 2 3/') "
        ">a.txt");
    ck_assert_mem_eq(rows_piped("a.txt", NO_OPTIONS), "\"2000\" [0.5 1]; ", 16);
}

TEST(a_file_cut_within_its_last_number_is_refused) {
    static const char *const files[] = {"x,y\n1,2.5e-05\n2,3.5e-05\n3,7.5e-05",
                                        "a 1 2.5e-05\nb 2 3.5e-05\nc 3 7.5e-05",
                                        "id,vector\na,1 2.5e-05\nb,2 3.5e-05\nc,3 7.5e-05"};
    for (size_t i = 0; i < AKIN_COUNT(files); i++) {
        char text[128];
        ASSERT_CONTAINS(rows_of_text("a", files[i], NO_OPTIONS), "[3 7.5e-05]");
        for (int cut = 1; cut <= (int)strlen("7.5e-05"); cut++) {
            snprintf(text, sizeof text, "%.*s", (int)strlen(files[i]) - cut, files[i]);
            ASSERT_REFUSED(rows_of_text("a", text, NO_OPTIONS), "line ");
        }
    }
    ASSERT_REFUSED(rows_of_text("a", "x,y\n1,2\n3,7.5e-", NO_OPTIONS), "line 3: \"y\"");
    RUN("seq -f '0.5,%.4f' 9 | head -c -2 >a.csv");
    ASSERT_REFUSED(rows_read("a.csv", NO_OPTIONS), "line 9: the file seems cut short");
    ASSERT_CONTAINS(rows_read("a.csv", OPTIONS(.text.keeps_last_row = true)), "[0.5 9]");
    ck_assert_str_eq(rows_of_text("a", "x,y\n1,0.25\n2,0.75\n4,1", NO_OPTIONS),
                     "[1 0.25]; [2 0.75]; [4 1]");
}

TEST(totals_are_refused_with_or_without_a_label) {
    ASSERT_REFUSED(rows_of_text("a", "id,x,y\n1,1,2\n2,3,4\nSUM:,4,6\n", NO_OPTIONS),
                   "line 4: it looks like totals");
    ASSERT_REFUSED(rows_of_text("a", "x,y\n1,2\n3,4\n5,6\n7.004,8\n16,20\n", NO_OPTIONS),
                   "line 6: it looks like totals");
    ASSERT_REFUSED(rows_of_text("a", "id,x,y\na,1,2\nb,3,4\nSum,4,6\nCount,2,2\n", NO_OPTIONS),
                   "line 4: it looks like totals");
    ASSERT_REFUSED(rows_of_text("a", "id,x,y\na,1,2\nb,3,4\nTotale,4,6\n", NO_OPTIONS),
                   "line 4: it looks like totals");
    ck_assert_str_eq(rows_of_text("a", "id,x,y\na,1,0\ntotal,0,1\nb,1,1\n", NO_OPTIONS),
                     "\"a\" [1 0]; \"total\" [0 1]; \"b\" [1 1]");
}

TEST(totals_are_refused_wherever_they_stand) {
    static const example examples[] = {
        REFUSES("looks like totals", "id,x,y", {"Total,9,12"}, {"a,1,2"}, {"b,3,4"}, {"c,5,6"}),
        REFUSES("looks like totals", "id;x;y", {"average;3;4"}, {"a;1;2"}, {"b;2;5"}, {"c;6;5"}),
        REFUSES("looks like totals", "", {"Total 4.5 6"}, {"cat 1 2"}, {"dog 3.5 4"}),
        REFUSES("looks like totals", "", {"sum\t4.5\t6"}, {"cat\t1\t2"}, {"dog\t3.5\t4"}),
        READS("", {"total 0.5 7", "\"total\" [0.5 7]"}, {"mean 1 2", "\"mean\" [1 2]"},
              {"the 3 4", "\"the\" [3 4]"}),
    };
    assert_in_any_order(examples, AKIN_COUNT(examples));
    ASSERT_REFUSED(rows_of_text("a", "x,y\n16,20\n1,2\n3,4\n5,6\n7,8\n", NO_OPTIONS),
                   "line 2: it looks like totals");
    ASSERT_REFUSED(rows_of_text("a", "id,x,y\nTotal,90,70\na,1,2\n", NO_OPTIONS), "--skip-lines 2");
    ASSERT_CONTAINS(rows_of_text("a", "id,x,y\nsum,9,7\na,1,2\nb,3,4\n", NO_OPTIONS),
                    "\"sum\" [9 7]");
    ASSERT_CONTAINS(rows_of_text("a", "16 20\n1 2\n3 4\n5 6\n7 8\n", NO_OPTIONS), "[16 20]; [1 2]");
}

TEST(a_failed_row_is_no_header_even_if_the_dimension_fits) {
    const char *text = "a,oops,bad\nb,1,2\nc,3,4\n";
    ASSERT_REFUSED(rows_of_text("a", text, OPTIONS(.default_dim = 2)),
                   "line 1 could be the header");
    ck_assert_str_eq(rows_of_text("a", "id,height,width\nb,1,2\n", OPTIONS(.default_dim = 2)),
                     "\"b\" [1 2]");
    ck_assert_str_eq(
        rows_of_text("a", "height,width\n1,2\n", OPTIONS(.vector_name = "height:width")), "[1 2]");
    ck_assert_str_eq(rows_of_text("a", "name,price,features\nb,5,[1 2]\n", NO_OPTIONS),
                     "[1 2] {\"name\":\"b\",\"price\":5}");
}

TEST(gzip_may_be_padded_with_zeros) {
    RUN("(echo 0.5,1 | gzip; head -c 999 /dev/zero) >a.gz; (cat a.gz; echo junk) >b.gz");
    ck_assert_str_eq(rows_read("a.gz", NO_OPTIONS), "[0.5 1]");
    ASSERT_REFUSED(rows_read("b.gz", NO_OPTIONS), "damaged");
}

TEST(json_may_nest_its_vectors_or_be_one_object) {
    const char *batch = "{\"id\": 1, \"body\": {\"data\": [{\"embedding\": [1, 2], \"n\": 0}]}}";
    ASSERT_REFUSED(rows_of_text("a", batch, NO_OPTIONS), "(body.data.0.embedding)");
    ck_assert_str_eq(rows_read("a", OPTIONS(.vector_name = "body.data.0.embedding")),
                     "1 [1 2] {\"body\": {\"data\": [{\"n\": 0}]}}");
    const cli_reader_options map = {.format = cli_format_from_name("json-map")};
    ck_assert_str_eq(
        rows_of_text("a", "{\"a}\": {\"emb\": [1], \"n\": 2},\n\"b\": {\"emb\": [3]}}", map),
        "\"a}\" [1] {\"n\": 2}; \"b\" [3]");
    ck_assert_str_eq(
        rows_of_text("a", "{\"0\":{\"id\":7,\"vector\":[1]},\"1\":{\"id\":9,\"vector\":[2]}}", map),
        "7 [1]; 9 [2]");
    ASSERT_REFUSED(rows_of_text("a", "{\"0\":{\"id\":7,\"id\":8,\"vector\":[1]}}", map), "twice");
    ASSERT_REFUSED(rows_of_text("a", "{\"a\": [1],\n\"b\": 7}", map), "line 2");
    ASSERT_REFUSED(rows_of_text("a", "{\"a\": [1]", map), "the file ends");
}
