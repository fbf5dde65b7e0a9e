/* Handles SIGINT, SIGTERM and SIGHUP, for work that must not leave something behind. Either way the
 * program dies of the signal in the end, so that the shell that started it knows. */
#pragma once

#include "protocol/error.h"

/* Has a signal remove this file first, with up to two others. The path must stay valid until it is
 * passed to cli_interrupt_keeps. */
void cli_interrupt_removes(const char *path);
void cli_interrupt_keeps(const char *path);

/* From now on the signal is only noted, and the work polls for it, cleans up and calls resume. */
void cli_interrupt_defer(void);
akin_status cli_interrupt_poll(akin_error *err);
/* Returns only if no signal has come. */
void cli_interrupt_resume(void);
