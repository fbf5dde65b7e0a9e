/* Small files, read and written whole. */
#pragma once

#include "daemon/backends/module_code.h"
#include "protocol/error.h"

/* Refuses what is not a regular file, which might never end. */
akin_status akin_measure_file(const char *path, size_t *size, akin_error *err);
akin_status akin_read_whole(const char *path, akin_blob *out, akin_error *err);
/* Writes a file atomically: readers see all of it or none. After a failure, errno says why. */
bool akin_write_whole(const char *path, const void *head, size_t head_size, const void *body,
                      size_t body_size);
