/* Work that borrows or outgrows scratch, in a store with little room. */
#include "tests/support/daemon.h"
#include "tests/support/shell.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

#define ONES(bytes, name) "head -c " bytes " /dev/zero | tr '\\0' '\\1' >" name ".u8"
#define FILL "for i in $(seq 99); do akin add full$i rows.u8 --dim 8192 --ephemeral || break; done"

static test_daemon akind;

static void start(const char *setting) {
    shell_start_daemon_on_backend(&akind, setting);
    RUN(ONES("8192", "rows"));
}

TEST(rows_need_not_wait_for_borrowed_scratch, .on = ON_EVERY_BACKEND) {
    start("memory.limit=64MiB");
    RUN(ONES("8000", "many") " && akin add c many.u8 --dim 1 && " FILL "; akin info full2");
    RUN("for i in $(seq 99); do akin drop full$i || break; done");
    pid_t hopfield = shell_start("exec akin hopfield c many.u8 --beta 1 --steps 100000 -o out.npy");
    shell_until(
        "akin status --json | grep '\"hopfield\", \"priority\": \"high\", \"jobs\": [1-9]'");
    RUN("akin add full1 rows.u8 --dim 8192 --ephemeral && akin add full2 rows.u8 --dim 8192 "
        "--ephemeral");
    ck_assert(kill(hopfield, SIGTERM) == 0 && waitpid(hopfield, NULL, 0) == hopfield);
    test_daemon_finish(&akind, NULL);
}

TEST(a_wide_field_without_weight_still_gets_its_scores, .on = ON_EVERY_BACKEND) {
    start("memory.limit=64MiB");
    RUN(ONES("8800", "a") " && " ONES("2252800", "b"));
    RUN("akin create c --field a:8:dot:u8 --field b:2048:dot:u8 && akin add c a=a.u8 b=b.u8");
    ASSERT_PRINTS(
        "akin graph c -k 1 --weight b=0 --field-scores --json | grep -c '8, \"b\": 2048}'",
        "1100\n");
    test_daemon_finish(&akind, NULL);
}

TEST(the_widest_rows_have_a_graph_in_a_full_store, .on = ON_CPU) {
    start("memory.limit=400MiB");
    RUN(ONES("32768", "wide") " && akin create c $(seq -f '--field f%g:16384:dot:u8' 12)");
    RUN("akin add c $(seq -f f%g=wide.u8 12) && " FILL);
    ASSERT_MENTIONS("akin graph c -k 1 --json", "{\"id\": 0, \"score\": 196608}");
    test_daemon_finish(&akind, NULL);
}
