/* Runs a chain on its role's thread, and times it if it asks. */
#pragma once

#include "daemon/engine/schedule/job.h"

enum { AKIN_MOST_TIMED_RUNS = 1000 };

akin_status akin_run_chain_aside(akin_job *job, akin_role_work *work, akin_error *err);
