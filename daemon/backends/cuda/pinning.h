/* Pinning host memory. While the driver pins or unpins, it launches nothing, so a large buffer goes
 * in pieces. No copy may reach across two of them. */
#pragma once

#include "daemon/backends/cuda/driver.h"
#include "kernels/common/buffer.h"

/* Returns the part of a copy that starts at `at`, has at most `most` bytes and stays in one piece.
 */
akin_copy akin_next_piece(const akin_copy *copy, size_t at, size_t most);
CUresult akin_enqueue_piece(const akin_driver *driver, const akin_copy *piece, CUstream stream);

/* Pins all of the memory or none of it. */
bool akin_pin(const akin_driver *driver, char *memory, size_t bytes);
void akin_unpin(const akin_driver *driver, char *memory, size_t bytes);
