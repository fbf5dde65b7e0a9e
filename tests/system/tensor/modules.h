/* Helpers for the tests of kernel modules. The PTX is written by hand, so they need no nvcc. */
#pragma once

#include "tests/support/rigged.h"
#include "tests/support/shell.h"

/* Prepares the device, and writes modules/scale.kernel and scale.ptx: x times `factor`, in f32.
 * Also x.csv, which is one row of 1, 2 and 3. */
void modules_prepare(rigged_device device);
/* Starts a daemon with that folder, and points the shell's akin at it. */
void modules_launch(test_daemon *daemon, bool is_supervised);
/* Returns once the daemon has reloaded. */
void modules_reload(test_daemon *daemon, pid_t pid);
/* Skips a test that runs on every GPU back end on all but the first. */
void modules_run_once(void);
