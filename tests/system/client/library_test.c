/* libakin as another project meets it: its symbols, its needs, its header and its manual. */
#include "protocol/common.h"
#include "tests/support/run.h"
#include "tests/support/test.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static test_output run_tool(const char *const *argv) {
    test_output output = test_run((test_command){.argv = argv, .env = TEST_LIST("LC_ALL=C")});
    if (output.status == 127)
        test_skip(strtok(output.err, "\n"));
    ck_assert_msg(output.status == 0, "%s: %.4000s", argv[0], output.err);
    return output;
}

static const char *built(const char *name) {
    const char *path = test_build_path(name);
    if (access(path, F_OK) != 0)
        test_skip("the library is not beside the runner");
    return path;
}

static char *read_source(const char *name) {
    int fd = open(test_source_path(name), O_RDONLY | O_CLOEXEC);
    char *text = test_read_all(fd, NULL);
    close(fd);
    return text;
}

static size_t occurrences(const char *text, const char *words) {
    size_t count = 0;
    for (; (text = strstr(text, words)); text++)
        count++;
    return count;
}

TEST(the_exports_are_what_the_headers_declare) {
    char *api = read_source("include/akin.h"), *types = read_source("include/akin_types.h");
    test_output symbols = run_tool(TEST_LIST("nm", "-DP", "--defined-only", built("libakin.so")));
    size_t count = 0;
    for (char *line = strtok(symbols.out, "\n"); line; line = strtok(NULL, "\n"), count++) {
        char call[128];
        snprintf(call, sizeof call, "%.*s(", (int)strcspn(line, " "), line);
        ck_assert_msg(strncmp(call, "akin_", 5) == 0 && (strstr(api, call) || strstr(types, call)),
                      "exported: %s", line);
    }
    ck_assert_uint_eq(count, occurrences(api, "\nAKIN_API ") + occurrences(types, "\nAKIN_API "));
    test_output_free(&symbols);
    free(api);
    free(types);
}

TEST(it_needs_only_libc_msgpack_and_jansson) {
    test_output dynamic = run_tool(TEST_LIST("readelf", "-d", built("libakin.so")));
    static const char *const allowed[] = {"[libc.so", "[libmsgpack", "[libjansson", "[ld-linux",
                                          "[libasan", "[libubsan",   "[libtsan"};
    size_t known = 0;
    for (size_t i = 0; i < AKIN_COUNT(allowed); i++)
        known += occurrences(dynamic.out, allowed[i]);
    ck_assert_msg(occurrences(dynamic.out, "(NEEDED)") == known, "%.600s", dynamic.out);
    ASSERT_CONTAINS(dynamic.out, "[libakin.so.0]");
    test_output_free(&dynamic);
}

TEST(it_starts_no_threads_touches_no_signals_and_never_exits) {
    static const char *const banned[] = {" pthread_create@", " signal@", " sigaction@",
                                         " exit@",           " _exit@",  " abort@"};
    test_output imports = run_tool(TEST_LIST("nm", "-D", "--undefined-only", built("libakin.so")));
    ASSERT_CONTAINS(imports.out, " memfd_create@");
    for (size_t i = 0; i < AKIN_COUNT(banned); i++)
        ck_assert_msg(!strstr(imports.out, banned[i]), "it calls%s", banned[i]);
    test_output_free(&imports);
}

TEST(the_header_compiles_as_c99_and_as_cxx, .loops = 2) {
    test_write_text(test_path("user.c"),
                    "#include <akin.h>\n"
                    "akin_search_options options = AKIN_INIT(akin_search_options, .k = 5);\n");
    test_output output = run_tool(TEST_LIST(_i ? "c++" : "cc", "-x", _i ? "c++" : "c",
                                            _i ? "-std=c++2a" : "-std=c99", "-Wall", "-Wextra",
                                            "-pedantic", "-fsyntax-only", "-I",
                                            test_source_path("include"), test_path("user.c")));
    ck_assert_str_eq(output.err, "");
    test_output_free(&output);
}

/* The first block of C is a whole program, and the first block of text is what it prints. */
static char *block_of(const char *page, const char *fence) {
    const char *start = strstr(page, fence);
    ck_assert(start);
    start += strlen(fence);
    return strndup(start, strcspn(start, "`"));
}

#ifdef __SANITIZE_ADDRESS__
#define SANITIZERS "-fsanitize=address,undefined"
#else
#define SANITIZERS "-O2"
#endif

TEST(the_manuals_example_prints_what_it_says, .on = ON_CPU) {
    char *page = read_source("docs/library.md");
    char *source = block_of(page, "```c\n"), *expected = block_of(page, "```text\n");
    test_write_text(test_path("example.c"), source);
    test_output compiler =
        run_tool(TEST_LIST("cc", "-Wall", "-Werror", SANITIZERS, "-I", test_source_path("include"),
                           test_path("example.c"), built("libakin.so"), "-Xlinker", "-rpath",
                           "-Xlinker", test_build_path(""), "-o", test_path("example")));
    setenv("AKIN_SOCKET", test_socket(), true);
    test_output example = run_tool(TEST_LIST(test_path("example")));
    ck_assert_str_eq(example.out, expected);
    test_output_free(&compiler);
    test_output_free(&example);
    free(expected);
    free(source);
    free(page);
}
