/* Small grey pictures, each of one of ten classes: some to store, and others to search for. */
#pragma once

#include "protocol/error.h"

enum { DEMO_SIDE = 28, DEMO_PIXELS = DEMO_SIDE * DEMO_SIDE, DEMO_CLASSES = 10 };

typedef struct {
    size_t count;
    uint8_t *pixels; /* [count][DEMO_SIDE][DEMO_SIDE]; 0 is the background. */
    uint8_t *labels; /* [count], each below DEMO_CLASSES. */
} demo_pictures;

typedef struct {
    const char *credit;
    const char *const *class_names;
    demo_pictures stored, queries;
} demo_dataset;

/* Free the data set whether or not these succeed. Missing files give AKIN_NOT_FOUND. */
akin_status demo_load_fashion_mnist(const char *folder, demo_dataset *data, akin_error *err);
akin_status demo_generate_shapes(demo_dataset *data, akin_error *err);
void demo_dataset_free(demo_dataset *data);

akin_status demo_pictures_allocate(demo_pictures *pictures, size_t count, akin_error *err);

static inline uint8_t *demo_picture(const demo_pictures *pictures, size_t index) {
    return pictures->pixels + index * DEMO_PIXELS;
}
