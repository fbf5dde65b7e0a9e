#include "client/cli/write/progress.h"

#include "client/cli/write/print.h"

#include <sys/ioctl.h>
#include <unistd.h>

#define QUIET_SECONDS 0.5
#define REDRAW_SECONDS 0.1

int cli_terminal_columns(int fd) {
    struct winsize size;
    return ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
}

cli_progress cli_progress_start(const char *label, const char *unit, size_t total) {
    double now = akin_now();
    return (cli_progress){
        .label = label,
        .unit = unit,
        .total = total,
        .enabled = isatty(STDERR_FILENO),
        .started = now,
        .next_draw = now + QUIET_SECONDS,
    };
}

static void compose(const cli_progress *progress, size_t done, double seconds, char *line,
                    size_t size) {
    if (progress->total == SIZE_MAX || done == 0) {
        snprintf(line, size, "%s %s %s, %.0f s", progress->label, cli_count(done).text,
                 progress->unit, seconds);
        return;
    }
    double fraction = done < progress->total ? (double)done / (double)progress->total : 1;
    char bar[] = "                    ";
    memset(bar, '=', (size_t)(fraction * (double)(sizeof bar - 1)));
    snprintf(line, size, "%s [%s] %3d%%  %s %s, %.0f s left", progress->label, bar,
             (int)(100 * fraction), cli_count(done).text, progress->unit,
             seconds / fraction - seconds);
}

void cli_progress_update(cli_progress *progress, size_t done) {
    double now = akin_now();
    if (!progress->enabled || now < progress->next_draw)
        return;
    progress->next_draw = now + REDRAW_SECONDS;

    char line[160];
    compose(progress, done, now - progress->started, line, sizeof line);
    /* The line is padded to cover the last one, and cut because a line that wraps cannot be drawn
     * over. */
    size_t wanted = akin_max(strlen(line), (size_t)progress->columns_drawn);
    int columns = (int)akin_min(wanted, (size_t)cli_terminal_columns(STDERR_FILENO) - 1);
    fprintf(stderr, "\r%-*.*s", columns, columns, line);
    progress->columns_drawn = columns;
}

void cli_progress_clear(cli_progress *progress) {
    if (progress->columns_drawn)
        fprintf(stderr, "\r%*s\r", progress->columns_drawn, "");
    progress->columns_drawn = 0;
}
