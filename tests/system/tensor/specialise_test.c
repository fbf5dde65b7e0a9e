/* Compiling source for a request, the cache, and tuning. NVRTC is real, and the card emulated. */
#include "tests/system/tensor/modules.h"

#include <stdlib.h>

#define CACHED "ls data/kernels/*.code 2>/dev/null | wc -l"

static void launch_with_source(test_daemon *daemon) {
    unsetenv("CACHE_DIRECTORY");
    modules_prepare(RIGGED_EMULATED_CARD);
    test_write_text(test_path("modules/fit.cu"),
                    "static_assert(AKIN_COLS != 4, \"not four\");\n"
                    "extern \"C\" __global__ void fit(AKIN_T *out) { *out = AKIN_COLS; }\n");
    test_write_text(test_path("modules/fit.kernel"),
                    "code = fit.cu\ntypes = f32\nspecialise = cols\ninput = x: T[rows, cols]\n"
                    "output = T[]\narguments = output\nthreads = 1\nexample = rows=1, cols=3\n");
    modules_launch(daemon, false);
    if (strstr(RUN("akin kernels")->out, "needs NVRTC"))
        test_skip("there is no NVRTC");
}

TEST(source_is_compiled_once_for_each_shape_that_it_names) {
    test_daemon daemon;
    launch_with_source(&daemon);
    ASSERT_PRINTS(CACHED, "1\n");
    RUN("printf '1,2,3\\n4,5,6\\n' >tall.csv; echo 1,2 >two.csv; echo 1,2,3,4 >four.csv");
    ASSERT_PRINTS("akin run fit tall.csv >/dev/null; " CACHED, "1\n");
    ASSERT_PRINTS("akin run fit two.csv --dry >/dev/null; " CACHED, "1\n");
    ASSERT_PRINTS("akin run fit two.csv >/dev/null; " CACHED, "2\n");
    ASSERT_COMPLAINS("akin run fit four.csv", 1, "not four");

    /* A file that is written again gets another inode. */
    RUN("ls -i data/kernels >before");
    ck_assert_int_eq(rigged_end(&daemon), 0);
    modules_launch(&daemon, false);
    RUN("akin run fit two.csv && ls -i data/kernels | cmp - before");

    RUN("for file in data/kernels/*.code; do truncate -s -1 $file; done");
    modules_reload(&daemon, daemon.pid);
    RUN("akin run fit two.csv && ! ls -i data/kernels | cmp - before");

    RUN("echo '// changed' >>modules/fit.cu");
    modules_reload(&daemon, daemon.pid);
    ASSERT_PRINTS(CACHED, "3\n");
    ck_assert_int_eq(rigged_end(&daemon), 0);
}

TEST(the_cache_keeps_within_its_limit_and_may_be_unwritable) {
    test_daemon daemon;
    launch_with_source(&daemon);
    RUN("echo cache_bytes = $(($(cat data/kernels/*.code | wc -c) * 5 / 2)) >>akind.conf;"
        "head -c 99999 /dev/zero >data/kernels/notes.code");
    modules_reload(&daemon, daemon.pid);
    RUN("for n in 5 6 7 8; do akin run fill --param shape=1,$n --then fit || exit 1; done");
    ASSERT_PRINTS("rm data/kernels/notes.code && " CACHED, "2\n");

    RUN("echo cache = $PWD/x.csv/cache >>akind.conf");
    modules_reload(&daemon, daemon.pid);
    RUN("akin run fit x.csv");
    ASSERT_CONTAINS(test_daemon_log(&daemon), "cannot write in kernels.cache");
    ck_assert_int_eq(rigged_end(&daemon), 0);
}

TEST(source_that_cannot_be_compiled_is_reported_with_the_log) {
    test_daemon daemon;
    launch_with_source(&daemon);
    RUN("sed -i 's/= AKIN_COLS/= nothing/' modules/fit.cu");
    modules_reload(&daemon, daemon.pid);
    ASSERT_MENTIONS("akin kernels", "fit.cu(2): error: identifier \"nothing\" is undefined");
    RUN("echo without = nvrtc >>akind.conf");
    modules_reload(&daemon, daemon.pid);
    ASSERT_MENTIONS("akin kernels", "CUDA source needs NVRTC: kernels.without names it");
    RUN("akin run scale x.csv");
    ck_assert_int_eq(rigged_end(&daemon), 0);
}

/* On the emulated card, 512 threads to a block are the fastest. */
TEST(tuning_keeps_the_fastest_block_until_the_code_changes) {
    test_daemon daemon;
    unsetenv("CACHE_DIRECTORY");
    modules_prepare(RIGGED_EMULATED_CARD);
    modules_launch(&daemon, false);
    ASSERT_MENTIONS("akin --json kernels scale", "\"block\": 256");
    RUN("akin kernels --tune scale relu");
    ASSERT_COMPLAINS("akin kernels --tune gemm", 1, "gemm");
    ck_assert_int_eq(rigged_end(&daemon), 0);
    modules_launch(&daemon, false);
    ASSERT_MENTIONS("akin --json kernels scale", "\"block\": 512");
    ASSERT_MENTIONS("akin --json kernels relu", "\"block\": 512");
    ASSERT_MENTIONS("akin --json kernels tanh", "\"block\": 256");
    RUN("echo '// changed' >>modules/scale.ptx");
    modules_reload(&daemon, daemon.pid);
    ASSERT_MENTIONS("akin --json kernels scale", "\"tuned\": false");
    ck_assert_int_eq(rigged_end(&daemon), 0);
}
