#include "tests/support/shell.h"
#include "tests/unit/vector_files.h"

#include <arpa/inet.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>

#define DEMO "mkdir -p t && TMPDIR=t exec akin-demo "
enum { SIDE = 28, PIXELS = SIDE * SIDE };

/* Picture i is all of one shade. zlib reads files that are not compressed as they are. */
static void write_idx(const char *images, const char *labels, const char *shades,
                      const char *classes) {
    const uint32_t count = (uint32_t)strlen(shades);
    append_bytes(images, VALUES(uint32_t, htonl(0x803), htonl(count), htonl(SIDE), htonl(SIDE)));
    for (size_t i = 0; i < count; i++) {
        char pixels[PIXELS];
        append_bytes(images, memset(pixels, shades[i], sizeof pixels), sizeof pixels);
    }
    append_bytes(labels, VALUES(uint32_t, htonl(0x801), htonl(count)));
    append_bytes(labels, classes, count);
}

/* Three of the four queries are nearest to a picture of their own class. */
static void write_tiny_data_set(void) {
    write_idx("train-images-idx3-ubyte.gz", "train-labels-idx1-ubyte.gz", "\x10\x80\xF0", "\1\2\3");
    write_idx("t10k-images-idx3-ubyte.gz", "t10k-labels-idx1-ubyte.gz", "\x11\x82\xF3\x14",
              "\1\2\3\3");
}

TEST(without_the_data_set_shapes_are_generated) {
    const char *out = RUN(DEMO "missing")->out;
    ASSERT_CONTAINS(out, "Back end");
    ASSERT_CONTAINS(out, "Using generated shapes");
    ASSERT_CONTAINS(out, "Triangle");
    ASSERT_CONTAINS(out, "queries a second");
    ck_assert_ptr_null(strchr(out, '\033'));
    const char *accuracy = strstr(out, "Accuracy");
    ck_assert_ptr_nonnull(accuracy);
    ck_assert_double_gt(strtod(accuracy + strlen("Accuracy"), NULL), 95);
    ASSERT_PRINTS("ls -A t", "");
}

TEST(a_terminal_gets_shades_and_true_figures) {
    write_tiny_data_set();
    const char *shown = shell_on_terminal("unset NO_COLOR; export TERM=xterm; " DEMO ".", 80);
    ASSERT_CONTAINS(shown, "Zalando Research");
    ASSERT_CONTAINS(shown, "\033[38;5;244;48;5;244m▀");
    ASSERT_CONTAINS(shown, "Pullover");
    ASSERT_CONTAINS(shown, "distance 56");
    ASSERT_CONTAINS(shown, "75.00% of 4 ");
}

TEST(plain_pictures_fit_a_narrow_terminal) {
    write_tiny_data_set();
    const char *shown = shell_on_terminal("export NO_COLOR=1; " DEMO ".", 50);
    ck_assert_ptr_null(strchr(shown, '\033'));
    ASSERT_CONTAINS(shown, "@@@@@@@@@@@@@@");
    for (const char *line = shown; *line; line += strspn(line, "\r\n")) {
        size_t length = strcspn(line, "\r\n");
        ck_assert_msg(length < 50, "too wide: %.*s", (int)length, line);
        line += length;
    }
}

TEST(a_damaged_data_set_is_named) {
    write_tiny_data_set();
    RUN("truncate -s 1000 t10k-images-idx3-ubyte.gz");
    ASSERT_COMPLAINS(DEMO ".", 1, "t10k-images-idx3-ubyte.gz is damaged");
    ASSERT_PRINTS("ls -A t", "");
}

TEST(an_interrupt_stops_the_daemon_and_removes_its_folder) {
    /* The demo waits at this file until the test has sent its signal. */
    RUN("mkfifo train-images-idx3-ubyte.gz");
    pid_t demo = shell_start(DEMO ".");
    shell_until("akin --socket t/*/akin.sock status --json >status");
    pid_t daemon = atoi(RUN("sed 's/.*\"pid\": //' status")->out);
    ck_assert_int_gt(daemon, 0);
    kill(demo, SIGINT);
    pid_t release = shell_start("exec true >train-images-idx3-ubyte.gz");

    ck_assert_int_eq(test_wait(demo, true), 128 + SIGINT);
    ck_assert(kill(daemon, 0) != 0 && errno == ESRCH);
    ASSERT_PRINTS("ls -A t", "");
    kill(release, SIGKILL);
    test_wait(release, true);
}
