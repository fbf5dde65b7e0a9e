/* Pinning host memory. While the driver pins or unpins, it launches nothing, so a large buffer goes
 * in pieces. No copy may reach across two of them. */
#pragma once

#include "daemon/backends/cuda/driver.h"

/* How many of these bytes lie in the first piece. */
size_t akin_first_piece(const void *memory, size_t bytes);

/* Pins all of the memory or none of it. */
bool akin_pin(const akin_driver *driver, char *memory, size_t bytes);
void akin_unpin(const akin_driver *driver, char *memory, size_t bytes);
