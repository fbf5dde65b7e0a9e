/* The jobs that wait for one role, in a fair order.
 *
 * Quick jobs and bulky ones are in two lists that take turns, so a quick job waits for at most one
 * bulky one. Each list serves clients in turn, one job each. Quick jobs without a requester keep
 * the order in which they came. */
#pragma once

#include "daemon/engine/schedule/job.h"

typedef struct {
    akin_job *first, *last; /* Sorted by round. */
    uint64_t round;         /* The round of the job that left last. */
} akin_job_list;

struct akin_queue {
    akin_job_list quick, bulky;
    bool bulky_is_next;
};

void akin_queue_add(akin_queue *queue, akin_job *job);
/* Returns NULL if the queue is empty. */
akin_job *akin_queue_take(akin_queue *queue);
/* Removes all withdrawn jobs, and returns them chained by `next`. */
akin_job *akin_queue_take_withdrawn(akin_queue *queue);

typedef enum { AKIN_LEAVE_JOB, AKIN_TAKE_JOB, AKIN_STOP_LOOKING } akin_job_choice;

/* Offers the waiting jobs of the leader's kind, in order, and chains those taken to the leader.
 * A quick leader is offered no bulky job. */
void akin_queue_gather(akin_queue *queue, akin_job *leader,
                       akin_job_choice (*offer)(akin_job *job, void *context), void *context);

static inline bool akin_queue_is_empty(const akin_queue *queue) {
    return !queue->quick.first && !queue->bulky.first;
}
