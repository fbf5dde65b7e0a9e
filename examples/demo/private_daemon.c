#include "examples/demo/private_daemon.h"

#include "client/cli/write/interrupt.h"
#include "client/cli/write/print.h"
#include "protocol/common.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define FOLDER_PATTERN "/akin-demo-XXXXXX"
/* The driver may have to compile the kernels for a card newer than this build. */
enum { START_SECONDS = 180, STOP_SECONDS = 10, POLL_MICROSECONDS = 10000 };

typedef struct {
    char text[104];
} inner_path;

static inner_path path_of(const demo_daemon *daemon, const char *name) {
    inner_path path;
    snprintf(path.text, sizeof path.text, "%s/%s", daemon->folder, name);
    return path;
}

static akin_status find_akind(char path[PATH_MAX], akin_error *err) {
    char self[PATH_MAX];
    char *slash = realpath("/proc/self/exe", self) ? strrchr(self, '/') : NULL;
    if (!slash)
        return akin_fail(err, AKIN_INTERNAL, "cannot read /proc/self/exe; is /proc mounted?");
    snprintf(path, PATH_MAX, "%.*s/akind", (int)(slash - self), self);
    if (access(path, X_OK) != 0)
        return akin_fail(err, AKIN_NOT_FOUND, "cannot run %s: %s; build it with make", path,
                         strerror(errno));
    return AKIN_OK;
}

static akin_status make_folder(demo_daemon *daemon, akin_error *err) {
    const char *parent = getenv("TMPDIR");
    if (!parent || !*parent || strlen(parent) + sizeof FOLDER_PATTERN > sizeof daemon->folder)
        parent = "/tmp";
    snprintf(daemon->folder, sizeof daemon->folder, "%s" FOLDER_PATTERN, parent);
    if (mkdtemp(daemon->folder))
        return AKIN_OK;
    daemon->folder[0] = '\0';
    return akin_fail(err, AKIN_INTERNAL, "cannot make a folder in %s: %s; set TMPDIR", parent,
                     strerror(errno));
}

/* The daemon gets its own process group, so that Ctrl-C reaches only the demo, which then stops it
 * in good order. If the demo is killed outright, the kernel stops the daemon. */
static _Noreturn void become_daemon(const demo_daemon *daemon, const char *akind, pid_t parent) {
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    int log = open(path_of(daemon, "log").text, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (getppid() == parent && dup2(log, STDOUT_FILENO) >= 0 && dup2(log, STDERR_FILENO) >= 0)
        execl(akind, akind, "--config", "/dev/null", "--socket", path_of(daemon, "akin.sock").text,
              "--data-dir", path_of(daemon, "data").text, NULL);
    perror(akind);
    _exit(127);
}

static void show_log(const demo_daemon *daemon) {
    FILE *log = fopen(path_of(daemon, "log").text, "re");
    if (!log)
        return;
    for (char line[512]; fgets(line, sizeof line, log);) {
        line[strcspn(line, "\n")] = '\0';
        fprintf(stderr, "%s\n", cli_safe(line).text);
    }
    fclose(log);
}

static bool has_ended(demo_daemon *daemon) {
    if (daemon->pid > 0 && waitpid(daemon->pid, NULL, WNOHANG) != 0)
        daemon->pid = 0;
    return daemon->pid <= 0;
}

static akin_status await_ready(demo_daemon *daemon, akin_error *err) {
    const inner_path socket = path_of(daemon, "akin.sock");
    const akin_connect_options options = AKIN_INIT(akin_connect_options, .socket = socket.text);
    const double deadline = akin_now() + START_SECONDS;
    while (akin_connect(&options, &daemon->client, err) != AKIN_OK) {
        AKIN_TRY(cli_interrupt_poll(err));
        if (has_ended(daemon) || akin_now() > deadline) {
            show_log(daemon);
            return akin_fail(err, AKIN_UNAVAILABLE, "akind did not start; its log is above");
        }
        usleep(POLL_MICROSECONDS);
    }
    return AKIN_OK;
}

akin_status demo_daemon_start(demo_daemon *daemon, akin_error *err) {
    *daemon = (demo_daemon){0};
    char akind[PATH_MAX];
    AKIN_TRY(find_akind(akind, err));
    AKIN_TRY(make_folder(daemon, err));
    pid_t parent = getpid();
    daemon->pid = fork();
    if (daemon->pid < 0)
        return akin_fail(err, AKIN_EXHAUSTED, "cannot start akind: %s", strerror(errno));
    if (daemon->pid == 0)
        become_daemon(daemon, akind, parent);
    return await_ready(daemon, err);
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place) {
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

void demo_daemon_stop(demo_daemon *daemon) {
    if (daemon->client)
        akin_close(daemon->client);
    if (!has_ended(daemon))
        kill(daemon->pid, SIGTERM);
    for (double deadline = akin_now() + STOP_SECONDS; !has_ended(daemon); usleep(POLL_MICROSECONDS))
        if (akin_now() > deadline)
            kill(daemon->pid, SIGKILL);
    if (daemon->folder[0])
        nftw(daemon->folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    *daemon = (demo_daemon){0};
}
