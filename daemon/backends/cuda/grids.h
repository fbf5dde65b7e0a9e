/* Chooses the entry point that runs a command, and its grid. */
#pragma once

#include "daemon/backends/cuda/entries.h"

akin_grid akin_grid_for(const akin_grid_rules *rules, const akin_command *command,
                        size_t multiprocessors);
