#include "tests/support/rigged.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static fault_state *shared;
static rigged_device chosen;
static const char *memory = "--set=memory.limit=64MiB";
static bool has_config;
static const char *host_memory = "--set=memory.host_limit=0";

static const char *patience = "--set=cuda.hang_seconds=2";

void rigged_prepare(rigged_device device) {
    if (device == RIGGED_EMULATED_CARD && access(test_build_path("akin-device-bench"), F_OK) != 0)
        test_skip("this build has no CUDA");
    int file = open(test_path("fault_state"), O_RDWR | O_CREAT, 0600);
    ck_assert(file >= 0 && ftruncate(file, sizeof *shared) == 0);
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    ck_assert(shared != MAP_FAILED);
    close(file);
    setenv("AKIN_FAULT_STATE", test_path("fault_state"), true);
    shared->emulates = device == RIGGED_EMULATED_CARD;
    chosen = device;
}

void rigged_raise_memory_limit(void) {
    memory = "--set=memory.limit=512MiB";
}

void rigged_allow_host_rows(void) {
    host_memory = "--set=memory.host_limit=256MiB";
}

void rigged_allow_long_passes(void) {
    patience = "--set=cuda.hang_seconds=120";
}

void rigged_give_whole_card(bool with_host_rows) {
    memory = "--set=memory.scratch=32MiB"; /* The usual size is slow to emulate. */
    host_memory = with_host_rows ? "--set=memory.host_limit=auto" : "--set=memory.host_limit=0";
}

size_t rigged_free_on_card(void) {
    size_t taken = shared->daemons_bytes + shared->neighbours_bytes;
    return taken < EMULATED_CARD_BYTES ? EMULATED_CARD_BYTES - taken : 0;
}

void rigged_crowd_card(void) {
    shared->neighbours_bytes += rigged_free_on_card();
}

void rigged_leave_card(void) {
    shared->neighbours_bytes = 0;
}

void rigged_use_config(void) {
    has_config = true;
}

static bool launch(test_daemon *daemon, const char *script) {
    const char *socket = test_path("akin.sock");
    const char *const *argv = TEST_LIST(
        "sh", "-c", script, "sh", test_build_path("akind-rigged"), "--config",
        has_config ? test_path("akind.conf") : "/dev/null", "--socket", socket, "--data-dir",
        test_path("data"), "--backend", chosen == RIGGED_CPU ? "cpu" : "cuda", memory, host_memory,
        "--set=cpu.threads=2", "--set=cuda.pool_start=0", "--set=cuda.poll_ms=0", patience,
        "--set=cuda.background_share=50");
    return test_daemon_launch(daemon, socket, (test_command){.argv = argv});
}

bool rigged_launch(test_daemon *daemon) {
    return launch(daemon, "exec \"$@\"");
}

bool rigged_launch_supervised(test_daemon *daemon) {
    return launch(daemon, "setpriv --pdeathsig KILL \"$@\"; echo \"exit $?\"; exec \"$@\"");
}

int rigged_end(test_daemon *daemon) {
    int status = test_daemon_signal(daemon, SIGTERM);
    const char *log = test_daemon_log(daemon);
    ck_assert_msg(status <= 1 && !strstr(log, "Sanitizer") && !strstr(log, "runtime error"),
                  "status %d: %.8000s", status, log);
    return test_daemon_stop(daemon);
}

void rigged_inject_fault(fault_kind fault, long nth) {
    shared->countdown = nth;
    shared->fault = fault;
}

bool rigged_fault_has_happened(void) {
    return shared->countdown <= 0;
}

bool rigged_cancel_fault(void) {
    shared->fault = INJECT_NOTHING;
    return rigged_fault_has_happened();
}
