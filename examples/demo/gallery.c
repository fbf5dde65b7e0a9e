#include "examples/demo/gallery.h"

#include "client/cli/write/progress.h"
#include "protocol/common.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { QUERY_GAP = 3, GAP = 1, LEAST_SIDE = 14 };
/* Pictures shrink until this many neighbours fit. */
enum { WANTED_NEIGHBOURS = 3, MAX_NEIGHBOURS = 7 };
/* The ramp of greys among a terminal's 256 colours. */
enum { DARKEST_GREY = 232, GREYS = 24 };

typedef struct {
    const uint8_t *pixels;
    demo_style style;
    const char *class_name;
    char note[24];
} panel;

static bool wants_colour(void) {
    const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");
    return isatty(STDOUT_FILENO) && !(no_colour && *no_colour) &&
           !(terminal && strcmp(terminal, "dumb") == 0);
}

demo_gallery demo_gallery_fit(void) {
    size_t columns = akin_max((size_t)cli_terminal_columns(STDOUT_FILENO), 40) - 1;
    /* Each panel, the query's too, is reckoned with one gap. */
    size_t room = columns - DEMO_MARGIN - QUERY_GAP + GAP + GAP;
    size_t side = (room / (1 + WANTED_NEIGHBOURS) - GAP) / 2 * 2;
    side = akin_min(akin_max(side, LEAST_SIDE), DEMO_SIDE);
    return (demo_gallery){
        .colour = wants_colour(),
        .columns = columns,
        .side = side,
        .neighbours = akin_min(room / (side + GAP) - 1, MAX_NEIGHBOURS),
    };
}

void demo_print(const demo_gallery *gallery, demo_style style, size_t width, const char *text) {
    if (gallery->colour)
        printf("\033[%dm%-*s\033[0m", (int)style, (int)width, text);
    else
        printf("%-*s", (int)width, text);
}

/* Returns the mean shade of one cell, when the picture is cut into `side` by `side` of them. */
static size_t shade_at(const uint8_t *pixels, size_t side, size_t row, size_t column) {
    size_t sum = 0;
    for (size_t y = row * DEMO_SIDE; y < (row + 1) * DEMO_SIDE; y++)
        for (size_t x = column * DEMO_SIDE; x < (column + 1) * DEMO_SIDE; x++)
            sum += pixels[y / side * DEMO_SIDE + x / side];
    return sum / DEMO_PIXELS;
}

/* A character is twice as tall as it is wide, so it shows two cells: one as the colour of an upper
 * half block, and one as its background. */
static void print_picture_line(const demo_gallery *gallery, const uint8_t *pixels, size_t line) {
    static const char ramp[] = " .:-=+*#%@";
    for (size_t column = 0; column < gallery->side; column++) {
        size_t upper = shade_at(pixels, gallery->side, 2 * line, column);
        size_t lower = shade_at(pixels, gallery->side, 2 * line + 1, column);
        if (gallery->colour)
            printf("\033[38;5;%zu;48;5;%zum▀", DARKEST_GREY + upper * GREYS / 256,
                   DARKEST_GREY + lower * GREYS / 256);
        else
            putchar(ramp[(upper + lower) * (sizeof ramp - 1) / 512]);
    }
    if (gallery->colour)
        fputs("\033[0m", stdout);
}

/* The picture's lines come first, then the class and the note. */
static void print_line(const demo_gallery *gallery, const panel *panels, size_t count,
                       size_t line) {
    const size_t picture_lines = gallery->side / 2;
    for (size_t i = 0; i < count; i++) {
        size_t gap = i == 0 ? DEMO_MARGIN : i == 1 ? QUERY_GAP : GAP;
        demo_print(gallery, DEMO_FAINT, gap, i == 1 && line == picture_lines / 2 ? " > " : "");
        size_t width = i + 1 < count ? gallery->side : 0;
        if (line < picture_lines)
            print_picture_line(gallery, panels[i].pixels, line);
        else if (line == picture_lines)
            demo_print(gallery, panels[i].style, width, panels[i].class_name);
        else
            demo_print(gallery, DEMO_FAINT, width, panels[i].note);
    }
    putchar('\n');
}

void demo_gallery_show(const demo_gallery *gallery, const demo_dataset *data, const akin_hits *hits,
                       size_t query) {
    const uint8_t wanted = data->queries.labels[query];
    panel panels[1 + MAX_NEIGHBOURS] = {
        {demo_picture(&data->queries, query), DEMO_BOLD, data->class_names[wanted], "query"},
    };
    size_t count = akin_min(akin_hits_count(hits, query), gallery->neighbours);
    for (size_t i = 0; i < count; i++) {
        size_t id = (size_t)akin_hits_ids(hits, query)[i];
        uint8_t label = data->stored.labels[id];
        panel *next = &panels[1 + i];
        next->pixels = demo_picture(&data->stored, id);
        next->style = label == wanted ? DEMO_GREEN : DEMO_RED;
        next->class_name = data->class_names[label];
        snprintf(next->note, sizeof next->note, "distance %.0f", akin_hits_scores(hits, query)[i]);
    }
    putchar('\n');
    for (size_t line = 0; line < gallery->side / 2 + 2; line++)
        print_line(gallery, panels, 1 + count, line);
}
