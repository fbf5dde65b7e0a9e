#include "tests/unit/vector_files.h"

#include "tests/support/run.h"
#include "tests/support/test.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

void append_bytes(const char *name, const void *data, size_t size) {
    int fd = open(test_path(name), O_WRONLY | O_CREAT | O_APPEND, 0644);
    if (fd < 0 || write(fd, data, size) != (ssize_t)size || close(fd) != 0)
        test_die("append to a file");
}

void write_npy_with_header(const char *name, int version, const char *header, const void *data,
                           size_t size) {
    const size_t length_bytes = version == 1 ? 2 : 4, lead = 8 + length_bytes;
    const uint32_t length = (uint32_t)((lead + strlen(header) + 64) / 64 * 64 - lead);
    char start[512] = "\x93NUMPY";
    start[6] = (char)version;
    memcpy(start + 8, &length, length_bytes);
    snprintf(start + lead, sizeof start - lead, "%-*s\n", (int)length - 1, header);
    test_write_file(test_path(name), start, lead + length);
    append_bytes(name, data, size);
}

void write_npy(const char *name, const char *descr, const char *shape, const void *data,
               size_t size) {
    char header[256];
    snprintf(header, sizeof header, "{'descr': '%s', 'fortran_order': False, 'shape': %s, }", descr,
             shape);
    write_npy_with_header(name, 1, header, data, size);
}

void append_vecs_row(const char *name, int32_t dim, const void *data, size_t size) {
    append_bytes(name, &dim, sizeof dim);
    append_bytes(name, data, size);
}

void *read_whole_file(const char *path, size_t *size) {
    int fd = open(path, O_RDONLY);
    ck_assert_msg(fd >= 0, "cannot open %s", path);
    void *bytes = test_read_all(fd, size);
    close(fd);
    return bytes;
}

pid_t pipe_into_standard_input(const char *name) {
    int ends[2];
    ck_assert_int_eq(pipe2(ends, O_CLOEXEC), 0);
    pid_t cat = test_spawn((test_command){.argv = TEST_LIST("cat", test_path(name))}, STDIN_FILENO,
                           ends[1], STDERR_FILENO);
    dup2(ends[0], STDIN_FILENO);
    close(ends[0]);
    close(ends[1]);
    return cat;
}
