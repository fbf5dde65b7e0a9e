/* Kernel modules: what is checked, what is reported, and what a fault leads to. An emulated card
 * loads modules but runs none, so values are checked on a real one. */
#include "protocol/common.h"
#include "tests/support/small.h"
#include "tests/system/tensor/modules.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Each is the good module with its manifest and its code passed through a command. */
static const struct {
    const char *name, *manifest, *code, *words;
    rigged_device from; /* The simplest device that detects the flaw. */
} flawed[] = {
    {"wrong_entry", "sed 's/y = scale/y = scales/'", "cat", "no entry named scales; it has scale",
     RIGGED_CPU},
    {"cut_off", "cat", "head -c 400", "the PTX is cut off", RIGGED_CPU},
    {"cut_in_head", "cat", "head -c 90", "the PTX is cut off", RIGGED_CPU},
    {"empty_code", "cat", "head -c 0", "neither a fatbin, a cubin, nor PTX", RIGGED_CPU},
    {"narrow", "cat", "sed s/size.64/size\\ 32/", "lacks .address_size 64", RIGGED_CPU},
    {"too_few", "sed 's/, f32 factor//'", "cat", "has 4 parameters, but the manifest has 3",
     RIGGED_CPU},
    {"too_wide", "sed s/i32/i64/", "cat", "parameter 3 of the entry scale has 4 bytes", RIGGED_CPU},
    {"host_code", "cat", "cat /bin/sh", "not for a GPU", RIGGED_CPU},
    {"lost_code", "sed s/.ptx/.none/", "cat", "No such file", RIGGED_CPU},
    {"misspelt", "sed s/threads/treads/", "cat", "line 8: unknown key \"treads\"", RIGGED_CPU},
    {"no_example", "grep -v ^example", "cat", "lacks the key example", RIGGED_CPU},
    {"odd_size", "sed 's/s = all/s = all + more/'", "cat", "more is neither a size", RIGGED_CPU},
    {"swapped", "sed 's/i32 all/f32 all/'", "cat", "parameter 3 of the entry scale is an integer",
     RIGGED_CPU},
    {"no_output", "sed 's/= output, x/= x, x/'", "cat", "the arguments lack output", RIGGED_CPU},
    {"block_size", "sed s/all/block/g", "cat", "no size may be named block", RIGGED_CPU},
    {"bad-name", "cat", "cat", "letters, digits and _", RIGGED_CPU},
    {"new_target", "cat", "sed s/sm_75/sm_990/", "it has compute_990 PTX", RIGGED_EMULATED_CARD},
    {"new_version", "cat", "sed s/7.0/99.1/", "its .version is 99.1", RIGGED_EMULATED_CARD},
    {"bad_syntax", "cat", "sed s/mul.f32/mule.f32/", "line 24; error", RIGGED_REAL_CARD},
};

static const char *warning_of(const akin_value *listing, const char *name) {
    const akin_value *warnings = akin_value_get(listing, "warnings");
    char file[64];
    snprintf(file, sizeof file, "%s.kernel", name);
    for (size_t i = 0; i < akin_value_count(warnings); i++)
        if (!strcmp(akin_value_text(akin_value_get(akin_value_at(warnings, i), "file")), file))
            return akin_value_text(akin_value_get(akin_value_at(warnings, i), "message"));
    return "(none)";
}

static void report_flaws(rigged_device device) {
    test_daemon daemon;
    akin_value *listing;
    akin_error err;
    char script[512];
    modules_prepare(device);
    for (size_t i = 0; i < AKIN_COUNT(flawed); i++) {
        snprintf(script, sizeof script,
                 "cd modules; n=%s; sed s/scale.ptx/$n.ptx/ scale.kernel | %s >$n.kernel; "
                 "%s <scale.ptx >$n.ptx",
                 flawed[i].name, flawed[i].manifest, flawed[i].code);
        RUN(script);
    }
    RUN("mkfifo modules/pipe.kernel");
    modules_launch(&daemon, false);
    akin_client *client = test_daemon_connect(&daemon);
    ASSERT_OK(akin_kernel_list(client, &listing, &err));
    for (size_t i = 0; i < AKIN_COUNT(flawed); i++)
        ASSERT_CONTAINS(warning_of(listing, flawed[i].name),
                        (device >= flawed[i].from ? flawed[i].words : "(none)"));
    ASSERT_CONTAINS(warning_of(listing, "pipe"), "must be a regular file");
    ck_assert_str_eq(warning_of(listing, "scale"), "(none)");
    akin_value_free(listing);
    ASSERT_CONTAINS(test_daemon_log(&daemon), "warning: cut_off.kernel: ");
    ASSERT_MENTIONS("akin kernels", "the PTX is cut off");
    ASSERT_COMPLAINS("akin run cut_off x.csv", 1, "the module cut_off is not loaded");

    small_add(client, "c", AKIN_L2, AKIN_F32, 2, 1, FLOATS(0, 9));
    ck_assert_str_eq(small_find(client, 1, FLOATS(8), NULL), "1=1 0=8");
    ASSERT_MENTIONS("akin run scale x.csv --dry", "f32 [1, 3]");
    if (device == RIGGED_CPU)
        ASSERT_COMPLAINS("akin run scale x.csv", 1, "needs a GPU");
    else
        ASSERT_MENTIONS("akin --json run scale x.csv --param factor=3 --then sum",
                        (device == RIGGED_REAL_CARD ? "18" : "f32"));
    akin_close(client);
    ck_assert_int_eq(rigged_end(&daemon), 0);
}

TEST(bad_modules_are_each_reported_and_harm_nothing, .loops = 2) {
    report_flaws((rigged_device)_i);
}

TEST(bad_modules_are_each_reported_on_a_real_card, .on = ON_EVERY_GPU_BACKEND) {
    modules_run_once();
    report_flaws(RIGGED_REAL_CARD);
}

TEST(a_reload_follows_the_folder) {
    test_daemon daemon;
    modules_prepare(RIGGED_EMULATED_CARD);
    RUN("mv modules later");
    modules_launch(&daemon, false);
    ASSERT_MENTIONS("akin kernels", "cannot read kernels.folder: No such file");
    ASSERT_COMPLAINS("akin run scale x.csv", 1, "no kernel is named \"scale\"");
    RUN("mv later modules");
    modules_reload(&daemon, daemon.pid);
    RUN("akin run scale x.csv && ! akin kernels | grep kernels.folder");
    RUN("mv modules/scale.kernel modules/twice.kernel");
    modules_reload(&daemon, daemon.pid);
    RUN("akin run twice x.csv && ! akin run scale x.csv");

    /* A module keeps its name whatever akind has, and whether or not it loads. */
    RUN("mv modules/twice.kernel modules/relu.kernel");
    modules_reload(&daemon, daemon.pid);
    RUN("akin run relu x.csv --param factor=3 && rm modules/scale.ptx");
    modules_reload(&daemon, daemon.pid);
    ASSERT_COMPLAINS("akin run relu x.csv", 1, "the module relu is not loaded");
    ck_assert_int_eq(rigged_end(&daemon), 0);
}

TEST(a_request_is_held_to_the_manifest) {
    test_daemon daemon;
    modules_prepare(RIGGED_EMULATED_CARD);
    test_write_text(test_path("modules/pairs.kernel"),
                    "code = scale.ptx\nentry = scale\ntypes = f32\n"
                    "input = x: T[rows..., cols]\ninput = y: f32[rows..., 2 * cols]\n"
                    "param = k: integer\nrequire = k <= cols\nrequire = cols % 3 == 0\n"
                    "output = i64[rows..., up(cols, 2), k]\n"
                    "arguments = output, x, i32 k * 1000000000, f32 k\n"
                    "blocks = rows\nblock = 32\nshared = k * 200000\n"
                    "example = rows=2, cols=3, k=1\n");
    modules_launch(&daemon, false);
    RUN("echo 1,2,3,4,5,6 >y.csv; echo 1,2 >two.csv; echo 1,2,3,4 >four.csv");
    ASSERT_MENTIONS("akin run pairs x.csv y.csv --param k=2 --dry", "i64 [1, 2, 2]");
    static const char *const refused[][2] = {
        {"x.csv --param k=1", "given 1 input, but takes x, y"},
        {"x.csv y.csv", "needs the parameter \"k\""},
        {"x.csv y.csv --param k=1.5", "must be an integer"},
        {"x.csv x.csv --param k=1",
         "y is [1, 3], but must be f32[rows..., 2 * cols], which is [1, 6]"},
        {"x.csv y.csv --param k=4", "requires k <= cols"},
        {"two.csv four.csv --param k=1", "requires cols % 3 == 0"},
        {"x.csv y.csv --param k=-1", "the size k would be -1"},
        {"x.csv y.csv --param k=3", "3000000000, which is no i32"},
        {"x.csv y.csv --param k=2", "400000 bytes of shared memory"},
    };
    for (size_t i = 0; i < AKIN_COUNT(refused); i++) {
        char script[128];
        snprintf(script, sizeof script, "akin run pairs %s", refused[i][0]);
        ASSERT_COMPLAINS(script, 1, refused[i][1]);
    }
    ASSERT_COMPLAINS("akin run cast x.csv --param type=c64 --then scale", 1,
                     "step 2, scale: x is c64, but must be f32");
    ck_assert_int_eq(rigged_end(&daemon), 0);
}

TEST(a_block_that_does_not_fit_a_request_gives_way_to_a_smaller) {
    test_daemon daemon;
    modules_prepare(RIGGED_EMULATED_CARD);
    RUN("cd modules; echo 'shared = block * all' >>scale.kernel; sed -i s/100000/10/ scale.kernel");
    modules_launch(&daemon, false);
    RUN("akin run fill --param shape=3000 --then scale");
    ASSERT_COMPLAINS("akin run fill --param shape=4000 --then scale", 1,
                     "64 threads and 256000 bytes");
    ck_assert_int_eq(rigged_end(&daemon), 0);
}

TEST(a_module_that_the_last_daemon_was_loading_is_disabled) {
    test_daemon daemon;
    modules_prepare(RIGGED_EMULATED_CARD);
    RUN("mkdir data; printf scale >data/kernel-loading");
    modules_launch(&daemon, false);
    ASSERT_COMPLAINS("akin run scale x.csv", 1, "ended while it was loading it");
    modules_reload(&daemon, daemon.pid);
    ASSERT_PRINTS("akin run scale x.csv >/dev/null && ls data", "lock\n");
    ck_assert_int_eq(rigged_end(&daemon), 0);
}

static void disable_after(rigged_device device, fault_kind fault) {
    test_daemon daemon;
    akin_error err;
    akin_run_result *result;
    modules_prepare(device);
    RUN("cd modules; sed s/scale.ptx/wild.ptx/ scale.kernel >wild.kernel;"
        "sed 's/ld.param.u64 to, .out./mov.u64 to, 8/' scale.ptx >wild.ptx");
    modules_launch(&daemon, true);
    akin_connect_options options =
        AKIN_INIT(akin_connect_options, .socket = daemon.socket, .reconnect_ms = 60000);
    akin_client *client;
    ASSERT_OK(akin_connect(&options, &client, &err));
    small_add(client, "c", AKIN_L2, AKIN_F32, 2, 1, FLOATS(0, 9));

    bool is_wild = fault == INJECT_NOTHING;
    const char *name = is_wild ? "wild" : "scale", *other = is_wild ? "scale" : "wild";
    akin_array x = {AKIN_F32, 1, {1}, FLOATS(4)};
    akin_chain_step step = {.kernel = name};
    akin_chain chain =
        AKIN_INIT(akin_chain, .inputs = &x, .input_count = 1, .steps = &step, .step_count = 1);
    if (!is_wild) { /* Warms up, so that the next driver call is the module's. */
        ASSERT_OK(akin_run(client, &chain, NULL, &result, &err));
        akin_run_result_free(result);
    }
    /* The third call follows the copy and the zeroing. */
    rigged_inject_fault(fault, fault == INJECT_FAULT_DRIVER_CALL ? 3 : 1);
    ASSERT_FAILS(akin_run(client, &chain, NULL, &result, &err), AKIN_DEVICE, "by a module");
    ck_assert(!err.retryable);

    ck_assert_str_eq(small_find(client, 1, FLOATS(8), NULL), "1=1 0=8");
    ASSERT_CONTAINS(test_daemon_log(&daemon), "exit 1\n");
    ASSERT_FAILS(akin_run(client, &chain, NULL, &result, &err), AKIN_UNSUPPORTED,
                 "disabled, because the GPU faulted or hung while it ran");
    ASSERT_MENTIONS("akin kernels", "it is disabled");
    step.kernel = other;
    akin_run_options dry = AKIN_INIT(akin_run_options, .flags = AKIN_RUN_DRY);
    ASSERT_OK(akin_run(client, &chain, &dry, &result, &err));
    akin_run_result_free(result);

    RUN("cp modules/scale.ptx modules/wild.ptx");
    modules_reload(&daemon, daemon.pid);
    step.kernel = name;
    ASSERT_OK(akin_run(client, &chain, NULL, &result, &err));
    if (device == RIGGED_REAL_CARD)
        ck_assert(*(const float *)akin_run_result_array(result).data == 8);
    akin_run_result_free(result);
    akin_close(client);
    ck_assert_int_eq(rigged_end(&daemon), 0);
}

TEST(a_module_that_faults_or_hangs_is_disabled_until_a_reload, .loops = 3) {
    static const fault_kind faults[] = {INJECT_FAULT_DRIVER_CALL, INJECT_HANG_KERNEL,
                                        INJECT_HANG_DRIVER};
    disable_after(RIGGED_EMULATED_CARD, faults[_i]);
}

TEST(a_module_that_faults_or_hangs_a_real_card_is_disabled, .on = ON_EVERY_GPU_BACKEND,
     .loops = 2) {
    modules_run_once();
    disable_after(RIGGED_REAL_CARD, _i ? INJECT_HANG_KERNEL : INJECT_NOTHING);
}

static void build_example(rigged_device device, const char *architecture) {
    char script[1024];
    modules_prepare(device);
    snprintf(script, sizeof script,
             "cp -r '%s' example && cd example && make clean && "
             "make rms_norm.cubin rms_norm.fatbin install FOLDER=../modules ARCH=%s && "
             "for f in cubin fatbin; do sed s/ptx/$f/ rms_norm.kernel >../modules/as_$f.kernel; "
             "head -c -9 rms_norm.$f >../modules/cut.$f; "
             "sed s/rms_norm.ptx/cut.$f/ rms_norm.kernel >../modules/cut_$f.kernel; "
             "sed 's/, T eps//' ../modules/as_$f.kernel >../modules/few_$f.kernel; done",
             test_source_path("examples/modules"), architecture);
    if (shell("command -v nvcc || test -x /usr/local/cuda/bin/nvcc")->status != 0)
        test_skip("there is no nvcc");
    RUN(script);
}

TEST(the_example_builds_and_loads_in_every_form) {
    test_daemon daemon;
    build_example(RIGGED_EMULATED_CARD, "sm_90");
    modules_launch(&daemon, false);
    ASSERT_MENTIONS("akin kernels rms_norm", "compute_75 PTX");
    ASSERT_MENTIONS("akin kernels as_cubin", "sm_90");
    ASSERT_MENTIONS("akin kernels as_fatbin", "sm_90");
    ASSERT_MENTIONS("akin kernels", "the cubin is cut short");
    ASSERT_MENTIONS("akin kernels", "the fatbin is cut short");
    ck_assert_int_eq(rigged_end(&daemon), 0);
}

TEST(the_example_computes_rms_norm, .on = ON_EVERY_GPU_BACKEND) {
    enum { ROWS = 7, MOST_COLUMNS = 1500 };
    static const char *const forms[] = {"rms_norm", "rms_norm_fitted", "as_cubin", "as_fatbin"};
    static double x[ROWS * MOST_COLUMNS];
    test_daemon daemon;
    akin_error err;
    modules_run_once();
    build_example(RIGGED_REAL_CARD, "native");
    modules_launch(&daemon, false);
    ASSERT_MENTIONS("akin kernels | grep -A1 few_cubin",
                    "has 5 parameters, but the manifest has 4");
    RUN("akin kernels --tune rms_norm_fitted add");
    akin_client *client = test_daemon_connect(&daemon);
    for (size_t i = 0; i < AKIN_COUNT(x); i++)
        x[i] = sin((double)(i * i));
    for (size_t turn = 0; turn < AKIN_COUNT(forms) * 16; turn++) {
        size_t columns = turn / 4 % 2 ? MOST_COLUMNS : 33;
        bool is_wide = turn / 8 % 2;
        /* Each turn has new values, which a replayed graph must read. */
        const double *weight = x + turn;
        akin_array inputs[] = {{AKIN_F64, 3, {1, ROWS, columns}, x},
                               {AKIN_F64, 1, {columns}, weight}};
        akin_chain_step steps[] = {
            {"cast", (int[]){0}, 1,
             .params = is_wide ? "{\"type\": \"f64\"}" : "{\"type\": \"f32\"}"},
            {forms[turn / 16], (int[]){-1, 1}, 2, .params = "{\"eps\": 0.25}"},
            {"cast", .params = "{\"type\": \"f64\"}"}};
        akin_chain chain = AKIN_INIT(akin_chain, .inputs = inputs, .input_count = 2, .steps = steps,
                                     .step_count = 3);
        akin_run_result *result;
        ASSERT_OK(akin_run(client, &chain, NULL, &result, &err));
        const double *found = akin_run_result_array(result).data;
        for (const double *row = x; row < x + ROWS * columns; row += columns, found += columns) {
            double squares = 0, worst = 0;
            for (size_t i = 0; i < columns; i++)
                squares += row[i] * row[i];
            for (size_t i = 0; i < columns; i++)
                worst +=
                    fabs(found[i] - weight[i] * row[i] / sqrt(squares / (double)columns + 0.25));
            ck_assert_msg(worst < (is_wide ? 1e-10 : 1e-3), "turn %zu is off by %g", turn, worst);
        }
        akin_run_result_free(result);
    }
    akin_close(client);
    ck_assert_int_eq(rigged_end(&daemon), 0);
}
