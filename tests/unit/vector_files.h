/* Writes vector files into the test's folder, without the code under test. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Makes the arguments `data, size` of a literal array. */
#define VALUES(type, ...) ((const type[]){__VA_ARGS__}), sizeof((const type[]){__VA_ARGS__})

/* `shape` is in Python's notation, such as "(2, 3)". */
void write_npy(const char *name, const char *descr, const char *shape, const void *data,
               size_t size);
void write_npy_with_header(const char *name, int version, const char *header, const void *data,
                           size_t size);
/* Makes a.npz, with the calls that numpy.savez and savez_compressed make. It needs shell.h. */
#define ZIP(method, files)                                                         \
    RUN("python3 -c 'import sys, zipfile\n"                                        \
        "with zipfile.ZipFile(\"a.npz\", \"w\", zipfile." method ") as archive:\n" \
        "  for name in sys.argv[1:]:\n"                                            \
        "    with archive.open(name, \"w\", force_zip64=True) as member:\n"        \
        "      member.write(open(name, \"rb\").read())' " files)
/* Adds one row of .fvecs, .bvecs or .ivecs to the file. */
void append_vecs_row(const char *name, int32_t dim, const void *data, size_t size);
void append_bytes(const char *name, const void *data, size_t size);

/* Returns the whole file at `path`, which the caller frees. */
void *read_whole_file(const char *path, size_t *size);
/* Starts a process that pipes the file into standard input. The caller waits for it. */
pid_t pipe_into_standard_input(const char *name);
