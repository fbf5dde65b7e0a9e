/* The test runner. Check runs one test at a time, in a process of its own; between two tests the
 * runner renews the folder and looks after the shared daemon. Several runners may share out the
 * suites, each with a folder and a daemon of its own. */
#include "protocol/common.h"
#include "tests/support/run.h"
#include "tests/support/runner.h"

#include <getopt.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TIMEOUT_SECONDS = 120, MOST_BACKENDS = 16 };

static const char usage[] =
    "usage: akin-tests [--backend NAME]... [--jobs N] [--list] [PATTERN...]\n"
    "\n"
    "Runs the tests whose SUITE/TEST contains a PATTERN, or all of them.\n"
    "^PATTERN leaves out those that contain it.\n"
    "\n"
    "  --backend NAME   cpu-avx2, cpu-avx512, cpu-plain, cuda, cuda-hopper, cuda-portable,\n"
    "                   cuda-ptx, or none for the tests that need no shared daemon\n"
    "  --jobs N         runs so many suites at once\n"
    "  --list           names the tests and runs nothing\n"
    "\n"
    "  AKIN_TEST_DATA=FOLDER   holds the data sets\n"
    "  AKIN_TEST_GPU=1         fails, rather than skips, without a GPU\n"
    "  AKIN_TEST_LARGE=1       runs the tests of many gigabytes on the CPU too\n"
    "  AKIN_TEST_ROUNDS=N      how often the crash tests kill the daemon or fill its disk\n"
    "  AKIN_TEST_SEED=N        gives the model test other operations\n"
    "  AKIN_TEST_SECONDS=N     how long the soak test runs\n";

static test_case *tests; /* Sorted by file, then line. */

static struct {
    const char *backends[MOST_BACKENDS];
    size_t backend_count;
    char **patterns;
    long jobs;
    bool list;
} wanted;

static struct {
    atomic_int totals[TEST_SKIPPED + 1];
    atomic_int next_suite;
} * all_runners;

/* Returns whether this runner is to run the next suite. All runners visit the suites in the same
 * order, and exactly one claims each. */
static bool takes_suite(void) {
    static int passed, taken = -1;
    if (taken < passed)
        taken = all_runners->next_suite++;
    return passed++ == taken;
}

static bool precedes(const test_case *a, const test_case *b) {
    int order = strcmp(a->check.file, b->check.file);
    return order ? order < 0 : a->check.line < b->check.line;
}

void test_register(test_case *test) {
    test_case **link = &tests;
    while (*link && precedes(*link, test))
        link = &(*link)->next;
    test->next = *link;
    *link = test;
}

void test_skip(const char *reason) {
    ck_abort_msg(TEST_SKIP_MARK "%s", reason);
    abort();
}

typedef struct {
    char suite[64], full[256];
} test_name;

/* The suite of tests/system/client/client_test.c is "client". */
static test_name name_of(const test_case *test) {
    const char *file = basename(test->check.file), *suffix = strstr(file, "_test.c");
    test_name name;
    snprintf(name.suite, sizeof name.suite, "%.*s",
             (int)(suffix ? (size_t)(suffix - file) : strcspn(file, ".")), file);
    snprintf(name.full, sizeof name.full, "%s/%s", name.suite, test->check.name);
    return name;
}

static const char *backend_name(const test_backend *backend) {
    return backend ? backend->name : "none";
}

static int loops_of(const test_case *test) {
    return test->loops > 0 ? test->loops : 1;
}

static bool runs_on(const test_case *test, const test_backend *backend) {
    if (!backend || test->on == ON_NO_BACKEND)
        return !backend && test->on == ON_NO_BACKEND;
    if (backend->gpu)
        return test->on != ON_CPU;
    if (backend == test_main_cpu_backend())
        return test->on != ON_EVERY_GPU_BACKEND;
    return test->on == ON_EVERY_BACKEND && !test->large &&
           test_is_worth_repeating(backend, name_of(test).full);
}

static bool matches(const test_case *test) {
    test_name name = name_of(test);
    bool is_narrowed = false, is_named = false;
    for (char **pattern = wanted.patterns; *pattern; pattern++) {
        bool excludes = **pattern == '^', fits = strstr(name.full, *pattern + excludes);
        if (excludes && fits)
            return false;
        is_narrowed |= !excludes;
        is_named |= fits;
    }
    return is_named || !is_narrowed;
}

static const test_case *first_chosen(const test_case *test, const test_backend *backend) {
    while (test && !(runs_on(test, backend) && matches(test)))
        test = test->next;
    return test;
}

static const char *reason_to_skip(const test_case *test, const test_backend *backend) {
    if (test->needs_data && !test_has_data())
        return "AKIN_TEST_DATA is not a folder";
    if (test->large && !(backend && backend->gpu) && !getenv("AKIN_TEST_LARGE"))
        return "it needs many gigabytes; set AKIN_TEST_LARGE=1";
    return NULL;
}

static test_outcome report_result(TestResult *result, const char *label) {
    const char *message = tr_msg(result);
    if (tr_rtype(result) == CK_PASS)
        return TEST_PASSED;
    if (strncmp(message, TEST_SKIP_MARK, strlen(TEST_SKIP_MARK)) == 0) {
        printf("%s %s\n", label, message);
        return TEST_SKIPPED;
    }
    printf("FAILED: %s\n  %s%s:%d: %s\n", label, tr_rtype(result) == CK_ERROR ? "after " : "",
           tr_lfile(result), tr_lno(result), message);
    return TEST_FAILED;
}

static SRunner *prepare(const test_case *test, const test_backend *backend, int loop) {
    Suite *suite = suite_create(test->check.file);
    TCase *single = tcase_create(test->check.name);
    tcase_set_timeout(single, test->timeout ? test->timeout : TIMEOUT_SECONDS);
    if (backend)
        tcase_add_checked_fixture(single, test_drop_collections, NULL);
    tcase_add_loop_test(single, &test->check, loop, loop + 1);
    suite_add_tcase(suite, single);
    SRunner *runner = srunner_create(suite);
    srunner_set_fork_status(runner, CK_FORK);
    return runner;
}

static test_outcome run_once(const test_case *test, const test_backend *backend, int loop) {
    char label[320];
    int length =
        snprintf(label, sizeof label, "%-14s%s", backend_name(backend), name_of(test).full);
    if (test->loops)
        snprintf(label + length, sizeof label - (size_t)length, "[%d]", loop);
    const char *reason = reason_to_skip(test, backend);
    if (reason) {
        printf("%s " TEST_SKIP_MARK "%s\n", label, reason);
        return TEST_SKIPPED;
    }
    if (backend && test_start_shared_daemon(backend, &reason) != TEST_PASSED) {
        printf("FAILED: %s\n  akind did not start again\n", label);
        return TEST_FAILED;
    }

    test_renew_test_folder();
    SRunner *runner = prepare(test, backend, loop);
    srunner_run(runner, test->check.file, test->check.name, CK_SILENT);
    TestResult **results = srunner_results(runner);
    test_outcome outcome = report_result(results[0], label);
    /* After a crash or a timeout the daemon may be stuck, so the next test gets a new one. */
    bool suspect = tr_rtype(results[0]) == CK_ERROR || test_shared_daemon_has_died();
    free(results);
    srunner_free(runner);
    if (suspect && !test_stop_shared_daemon()) {
        printf("  during %s\n", label);
        return TEST_FAILED;
    }
    return outcome;
}

/* Returns the first selected test of the next file. */
static const test_case *after_suite(const test_case *first, const test_backend *backend) {
    const test_case *test = first;
    while (test && strcmp(test->check.file, first->check.file) == 0)
        test = first_chosen(test->next, backend);
    return test;
}

/* `start` is the outcome of starting the shared daemon. Returns how many tests there are. */
static int run_suite(const test_case *first, const test_backend *backend, test_outcome start) {
    const test_case *end = after_suite(first, backend);
    double began = akin_now();
    int count = 0, passed = 0;
    for (const test_case *test = first; test != end; test = first_chosen(test->next, backend)) {
        for (int loop = 0; loop < loops_of(test); loop++, count++) {
            test_outcome outcome = start == TEST_PASSED ? run_once(test, backend, loop) : start;
            all_runners->totals[outcome]++;
            passed += outcome == TEST_PASSED;
        }
    }
    if (start == TEST_PASSED)
        printf("%-14s%-24s%4d passed %7.2f s\n", backend_name(backend), name_of(first).suite,
               passed, akin_now() - began);
    return count;
}

static void run_backend(const test_backend *backend) {
    const char *reason = NULL;
    test_outcome start = TEST_PASSED;
    int count = 0;
    for (const test_case *test = first_chosen(tests, backend); test;
         test = after_suite(test, backend)) {
        if (!takes_suite())
            continue;
        if (backend && count == 0)
            start = test_start_shared_daemon(backend, &reason);
        count += run_suite(test, backend, start);
    }
    if (start == TEST_PASSED)
        all_runners->totals[TEST_FAILED] += !test_stop_shared_daemon();
    if (backend && start == TEST_SKIPPED)
        printf("%-14s%d " TEST_SKIP_MARK "%s\n", backend->name, count, reason);
}

static void list_backend(const test_backend *backend) {
    for (const test_case *test = tests; (test = first_chosen(test, backend)); test = test->next)
        printf("%-14s%s\n", backend_name(backend), name_of(test).full);
}

static bool is_wanted(const test_backend *backend) {
    for (size_t i = 0; i < wanted.backend_count; i++)
        if (strcmp(wanted.backends[i], backend_name(backend)) == 0)
            return true;
    return wanted.backend_count == 0;
}

static void for_wanted_backends(void (*visit)(const test_backend *backend)) {
    if (is_wanted(NULL))
        visit(NULL);
    for (const test_backend *backend = test_every_backend; backend->name; backend++)
        if (is_wanted(backend))
            visit(backend);
}

static bool want_backend(const char *name) {
    const test_backend *backend = test_every_backend;
    while (backend->name && strcmp(backend->name, name) != 0)
        backend++;
    if ((!backend->name && strcmp(name, "none") != 0) || wanted.backend_count == MOST_BACKENDS)
        return false;
    wanted.backends[wanted.backend_count++] = name;
    return true;
}

static void read_arguments(int argc, char **argv) {
    static const struct option options[] = {
        {"backend", required_argument, NULL, 'b'},
        {"jobs", required_argument, NULL, 'j'},
        {"list", no_argument, NULL, 'l'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        if (option == 'l') {
            wanted.list = true;
        } else if (option == 'j') {
            wanted.jobs = strtol(optarg, NULL, 10);
        } else if (option != 'b' || !want_backend(optarg)) {
            fputs(usage, option == 'h' ? stdout : stderr);
            exit(option == 'h' ? 0 : 2);
        }
    }
    wanted.patterns = argv + optind;
}

_Noreturn static void be_runner(void) {
    test_make_run_folder();
    /* A test that names no socket must not find the user's own daemon. */
    setenv("AKIN_SOCKET", test_run_folder_path("nobody.sock"), true);
    for_wanted_backends(run_backend);
    test_remove_folder(test_run_folder_path(""));
    exit(0);
}

static void run_all(void) {
    all_runners =
        mmap(NULL, sizeof *all_runners, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (all_runners == MAP_FAILED)
        test_die("share memory");
    for (long job = 0; job == 0 || job < wanted.jobs; job++) {
        pid_t runner = fork();
        if (runner < 0)
            test_die("start a runner");
        if (runner == 0)
            be_runner();
    }
    for (int status; wait(&status) > 0;)
        all_runners->totals[TEST_FAILED] += status != 0;
}

int main(int argc, char **argv) {
    read_arguments(argc, argv);
    if (wanted.list) {
        for_wanted_backends(list_backend);
        return 0;
    }
    /* Unflushed output would be repeated by each test's process. */
    setvbuf(stdout, NULL, _IOLBF, 0);
    check_set_max_msg_size(16 * AKIN_KIB);
    run_all();

    const atomic_int *totals = all_runners->totals;
    bool none = totals[TEST_PASSED] + totals[TEST_FAILED] + totals[TEST_SKIPPED] == 0;
    if (none)
        puts("no test matches; --list names them all");
    printf("%d passed, %d failed, %d skipped\n", totals[TEST_PASSED], totals[TEST_FAILED],
           totals[TEST_SKIPPED]);
    return none || totals[TEST_FAILED] > 0;
}
