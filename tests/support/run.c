#include "tests/support/run.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CANNOT_RUN = 127, SIGNALLED = 128 };

void test_die(const char *what) {
    fprintf(stderr, "akin-tests: cannot %s: %s\n", what, strerror(errno));
    _exit(1);
}

static _Noreturn void become(test_command command, pid_t parent, const int standard[3]) {
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)
        _exit(CANNOT_RUN);
    for (int fd = 0; fd < 3; fd++)
        dup2(standard[fd], fd);
    for (const char *const *entry = command.env; entry && *entry; entry++)
        if (strchr(*entry, '='))
            putenv((char *)*entry);
        else
            unsetenv(*entry);
    execvp(command.argv[0], (char *const *)command.argv);
    fprintf(stderr, "cannot run %s: %s\n", command.argv[0], strerror(errno));
    _exit(CANNOT_RUN);
}

pid_t test_spawn(test_command command, int in, int out, int err) {
    pid_t parent = getpid(), child = fork();
    if (child < 0)
        test_die("fork");
    if (child == 0)
        become(command, parent, (int[]){in, out, err});
    return child;
}

int test_wait(pid_t pid, bool block) {
    int status = 0;
    pid_t ended;
    while ((ended = waitpid(pid, &status, block ? 0 : WNOHANG)) < 0)
        if (errno != EINTR)
            test_die("wait for a process");
    if (ended == 0)
        return -1;
    return WIFSIGNALED(status) ? SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
}

int test_scratch_file(void) {
    int fd = memfd_create("output", MFD_CLOEXEC);
    if (fd < 0 || fcntl(fd, F_SETFL, O_APPEND) != 0)
        test_die("make a scratch file");
    return fd;
}

char *test_read_all(int fd, size_t *size) {
    struct stat about;
    char *bytes = fstat(fd, &about) == 0 ? calloc((size_t)about.st_size + 1, 1) : NULL;
    if (!bytes || pread(fd, bytes, (size_t)about.st_size, 0) != about.st_size)
        test_die("read a file");
    if (size)
        *size = (size_t)about.st_size;
    return bytes;
}

static bool write_all(int fd, const char *bytes, size_t size) {
    for (ssize_t step; size > 0; bytes += step, size -= (size_t)step)
        if ((step = write(fd, bytes, size)) < 0)
            return false;
    return true;
}

/* The program is free to leave its input unread. */
static void feed(int fd, test_command command) {
    void (*before)(int) = signal(SIGPIPE, SIG_IGN);
    if (command.input)
        write_all(fd, command.input,
                  command.input_size ? command.input_size : strlen(command.input));
    signal(SIGPIPE, before);
}

test_output test_run(test_command command) {
    int input[2], out = test_scratch_file(), err = test_scratch_file();
    if (pipe2(input, O_CLOEXEC) != 0)
        test_die("make a pipe");
    pid_t pid = test_spawn(command, input[0], out, err);
    close(input[0]);
    feed(input[1], command);
    close(input[1]);

    test_output output = {.status = test_wait(pid, true)};
    output.out = test_read_all(out, &output.out_size);
    output.err = test_read_all(err, NULL);
    close(out);
    close(err);
    return output;
}

void test_output_free(test_output *output) {
    free(output->out);
    free(output->err);
    *output = (test_output){0};
}

void test_write_file(const char *path, const void *bytes, size_t size) {
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    if (fd < 0 || !write_all(fd, bytes, size) || close(fd) != 0)
        test_die("write a file");
}

void test_write_text(const char *path, const char *text) {
    test_write_file(path, text, strlen(text));
}
