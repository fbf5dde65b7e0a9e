/* The order in which a pool of workers runs its tasks. */
#include "daemon/util/workers.h"
#include "tests/support/test.h"

#include <semaphore.h>

enum { TASKS = 5 };

static akin_task tasks[TASKS];
static size_t order[TASKS], ran;
static sem_t woken, gate;

static void wake(void *context) {
    sem_post(context);
}

static akin_status wait_at_gate(akin_task *task, akin_error *err) {
    (void)task, (void)err;
    sem_post(&woken);
    sem_wait(&gate);
    return AKIN_OK;
}

static akin_status open_gate(akin_task *task, akin_error *err) {
    (void)task, (void)err;
    sem_post(&gate);
    return AKIN_OK;
}

static akin_status note(akin_task *task, akin_error *err) {
    (void)err;
    order[ran++] = (size_t)(task - tasks);
    return AKIN_OK;
}

static void ignore(akin_task *task) {
    (void)task;
}

TEST(a_hurried_task_goes_first_and_one_without_a_name_waits_for_none) {
    akin_workers *pool;
    akin_task blocker, opener;
    akin_error err;
    sem_init(&woken, 0, 0);
    sem_init(&gate, 0, 0);
    ASSERT_OK(akin_workers_start(wake, &woken, &pool, &err));
    akin_workers_submit(pool, "name", &blocker, wait_at_gate, ignore);
    sem_wait(&woken);
    for (size_t i = 0; i < TASKS - 1; i++)
        akin_workers_submit(pool, "name", &tasks[i], note, ignore);
    akin_workers_hurry(pool, &blocker); /* It runs already. */
    akin_workers_hurry(pool, &tasks[3]);
    akin_workers_hurry(pool, &tasks[3]);
    akin_workers_submit(pool, "name", &tasks[4], note, ignore);
    akin_workers_submit(pool, NULL, &opener, open_gate, ignore);
    while (akin_workers_outstanding(pool)) {
        sem_wait(&woken);
        akin_workers_collect(pool);
    }
    akin_workers_stop(pool);
    ck_assert_mem_eq(order, ((size_t[TASKS]){3, 0, 1, 2, 4}), sizeof order);
}
