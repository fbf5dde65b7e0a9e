/* Filters on names that stand for a row's id or its vectors, and not for an attribute. */
#include "tests/support/shell.h"

TEST(mongodbs_name_for_the_id_is_the_id_where_no_attribute_has_it, .on = ON_CPU) {
    RUN("printf '{\"_id\": {\"$oid\": \"%s\"}, \"vector\": [1]}\\n' a b c | akin add docs - && "
        "echo '{\"id\": \"d\", \"_id\": \"e\", \"vector\": [1]}' | akin add docs -");
    ASSERT_PRINTS("akin count docs --where '{\"_id\": {\"$in\": [\"b\", \"d\"]}}'", "1\n");
    ASSERT_PRINTS("akin count docs --where '{\"_id\": {\"$gt\": \"a\"}}'", "3\n");
    ASSERT_PRINTS("akin count docs --where '{\"_id\": {\"$exists\": true}}'", "1\n");
    RUN("akin delete docs --where '{\"_id\": {\"$nin\": [\"a\", \"b\"]}}' && "
        "akin delete docs --where '{\"id\": {\"$ne\": \"a\"}}'");
    ASSERT_PRINTS("akin export docs -", "{\"id\": \"a\", \"vector\": [1]}\n");
}

TEST(ids_of_the_other_kind_cannot_be_spared, .on = ON_CPU) {
    RUN("printf 'id,x\\n7,1\\n8,2\\n' >in; akin add numbers in && akin add words in --string-ids");
    ASSERT_COMPLAINS("akin delete numbers --where '{\"id\": {\"$ne\": \"7\"}}'", 1, "are integers");
    ASSERT_COMPLAINS("akin delete numbers --where '{\"$not\": {\"_id\": \"7\"}}'", 1, "integers");
    ASSERT_COMPLAINS("akin delete words --where '{\"id\": {\"$nin\": [7, 9]}}'", 1, "are strings");
    ASSERT_COMPLAINS("akin delete words --where '{\"_id\": {\"$ne\": {\"$oid\": \"7\"}}}'", 1,
                     "are strings");
    ASSERT_PRINTS("akin count numbers --where '{\"id\": {\"$nin\": [7.0, \"8\"]}}'", "1\n");
    ASSERT_PRINTS("akin count numbers --where '{\"id\": \"7\"}'", "0\n");
    ASSERT_PRINTS("akin count numbers && akin count words", "2\n2\n");
}

TEST(a_fields_name_is_refused_unless_some_row_has_it_as_an_attribute, .on = ON_CPU) {
    RUN("seq 5000 >v.txt; (echo text; echo a; seq 4999 | sed 's/.*/-/') >meta.csv; "
        "akin add docs image=v.txt text=v.txt --metric l2 --meta meta.csv --missing -");
    ASSERT_COMPLAINS("akin delete docs --where '{\"image\": {\"$exists\": false}}'", 1,
                     "\"image\" names the rows' vectors");
    ASSERT_COMPLAINS("akin count docs --where '{\"vector\": null}'", 1, "rows' vectors");
    const char *count = "akin count docs --where '{\"text\": null}'";
    ASSERT_PRINTS(count, "4999\n");
    RUN("akin delete docs --where '{\"id\": 4999}'");
    ASSERT_PRINTS(count, "4998\n");
    RUN("akin delete docs --where '{\"id\": 0}'");
    ASSERT_COMPLAINS(count, 1, "\"text\" names the rows' vectors");
}
