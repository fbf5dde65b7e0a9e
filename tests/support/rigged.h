/* Fault injection. These helpers run akind-rigged, a build of the daemon whose allocations and
 * driver calls fail on demand. */
#pragma once

#include "tests/rigged/faults.h"
#include "tests/support/daemon.h"
#include "tests/support/test.h"

typedef enum { RIGGED_CPU, RIGGED_EMULATED_CARD, RIGGED_REAL_CARD } rigged_device;

/* Call this first. It skips the test if the device needs CUDA and the build has none. */
void rigged_prepare(rigged_device device);
/* Gives the next daemons the scratch that prefetching needs, which makes them slow to start. */
void rigged_raise_memory_limit(void);
/* Gives the next daemons host memory for rows. */
void rigged_allow_host_rows(void);
/* A large pass on the emulated card may take longer than the daemon otherwise waits for one. */
void rigged_allow_long_passes(void);
/* Gives the next daemons the default memory.limit, and the default memory.host_limit or none. */
void rigged_give_whole_card(bool with_host_rows);
/* Makes the next daemons read the test's akind.conf. */
void rigged_use_config(void);
/* Starts a daemon, and returns whether it serves. The caller calls rigged_end in both cases. */
bool rigged_launch(test_daemon *daemon);
/* Does the same under a shell that logs "exit STATUS" when the daemon exits, and starts another. */
bool rigged_launch_supervised(test_daemon *daemon);
/* Stops the daemon if it runs, fails the test if it has crashed or leaked, and returns its
 * status. */
int rigged_end(test_daemon *daemon);

/* These simulate another process on the emulated card, which takes all free memory, or exits. */
void rigged_crowd_card(void);
void rigged_leave_card(void);
size_t rigged_free_on_card(void);

/* Injects the fault into the nth call from now that can have it. */
void rigged_inject_fault(fault_kind fault, long nth);
bool rigged_fault_has_happened(void);
/* Cancels the injection, and returns whether the fault has happened. */
bool rigged_cancel_fault(void);
