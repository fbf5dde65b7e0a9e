/* An akind-rigged of a test's own, whose allocations and driver calls fail on demand. */
#pragma once

#include "tests/rigged/rigging.h"
#include "tests/support/daemon.h"
#include "tests/support/test.h"

typedef enum { RIGGED_CPU, RIGGED_EMULATED_CARD, RIGGED_REAL_CARD } rigged_device;

/* Comes first. Skips the test if the build has no CUDA, and the device needs it. */
void rigged_prepare(rigged_device device);
/* Gives the next daemons the scratch that copying ahead needs, which makes them slow to start. */
void rigged_give_room(void);
/* Gives them host memory for rows. */
void rigged_give_host_room(void);
/* Leaves them the default memory.limit, and the default memory.host_limit or none. */
void rigged_give_whole_card(bool with_host_rows);
/* Has them read the test's akind.conf. */
void rigged_give_config(void);
/* Returns whether it serves; either way, end it. */
bool rigged_launch(test_daemon *daemon);
/* The same, under a shell that starts another when the first has exited, after "exit STATUS". */
bool rigged_launch_supervised(test_daemon *daemon);
/* Stops it if it runs, fails the test if it has crashed or leaked, and returns its status. */
int rigged_end(test_daemon *daemon);

/* Another process on the emulated card: it takes all of the free memory, or exits. */
void rigged_crowd_card(void);
void rigged_leave_card(void);
size_t rigged_free_on_card(void);

/* The mishap befalls its nth chance from now. */
void rigged_arm(rig_mishap mishap, long nth);
bool rigged_has_struck(void);
/* Returns whether it has struck. */
bool rigged_disarm(void);
