#include "daemon/config.h"
#include "tests/support/run.h"
#include "tests/support/test.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static akin_config config, defaults;

static akin_status load_text(const char *text, akin_error *err) {
    akin_config_defaults(&config);
    test_write_text(test_path("akind.conf"), text);
    return akin_config_load(&config, test_path("akind.conf"), err);
}

static bool is_default(void) {
    akin_config_defaults(&defaults);
    return memcmp((const char *)&config, (const char *)&defaults, sizeof config) == 0;
}

TEST(the_shipped_file_has_every_key_at_its_default) {
    akin_error err;
    int file = open(test_source_path("config/akind.conf"), O_RDONLY);
    char *text = test_read_all(file, NULL);
    ASSERT_OK(load_text(text, &err));
    ck_assert(is_default());
    for (size_t i = 0; akin_config_key(i); i++) {
        const char *key = akin_config_key(i), *dot = strchr(key, '.');
        char heading[64], line[64];
        snprintf(heading, sizeof heading, "[%.*s]", (int)(dot - key), key);
        snprintf(line, sizeof line, "\n%s = ", dot + 1);
        ASSERT_CONTAINS(text, heading);
        ASSERT_CONTAINS(strstr(text, heading), line);
    }
    free(text);
    close(file);
}

TEST(files_are_read_as_people_write_them) {
    akin_error err;
    char text[1024];
    snprintf(text, sizeof text,
             "\xEF\xBB\xBF# %300s\r\n[Daemon]\r\n  Backend = CPU   # no card\r\n\r\n"
             "\tsocket = \"/tmp/a#b c\" ; quoted\r\n[cuda]\ngraphs: false\n[memory]\nlimit=1.5 GiB",
             "a long comment");
    ASSERT_OK(load_text(text, &err));
    ck_assert_int_eq(config.backend, AKIN_BACKEND_CPU);
    ck_assert_str_eq(config.socket, "/tmp/a#b c");
    ck_assert(!config.cuda.graphs);
    ck_assert_uint_eq(config.memory_limit, 3 * AKIN_GIB / 2);
}

TEST(a_bad_line_is_named_and_nothing_is_applied) {
    akin_error err;
    char text[1024];
    ASSERT_FAILS(load_text("[cpu]\nthreads = 2\n\nthread = 3\n", &err), AKIN_INVALID,
                 "line 4: unknown setting \"cpu.thread\"");
    ck_assert(is_default());
    ASSERT_FAILS(load_text("[cpu]\nthreads\n", &err), AKIN_INVALID, "line 2: expected");
    ASSERT_FAILS(load_text("threads = 2\n", &err), AKIN_INVALID, "unknown setting \"threads\"");
    snprintf(text, sizeof text, "[daemon]\ndata_dir = /%300s\n", "x");
    ASSERT_FAILS(load_text(text, &err), AKIN_INVALID, "line 2: a line may have at most");
    test_write_file(test_path("wide.conf"), "\xFF\xFE[\0c\0", 6);
    ASSERT_FAILS(akin_config_load(&config, test_path("wide.conf"), &err), AKIN_INVALID, "UTF-8");
    ASSERT_FAILS(akin_config_load(&config, test_path(""), &err), AKIN_INVALID, "Is a directory");
}

TEST(sizes_and_counts_are_read_whole_or_refused) {
    static const char *const same[] = {"67108864", "67108864B", "65536k", "64M", "64 MB", "64mib"};
    static const char *const bad[] = {"",       "64",  "-1G", "1e9",   "0x10G",    "1,5G",
                                      "64Mi B", "1GG", "nan", "1..5G", "99999999T"};
    akin_error err;
    for (size_t i = 0; i < AKIN_COUNT(same); i++) {
        akin_config_defaults(&config);
        ASSERT_OK(akin_config_set(&config, "memory.limit", same[i], &err));
        ck_assert_uint_eq(config.memory_limit, 64 * AKIN_MIB);
    }
    for (size_t i = 0; i < AKIN_COUNT(bad); i++)
        ASSERT_FAILS(akin_config_set(&config, "memory.limit", bad[i], &err), AKIN_INVALID,
                     "a size such as 512MiB");
    ASSERT_FAILS(akin_config_set(&config, "cpu.threads", "1.5", &err), AKIN_INVALID, "1 to 4096");
    ASSERT_FAILS(akin_config_set(&config, "cpu.threads", "2K", &err), AKIN_INVALID, "1 to 4096");
    ASSERT_FAILS(akin_config_set(&config, "cuda.code", "pt", &err), AKIN_INVALID, "auto, ptx");
}
