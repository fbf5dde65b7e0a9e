/* Picks the code for a card out of a fatbin or PTX text. The driver takes an image without its
 * length, so every size in it is checked here first. Needs no CUDA. */
#pragma once

#include "protocol/error.h"

enum { AKIN_LEAST_CAPABILITY = 75 };

typedef struct {
    const char *bytes; /* Within the image. PTX may lack a final NUL. */
    size_t size;
    bool ptx;
    int capability;
    char target[24]; /* Such as "sm_90a", or "compute_75 PTX". */
} akin_code;

/* Prefers machine code, unless `only_ptx`, and then the newest target that the card can run. */
akin_status akin_image_choose(const void *image, size_t size, int capability, bool only_ptx,
                              akin_code *out, akin_error *err);
