#include "examples/demo/dataset.h"

#include <stdlib.h>

akin_status demo_pictures_allocate(demo_pictures *pictures, size_t count, akin_error *err) {
    *pictures = (demo_pictures){count, calloc(count, DEMO_PIXELS), calloc(count, 1)};
    if (!pictures->pixels || !pictures->labels)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for %zu pictures", count);
    return AKIN_OK;
}

void demo_dataset_free(demo_dataset *data) {
    free(data->stored.pixels);
    free(data->stored.labels);
    free(data->queries.pixels);
    free(data->queries.labels);
    *data = (demo_dataset){0};
}
