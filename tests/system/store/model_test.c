/* Random writes, searches, reads and restarts, against a plain array. $AKIN_TEST_SEED gives others.
 */
#include "protocol/common.h"
#include "tests/model/model.h"
#include "tests/support/daemon.h"
#include "tests/support/test.h"

#include <signal.h>
#include <stdlib.h>

static const model_shape shapes[] = {
    {3, 200, AKIN_L2, AKIN_I8, true},
    {2, 30, AKIN_DOT, AKIN_U8, false}, /* Here ids often equal ordinals. */
    {5, 20000, AKIN_DOT, AKIN_F8, false},
    {70, 6000, AKIN_COSINE, AKIN_F16, true},
    {1700, 2200, AKIN_L2, AKIN_F32, false}, /* A segment holds 1024 such rows. */
};

enum { STEPS = 180, STEPS_TO_A_RESTART = 60 };

TEST(a_collection_agrees_with_a_plain_array, .on = ON_EVERY_BACKEND, .loops = AKIN_COUNT(shapes)) {
    static model m;
    akin_error err;
    test_daemon daemon;
    const char *seed = getenv("AKIN_TEST_SEED");
    m.shape = shapes[_i];
    m.random.state = 100 * (seed ? strtoull(seed, NULL, 10) : 0) + (uint64_t)_i;
    test_daemon_start_on_backend(&daemon, NULL);
    akin_client *client = test_daemon_connect(&daemon);
    akin_create_options create = AKIN_INIT(akin_create_options, .dim = m.shape.dim,
                                           .metric = m.shape.metric, .type = m.shape.type);
    ASSERT_OK(akin_create(client, "c", &create, &err));

    for (int step = 1; step <= STEPS; step++) {
        model_check_write(&m, client);
        if (model_below(&m, 2))
            model_check_search(&m, client);
        if (model_below(&m, 8) == 0)
            model_check_reads(&m, client);
        if (step % STEPS_TO_A_RESTART)
            continue;
        bool killed = step / STEPS_TO_A_RESTART == 2;
        akin_close(client);
        ck_assert_int_eq(test_daemon_signal(&daemon, killed ? SIGKILL : SIGTERM),
                         killed ? 128 + SIGKILL : 0);
        test_daemon_stop(&daemon);
        test_daemon_start_on_backend(&daemon, NULL);
        client = test_daemon_connect(&daemon);
        model_check_everything(&m, client);
        model_check_search(&m, client);
    }
    test_daemon_finish(&daemon, client);
}
