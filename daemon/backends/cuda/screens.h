/* The forms that a screen can take on a card, and the grid of each. All give the same answers. */
#pragma once

#include "daemon/backends/cuda/entries.h"

enum { AKIN_SCREEN_FORMS = 3 };

/* Whether the screen covers so many tiles, with a sample or all, that its form matters. */
static inline bool akin_screen_is_large(const akin_search_args *args) {
    return (size_t)args->scan.count * args->scan.stride >= 1024;
}

static inline size_t akin_screen_width(const akin_search_args *args) {
    return args->generations[args->generation].width;
}

/* Returns the number of forms. The first is the likeliest to be fastest. */
size_t akin_screen_grids(const akin_grid_rules *rules, const akin_search_args *args,
                         size_t multiprocessors, akin_grid out[AKIN_SCREEN_FORMS]);
akin_grid akin_fields_screen_grid(const akin_search_args *args);
