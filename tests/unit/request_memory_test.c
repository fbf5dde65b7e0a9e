#include "daemon/util/account.h"
#include "daemon/util/free_list.h"
#include "tests/support/random.h"
#include "tests/support/test.h"

#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

TEST(a_reused_block_is_never_too_small) {
    test_random random = {1};
    for (int i = 0; i < 200000; i++) {
        size_t bytes = 1 + random_below(&random, (size_t)1 << random_below(&random, 16));
        void *block = akin_free_list_take(bytes);
        if (malloc_usable_size(block) < bytes)
            ck_abort_msg("%zu bytes for %zu", malloc_usable_size(block), bytes);
        if (i % 3 == 0) {
            akin_free_list_give_sized(block, bytes);
        } else if (i % 3 == 1) {
            akin_free_list_give(block);
        } else {
            free(block);
            akin_free_list_give(malloc(bytes));
        }
    }
}

TEST(a_block_that_is_smaller_than_its_stated_size_is_never_kept) {
    pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        close(STDERR_FILENO);
        akin_free_list_give_sized(akin_free_list_take(100), 9000);
        _exit(0);
    }
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
}

enum { ADDITIONS = 1000000 };

static void *add_threes(void *account) {
    for (int i = 0; i < ADDITIONS; i++)
        akin_account_add(account, 3);
    return NULL;
}

TEST(the_loop_and_a_worker_count_in_one_account_at_once) {
    akin_account daemon = {0}, connection = {.parent = &daemon};
    pthread_t worker;
    akin_account_claim_for_loop();
    ck_assert_int_eq(pthread_create(&worker, NULL, add_threes, &connection), 0);
    add_threes(&connection);
    pthread_join(worker, NULL);
    ck_assert_uint_eq(akin_account_used(&daemon), (size_t)6 * ADDITIONS);
    akin_account_release(&connection, (size_t)6 * ADDITIONS - 1);
    ck_assert_uint_eq(akin_account_used(&connection), 1);
    ck_assert_uint_eq(akin_account_used(&daemon), 1);
}
