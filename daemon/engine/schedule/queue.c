#include "daemon/engine/schedule/queue.h"

/* Bounds the time between two passes, however many jobs wait for other collections. */
enum { MOST_OFFERS = 4096 };

void akin_queue_add(akin_queue *queue, akin_job *job) {
    akin_job_list *list = job->bulky ? &queue->bulky : &queue->quick;
    job->round = list->round + 1 + job->siblings;
    akin_job **link = &list->first;
    if (list->first && list->last->round <= job->round)
        link = &list->last->next;
    while (*link && (*link)->round <= job->round)
        link = &(*link)->next;
    job->next = *link;
    *link = job;
    if (!job->next)
        list->last = job;
}

/* `before` is NULL for the first job of the list. */
static void unlink_job(akin_job_list *list, akin_job *before, akin_job *job) {
    *(before ? &before->next : &list->first) = job->next;
    if (list->last == job)
        list->last = before;
    job->next = NULL;
}

akin_job *akin_queue_take(akin_queue *queue) {
    bool bulky = queue->bulky.first && (queue->bulky_is_next || !queue->quick.first);
    akin_job_list *list = bulky ? &queue->bulky : &queue->quick;
    akin_job *job = list->first;
    if (!job)
        return NULL;
    unlink_job(list, NULL, job);
    list->round = job->round;
    if (!akin_job_is_withdrawn(job))
        queue->bulky_is_next = !bulky;
    return job;
}

akin_job *akin_queue_take_withdrawn(akin_queue *queue) {
    akin_job_list *lists[] = {&queue->quick, &queue->bulky};
    akin_job *taken = NULL;
    for (size_t i = 0; i < 2; i++) {
        for (akin_job *before = NULL, *job = lists[i]->first, *next; job; job = next) {
            next = job->next;
            if (!akin_job_is_withdrawn(job)) {
                before = job;
                continue;
            }
            unlink_job(lists[i], before, job);
            job->next = taken;
            taken = job;
        }
    }
    return taken;
}

void akin_queue_gather(akin_queue *queue, akin_job *leader,
                       akin_job_choice (*offer)(akin_job *job, void *context), void *context) {
    akin_job_list *lists[] = {&queue->quick, &queue->bulky};
    akin_job *last = leader;
    size_t offers = 0;
    for (size_t i = 0; i <= leader->bulky; i++) {
        akin_job *before = NULL;
        for (akin_job *job = lists[i]->first, *next; job; job = next) {
            next = job->next;
            bool alike = job->kind == leader->kind && !akin_job_is_withdrawn(job);
            akin_job_choice choice = alike ? offer(job, context) : AKIN_LEAVE_JOB;
            if (choice == AKIN_TAKE_JOB) {
                unlink_job(lists[i], before, job);
                last = last->next = job;
            } else {
                before = job;
            }
            if (choice == AKIN_STOP_LOOKING || ++offers == MOST_OFFERS)
                return;
        }
    }
}
