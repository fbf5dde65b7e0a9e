/* Shows a query and its neighbours, side by side: in shades of grey on a terminal, and in plain
 * characters in a pipe or under NO_COLOR. */
#pragma once

#include "akin.h"
#include "examples/demo/dataset.h"

enum { DEMO_MARGIN = 2 };

typedef struct {
    bool colour;
    size_t columns;    /* The columns that a line may take. */
    size_t side;       /* A picture's side in columns; it takes half as many lines. */
    size_t neighbours; /* How many neighbours fit beside the query. */
} demo_gallery;

/* Returns the layout that fits standard output. */
demo_gallery demo_gallery_fit(void);
/* Prints the picture with that number among the queries, and its hits. */
void demo_gallery_show(const demo_gallery *gallery, const demo_dataset *data, const akin_hits *hits,
                       size_t query);

typedef enum {
    DEMO_PLAIN = 0,
    DEMO_BOLD = 1,
    DEMO_FAINT = 2,
    DEMO_RED = 31,
    DEMO_GREEN = 32
} demo_style;

/* Prints `text`, padded to `width`, and styled if there is colour. */
void demo_print(const demo_gallery *gallery, demo_style style, size_t width, const char *text);
