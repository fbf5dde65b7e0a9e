/* A progress bar on standard error. It appears only on a terminal, and only once the work has
 * taken long enough to make someone wonder. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const char *label;
    const char *unit;
    size_t total; /* SIZE_MAX if it is not known. */
    bool enabled;
    double started, next_draw;
    int columns_drawn;
} cli_progress;

cli_progress cli_progress_start(const char *label, const char *unit, size_t total);
void cli_progress_update(cli_progress *progress, size_t done);
/* Call this before printing anything else, and at the end. A later update brings the bar back. */
void cli_progress_clear(cli_progress *progress);

/* Returns the width of the terminal at `fd`, or 80. */
int cli_terminal_columns(int fd);
