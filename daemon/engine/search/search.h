/* The job that answers a run of one request's queries: as many as scratch and fairness allow.
 *
 * Whichever of these jobs wait for the same table when a pass begins share that pass, whatever
 * their k and masks. A query that needs more than its share of the pass's re-scoring goes on to
 * others, as attempt.h describes, so no data makes a pass long. */
#pragma once

#include "daemon/engine/engine.h"
#include "daemon/engine/search/search_job.h"

/* The background kind runs at low priority. On the CPU, whose passes are long, every search but a
 * short one changes to it, so that short ones run between its slices. */
extern const akin_job_kind akin_search_kind, akin_background_search_kind;

/* Returns how many of its queries a job takes if scratch has room. Any thread may call it. */
size_t akin_search_width(const akin_search_job *job, const akin_backend *backend);
/* After a failure, `done` is not called. */
akin_status akin_search_submit(akin_engine *engine, akin_search_job *job,
                               void (*done)(akin_job *job), akin_error *err);
