#include "daemon/engine/schedule/queue.h"
#include "tests/support/test.h"

#include <ctype.h>

static akin_job jobs[32];
static char names[33];
static akin_queue queue;

/* Each letter queues a job of that client, a bulky one if it is a capital. A dot queues a job
 * without a requester. */
static void add(const char *more) {
    for (size_t at = strlen(names); *more; at++, more++) {
        jobs[at] = (akin_job){.bulky = isupper(*more)};
        for (size_t i = 0; *more != '.' && i < at; i++)
            jobs[at].siblings += names[i] == *more && jobs[i].done == NULL;
        names[at] = *more;
        akin_queue_add(&queue, &jobs[at]);
    }
}

static void mark_done(akin_job *job) {
    job->done = mark_done;
}

static const char *take(size_t count) {
    static char order[33];
    size_t taken = 0;
    for (akin_job *job; taken < count && (job = akin_queue_take(&queue)); mark_done(job))
        order[taken++] = names[job - jobs];
    order[taken] = 0;
    return order;
}

TEST(clients_take_turns) {
    add("aaaabbc");
    ck_assert_str_eq(take(4), "abca");
    add("d");
    ck_assert_str_eq(take(9), "bada");
}

TEST(a_quick_job_waits_for_one_bulky_job_at_most) {
    add("AAABCD");
    ck_assert_str_eq(take(1), "A");
    add("xyz");
    ck_assert_str_eq(take(9), "xByCzDAA");
}

TEST(a_client_that_always_comes_back_starves_nobody) {
    char order[16] = "";
    add("aaa");
    for (size_t i = 0; i < 8; i++) {
        if (i == 0 || order[i - 1] == 'b')
            add("b");
        order[i] = *take(1);
    }
    ck_assert_str_eq(order, "abababbb");
}

TEST(jobs_without_a_requester_keep_their_order) {
    add("....");
    for (size_t i = 0; i < 8; i++) {
        ck_assert_ptr_eq(akin_queue_take(&queue), &jobs[i]);
        add(".");
    }
}
