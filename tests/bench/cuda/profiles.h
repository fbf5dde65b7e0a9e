#pragma once

#include "akin.h"

/* Prints where the time of pairs, hopfield, fuse and dedupe goes, kernel by kernel. */
/* Answers each line of input with a line of JSON. The first says that the daemon is up. After that
 * they begin and end a trace in turns, and an end gives each kernel's microseconds. */
void print_traces_on_request(void);

akin_status print_profiles(akin_client *own, akin_error *err);
