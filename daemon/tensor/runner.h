/* Runs a chain on its role's thread, and times it if it asks. */
#pragma once

#include "daemon/engine/schedule/job.h"

akin_status akin_chain_job_run(akin_job *job, akin_role_work *work, akin_error *err);

/* Fails if the chain has been withdrawn, or its time is up. Any thread may call it. */
akin_status akin_chain_job_may_continue(void *chain, akin_error *err);
