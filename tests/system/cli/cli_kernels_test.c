/* `akin kernels` against a mock daemon, which gives replies that would otherwise need a GPU and
 * modules. */
#include "tests/support/mock_daemon.h"
#include "tests/support/shell.h"

#define AKIN "akin --socket fake.sock "

static const char registry[] =
    "{\"kernels\": ["
    "{\"name\": \"scan\", \"origin\": \"engine\", \"available\": true, \"implementation\": "
    "\"own\"},"
    "{\"name\": \"gelu\", \"summary\": \"A smooth relu\", \"origin\": \"module\", \"inputs\": ["
    "{\"name\": \"x\", \"shape\": \"[n]\"}, {\"name\": \"b\", \"shape\": \"\", \"optional\": "
    "true}],"
    "\"output\": \"[n]\", \"params\": [{\"name\": \"p\", \"kind\": \"number\", \"required\": true},"
    "{\"name\": \"how\", \"kind\": \"choice\", \"choices\": \"a or b\", \"default\": \"a\"}],"
    "\"types\": [\"f32\", \"f64\"], \"limit\": \"memory\", \"block\": 256, \"shared_bytes\": 2048,"
    "\"tunable\": true, \"backends\": {\"cuda\": \"gelu.ptx\"}, \"available\": true,"
    "\"implementation\": \"gelu.ptx\"},"
    "{\"name\": \"conv2d\", \"origin\": \"builtin\", \"inputs\": [{\"name\": \"x\"}],"
    "\"types\": [\"f32\"], \"limit\": \"compute\", \"implementation\": \"no cuDNN\"}],"
    "\"libraries\": [{\"name\": \"cuBLAS\", \"available\": true, \"detail\": \"13\"},"
    "{\"name\": \"cuDNN\", \"available\": false, \"detail\": \"no such file\"}],"
    "\"warnings\": [{\"file\": \"cut.kernel\", \"message\": \"refused:\\nline "
    "3;\\t\\u001b[2J\\r\\n\"}]}";

static void list(test_raw *peer, const msgpack_object *request) {
    ck_assert_str_eq(test_reply_text(request, "op"), "kernels");
    mock_send_json(peer, request, registry);
}

static void list_and_tune(test_raw *peer, const msgpack_object *request) {
    list(peer, request);
    request = test_raw_read(peer);
    ck_assert_str_eq(test_reply_text(request, "kernel"), "gelu");
    mock_send_json(peer, request,
                   "{\"trials\": [{\"block\": 128, \"seconds\": 0.002}, "
                   "{\"block\": 256, \"seconds\": 0.0005}], \"block\": 256}");
}

static void expect(mock_handler *script, const char *command, const char *printed) {
    mock_start(script);
    ASSERT_PRINTS(command, printed);
    mock_finish(NULL);
}

TEST(the_table_is_followed_by_missing_libraries_and_logs) {
    expect(list, AKIN "kernels",
           "name    origin   inputs  types    limit    implementation\n"
           "conv2d  builtin  x       f32      compute  unavailable: no cuDNN\n"
           "gelu    module   x [b]   f32 f64  memory   gelu.ptx\n"
           "scan    engine                             own\n"
           "\ncuDNN is missing: no such file\n"
           "\nWarning: cut.kernel\n  refused:\n  line 3; ?[2J\n");
}

TEST(a_name_gives_the_detail) {
    expect(list, AKIN "kernels gelu",
           "gelu: A smooth relu\n"
           "  origin      module\n"
           "  inputs      x: [n]\n"
           "              b (optional)\n"
           "  parameters  p: number (required)\n"
           "              how: a or b (default: a)\n"
           "  result      [n]\n"
           "  types       f32 f64\n"
           "  launch      limited by memory, blocks of 256 threads, 2.0 KiB of shared memory, not "
           "tuned yet\n"
           "  back ends   cuda: gelu.ptx\n"
           "  here        gelu.ptx\n");
    expect(list, AKIN "kernels conv2d gelu --json | cut -d, -f1",
           "{\"name\": \"conv2d\"\n{\"name\": \"gelu\"\n");
}

TEST(a_module_that_did_not_load_gives_its_warning) {
    mock_start(list);
    ASSERT_COMPLAINS(AKIN "kernels cut", 1,
                     "Warning: cut.kernel\n  refused:\n  line 3; ?[2J\n"
                     "akin: the module cut is not loaded\n");
    mock_finish(NULL);
}

TEST(tuning_shows_the_trials) {
    expect(list_and_tune, AKIN "kernels --tune",
           "gelu                   128 threads    2.0000 ms\n"
           "                       256 threads    0.5000 ms  kept\n");
    expect(list_and_tune, AKIN "kernels gelu --tune --json | sed 's/\"op[^,]*, //'",
           "{\"name\": \"gelu\", \"trials\": [{\"block\": 128, \"seconds\": 0.002}, "
           "{\"block\": 256, \"seconds\": 0.0005}], \"block\": 256}\n");
}

TEST(nothing_is_tuned_if_a_name_is_unknown) {
    mock_start(list);
    ASSERT_COMPLAINS(AKIN "kernels gelu gleu --tune", 1, "no kernel named \"gleu\"");
    mock_finish(NULL);
}
