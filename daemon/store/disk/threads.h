/* The threads that read and write the files. The jobs of one name run in order, one at a time, so a
 * long sync holds up only its own collection. */
#pragma once

#include "protocol/error.h"

typedef struct akin_disk akin_disk;

typedef struct akin_disk_job {
    akin_status (*run)(struct akin_disk_job *job, akin_error *err); /* On one of the threads. */
    void (*done)(struct akin_disk_job *job); /* Inside akin_disk_collect, exactly once. */
    akin_error error;                        /* Its status is AKIN_OK if the job succeeded. */
    const char *name;
    struct akin_disk_job *next;
} akin_disk_job;

/* `wake` is called on those threads when akin_disk_collect has something to do. */
akin_status akin_disk_start(void (*wake)(void *context), void *context, akin_disk **out,
                            akin_error *err);
/* Once no job is outstanding. Accepts NULL. */
void akin_disk_stop(akin_disk *disk);

/* `name` lasts until the job is done. */
void akin_disk_submit(akin_disk *disk, const char *name, akin_disk_job *job,
                      akin_status (*run)(akin_disk_job *job, akin_error *err),
                      void (*done)(akin_disk_job *job));
void akin_disk_collect(akin_disk *disk);
/* Asks for one call of `wake` at that time of akin_now, in place of any asked for before. 0 asks
 * for none. */
void akin_disk_wake_at(akin_disk *disk, double time);
size_t akin_disk_outstanding(const akin_disk *disk);
