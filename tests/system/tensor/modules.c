#include "tests/system/tensor/modules.h"

#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static const char ptx[] = "// scale\n.version 7.0\n.target sm_75\n.address_size 64\n"
                          ".visible .entry scale(.param .u64 out, .param .u64 x,\n"
                          "                      .param .u32 count, .param .f32 factor) {\n"
                          "  .reg .u32 at, block, size, end;\n"
                          "  .reg .u64 from, to;\n"
                          "  .reg .f32 value, by;\n"
                          "  .reg .pred beyond;\n"
                          "  mov.u32 at, %tid.x;\n"
                          "  mov.u32 block, %ctaid.x;\n"
                          "  mov.u32 size, %ntid.x;\n"
                          "  mad.lo.u32 at, block, size, at;\n"
                          "  ld.param.u32 end, [count];\n"
                          "  setp.ge.u32 beyond, at, end;\n"
                          "  @beyond ret;\n"
                          "  ld.param.u64 from, [x];\n"
                          "  ld.param.u64 to, [out];\n"
                          "  ld.param.f32 by, [factor];\n"
                          "  mad.wide.u32 from, at, 4, from;\n"
                          "  mad.wide.u32 to, at, 4, to;\n"
                          "  ld.f32 value, [from];\n"
                          "  mul.f32 value, value, by;\n"
                          "  st.f32 [to], value;\n"
                          "  ret;\n"
                          "}\n";

static const char manifest[] = "code = scale.ptx\n"
                               "entry = scale\n"
                               "types = f32\n"
                               "input = x: T[all...]\n"
                               "output = T[all...]\n"
                               "param = factor: number = 2\n"
                               "arguments = output, x, i32 all, f32 factor\n"
                               "threads = all\n"
                               "example = all=100000\n";

void modules_prepare(rigged_device device) {
    static char folder[512];
    rigged_prepare(device);
    ck_assert(mkdir(test_path("modules"), 0700) == 0);
    test_write_text(test_path("modules/scale.ptx"), ptx);
    test_write_text(test_path("modules/scale.kernel"), manifest);
    test_write_text(test_path("x.csv"), "1,2,3\n");
    snprintf(folder, sizeof folder, "[kernels]\nfolder = %s\n", test_path("modules"));
    test_write_text(test_path("akind.conf"), folder);
    rigged_use_config();
    rigged_raise_memory_limit();
}

void modules_launch(test_daemon *daemon, bool is_supervised) {
    ck_assert_msg((is_supervised ? rigged_launch_supervised : rigged_launch)(daemon), "%s",
                  test_daemon_log(daemon));
    shell_use_socket(daemon->socket);
}

static size_t count_reloads(test_daemon *daemon) {
    size_t count = 0;
    for (const char *at = test_daemon_log(daemon); (at = strstr(at, "reloaded the")); at++)
        count++;
    return count;
}

void modules_reload(test_daemon *daemon, pid_t pid) {
    size_t before = count_reloads(daemon);
    ck_assert(kill(pid, SIGHUP) == 0);
    while (count_reloads(daemon) == before)
        usleep(1000);
}

void modules_run_once(void) {
    if (test_current_backend()->settings[1])
        test_skip("once is enough");
}
