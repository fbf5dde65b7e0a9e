#include "client/cli/write/output.h"

#include "client/cli/write/interrupt.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static akin_status cannot_write(const char *name, akin_error *err) {
    bool full = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
    return akin_fail(err, AKIN_INTERNAL, "cannot write %s: %s; %s", name,
                     errno ? strerror(errno) : "a write failed",
                     full ? "make room, or write elsewhere"
                          : "check where it leads and who may write there");
}

static bool is_standard_output(const struct stat *file) {
    struct stat standard;
    return fstat(STDOUT_FILENO, &standard) == 0 && standard.st_dev == file->st_dev &&
           standard.st_ino == file->st_ino;
}

static mode_t new_file_mode(void) {
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

/* The temporary file lies beside the target, because a rename cannot leave its file system. */
static FILE *open_temporary(cli_output *output, mode_t mode) {
    const char *slash = strrchr(output->target, '/');
    int folder_length = slash ? (int)(slash - output->target) + 1 : 0;
    snprintf(output->temporary, sizeof output->temporary, "%.*s.akin-XXXXXX", folder_length,
             output->target);
    int fd = mkostemp(output->temporary, O_CLOEXEC);
    if (fd < 0) {
        output->temporary[0] = '\0';
        return NULL;
    }
    cli_interrupt_removes(output->temporary);
    fchmod(fd, mode); /* Some file systems have no modes, and the results are still wanted. */
    FILE *stream = fdopen(fd, "w");
    if (!stream)
        close(fd);
    return stream;
}

/* Returns NULL, with errno set, if the path cannot be opened. */
static FILE *open_path(cli_output *output, const char *path) {
    struct stat old;
    if (stat(path, &old) != 0) {
        if (errno != ENOENT)
            return NULL;
        snprintf(output->target, sizeof output->target, "%s", path);
        return open_temporary(output, new_file_mode());
    }
    if (is_standard_output(&old))
        return stdout;
    if (!S_ISREG(old.st_mode))
        return fopen(path, "we");
    if (access(path, W_OK) != 0 || !realpath(path, output->target))
        return NULL;
    return open_temporary(output, old.st_mode & 0777);
}

akin_status cli_output_open(cli_output *output, const char *path, akin_error *err) {
    *output = (cli_output){.stream = stdout, .name = "standard output"};
    if (!path || strcmp(path, "-") == 0)
        return AKIN_OK;
    output->name = path;
    output->stream = open_path(output, path);
    return output->stream ? AKIN_OK : cannot_write(path, err);
}

akin_status cli_flush(FILE *stream, const char *name, akin_error *err) {
    return fflush(stream) == 0 && !ferror(stream) ? AKIN_OK : cannot_write(name, err);
}

akin_status cli_output_commit(cli_output *output, akin_error *err) {
    FILE *stream = output->stream;
    if (stream)
        AKIN_TRY(cli_flush(stream, output->name, err));
    if (!stream || stream == stdout)
        return AKIN_OK;
    output->stream = NULL;
    if (fclose(stream) != 0 || (*output->temporary && rename(output->temporary, output->target)))
        return cannot_write(output->name, err);
    cli_interrupt_keeps(output->temporary);
    *output->temporary = '\0';
    return AKIN_OK;
}

void cli_output_close(cli_output *output) {
    if (output->stream && output->stream != stdout)
        fclose(output->stream);
    if (*output->temporary)
        unlink(output->temporary);
    cli_interrupt_keeps(output->temporary);
}

bool cli_stdout_was_abandoned(void) {
    struct pollfd out = {.fd = STDOUT_FILENO};
    return ferror(stdout) && poll(&out, 1, 0) == 1 && (out.revents & (POLLERR | POLLHUP));
}

static bool are_one_file(const char *a, const char *b) {
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

static const char *stat_folder(const char *path, struct stat *out) {
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", (int)(name - path), path);
    if (stat(folder, out) != 0)
        *out = (struct stat){0};
    return name;
}

bool cli_is_same_file(const char *a, const char *b) {
    struct stat first, second;
    return are_one_file(a, b) || (strcmp(stat_folder(a, &first), stat_folder(b, &second)) == 0 &&
                                  first.st_dev == second.st_dev && first.st_ino == second.st_ino);
}

akin_status cli_check_not_an_input(const char *option, const char *path, char *const *inputs,
                                   size_t count, const char *what, akin_error *err) {
    for (size_t i = 0; path && i < count; i++) {
        const char *after_field = strchr(inputs[i], '=');
        if (are_one_file(inputs[i], path) || (after_field && are_one_file(after_field + 1, path)))
            return akin_fail(err, AKIN_INVALID, "%s %s would overwrite the %s; name another file",
                             option, path, what);
    }
    return AKIN_OK;
}
