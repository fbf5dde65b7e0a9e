/* Picks the code for a card out of a fatbin, a cubin or PTX text. The driver takes an image without
 * its length, so every size in it is checked here first. Needs no CUDA. */
#pragma once

#include "daemon/backends/module_code.h"
#include "protocol/error.h"

enum { AKIN_LEAST_CAPABILITY = 75 };

typedef struct {
    const char *bytes; /* Within the image. PTX may lack a final NUL. */
    size_t size;
    bool ptx;
    int capability;
    char target[24]; /* Such as "sm_90a", or "compute_75 PTX". */
    bool is_packed;  /* It is compressed, so `bytes` is the whole fatbin. */
} akin_code;

/* Prefers machine code, unless `only_ptx`, and then the newest target that the card can run. A
 * `capability` of 0 runs anything. */
akin_status akin_image_choose(const void *image, size_t size, int capability, bool only_ptx,
                              akin_code *out, akin_error *err);
/* Does what akin_image_choose does, and checks as much of the code as can be seen without the
 * driver. */
akin_status akin_image_check(akin_blob image, int capability, int driver_version,
                             const akin_signature *wanted, akin_code *out, akin_error *err);
