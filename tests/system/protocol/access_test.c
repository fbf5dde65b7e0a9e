/* Who may connect and who may write; and reloading, which changes that. */
#include "tests/support/daemon.h"
#include "tests/support/raw.h"
#include "tests/support/small.h"

#include <grp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static test_daemon akind;

static size_t count_in_log(const char *words) {
    size_t count = 0;
    for (const char *at = test_daemon_log(&akind); (at = strstr(at, words)); at++)
        count++;
    return count;
}

static void reload(const char *config, const char *words) {
    size_t before = count_in_log(words);
    test_write_text(test_path("akind.conf"), config);
    kill(akind.pid, SIGHUP);
    while (count_in_log(words) == before)
        usleep(1000);
}

static void reload_access(const char *format, unsigned id) {
    char config[256] = "[access]\n";
    const char *mark = strchr(format, '%');
    snprintf(config + strlen(config), sizeof config - strlen(config), "%.*s%u\n",
             (int)(mark - format), format, id);
    reload(config, "reloaded");
}

static akin_client *start(void) {
    test_write_text(test_path("akind.conf"), "");
    test_daemon_start(&akind, TEST_LIST("--config", test_path("akind.conf")));
    akin_client *client = test_daemon_connect(&akind);
    small_add(client, "c", AKIN_L2, AKIN_F32, 2, 1, FLOATS(0, 9));
    return client;
}

static bool may_write(akin_client *client) {
    akin_error err;
    akin_status status = akin_delete(client, "c", INTEGER_IDS(77), NULL, &err);
    ck_assert_msg(status == AKIN_OK || status == AKIN_DENIED, "%s", err.message);
    return status == AKIN_OK;
}

TEST(the_socket_is_private_unless_it_has_a_group, .loops = 2) {
    char setting[32] = "access.group=none";
    struct stat socket, folder;
    if (_i)
        snprintf(setting, sizeof setting, "access.group=%u", getegid());
    test_command command = {.argv = TEST_LIST(test_build_path("akind"), "--config", "/dev/null",
                                              "--backend", "cpu", "--socket", test_path("new/s"),
                                              "--data-dir", test_path("data"), "--set", setting)};
    ck_assert(test_daemon_launch(&akind, test_path("new/s"), command));
    ck_assert(stat(akind.socket, &socket) == 0 && stat(test_path("new"), &folder) == 0);
    ck_assert_uint_eq(socket.st_mode & 0777, _i ? 0660 : 0600);
    ck_assert_uint_eq(folder.st_mode & 0777, _i ? 0750 : 0700);
    test_daemon_finish(&akind, NULL);
}

TEST(a_read_only_user_can_read_all_and_change_nothing) {
    akin_error err;
    akin_write *open, *write;
    akin_client *client = start();
    akin_matrix row = {AKIN_F32, 1, 1, FLOATS(4)};
    ASSERT_OK(akin_write_begin(client, "c", NULL, &open, &err));
    ASSERT_OK(akin_write_append(open, &row, &err));
    reload_access("read_only = %", geteuid());

    ASSERT_FAILS(akin_write_commit(open, NULL, &err), AKIN_DENIED, "access.read_only");
    ASSERT_FAILS(akin_write_begin(client, "c", NULL, &write, &err), AKIN_DENIED, "begin");
    ASSERT_FAILS(akin_add(client, "c", &row, NULL, NULL, &err), AKIN_DENIED, "add");
    ASSERT_FAILS(akin_update(client, "c", INTEGER_IDS(0), TEXTS("{}"), 0, NULL, &err), AKIN_DENIED,
                 "update");
    ASSERT_FAILS(akin_delete_where(client, "c", "{}", NULL, &err), AKIN_DENIED, "delete");
    ASSERT_FAILS(akin_drop(client, "c", &err), AKIN_DENIED, "drop");
    ASSERT_FAILS(akin_rename(client, "c", "d", 0, &err), AKIN_DENIED, "rename");
    ASSERT_FAILS(akin_restore(client, "d", test_source_path("tests/stored/format-1/named.akin"), 0,
                              NULL, NULL, NULL, &err),
                 AKIN_DENIED, "restore");
    ASSERT_FAILS(akin_create(client, "d",
                             &(akin_create_options)AKIN_INIT(akin_create_options, .dim = 1), &err),
                 AKIN_DENIED, "create");
    ASSERT_FAILS(akin_model_add(client, "m", &row, &row, 1, &err), AKIN_DENIED, "add_model");
    ASSERT_FAILS(akin_model_drop(client, "m", &err), AKIN_DENIED, "drop_model");
    ck_assert_str_eq(small_find(client, 1, FLOATS(8), NULL), "1=1 0=8");
    FILE *backup = tmpfile();
    ASSERT_OK(akin_backup(client, "c", 0, fileno(backup), NULL, NULL, &err));
    fclose(backup);

    test_raw raw = test_raw_connect(akind.socket);
    test_raw_request(&raw, "hello");
    ck_assert(akin_find(test_raw_ask(&raw), "read_only")->via.boolean);
    test_raw_close(&raw);
    test_daemon_finish(&akind, client);
}

TEST(users_groups_and_exceptions_decide_who_writes) {
    enum { ALSO_IN = 54321 };
    bool has_more_groups = setgroups(2, (gid_t[]){7, ALSO_IN}) == 0;
    akin_client *client = start();
    reload_access("read_only = %", geteuid() + 1);
    ck_assert(may_write(client));
    reload_access("read_only = 4242, @%", getegid());
    ck_assert(!may_write(client));
    reload_access("read_only = *\nread_only = %", geteuid() + 1);
    ck_assert(!may_write(client));
    reload_access("read_only = @%", ALSO_IN);
    ck_assert(may_write(client) != has_more_groups);
    reload_access("read_only = *\nread_write = %", geteuid() + 1);
    ck_assert(!may_write(client));
    reload_access("read_only = *\nread_write = %", geteuid());
    ck_assert(may_write(client));
    test_daemon_finish(&akind, client);
}

TEST(a_reload_applies_what_it_can_and_a_bad_file_nothing) {
    akin_client *client = start();
    int64_t limit = small_status(client, "memory", "limit");
    reload("[limits]\nrequest_memory = 5MiB\n[memory]\nlimit = 1GiB\n[daemon]\nbackend = cuda\n",
           "reloaded");
    ck_assert_uint_eq(count_in_log("only at the next start"),
                      1); /* --backend overrides the file. */
    ASSERT_CONTAINS(test_daemon_log(&akind), "memory.limit");
    reload("[limits]\nrequest_memory = 6MiB\n[access]\nread_only = no-such-user\n",
           "keeping the old settings");
    ASSERT_CONTAINS(test_daemon_log(&akind),
                    "line 4: access.read_only: there is no user \"no-such-user\"");
    ck_assert_int_eq(small_status(client, "memory", "requests_limit"), 5 << 20);
    ck_assert_int_eq(small_status(client, "memory", "limit"), limit);
    ck_assert(may_write(client));
    test_daemon_finish(&akind, client);
}
