/* Third-party libraries. Each is loaded when it is first needed, and stays loaded. */
#pragma once

#include "protocol/error.h"

#include <pthread.h>

typedef enum {
    AKIN_NO_VENDOR,
    AKIN_VENDOR_BLAS,
    AKIN_VENDOR_DNN,
    AKIN_VENDOR_FFT,
    AKIN_VENDOR_COMPILER,
    AKIN_VENDOR_ROLES,
} akin_vendor_role;

typedef struct {
    const char *name;         /* As in kernels.without. */
    const char *const *files; /* The first that suits is taken. Each list ends at NULL. */
    /* Optional. Files without which the library would abort the process. */
    const char *const *companions;
    const char *const *symbols;
    void *functions; /* A struct with a pointer for each symbol. */

    /* A GPU's libraries do not run on the driver of an earlier major release of their platform. */
    const int *releases;         /* Optional. The release that each file needs. */
    int (*loaded_release)(void); /* Optional. The same, for a file whose name does not tell. */

    /* The back end may set these before the first load. */
    const char *platform;
    int drivers_release;
    const char *folder; /* It is searched after the loader's own path. */

    bool has_been_tried, is_loaded;
    char detail[200]; /* The file, or why there is none. */
} akin_vendor;

/* These take a list of X(result, name, parameters). */
#define AKIN_VENDOR_SYMBOL(result, name, ...) #name,
#define AKIN_VENDOR_FUNCTION(result, name, ...) result (*name)(__VA_ARGS__); // NOLINT

/* Returns whether the library is available. Any thread may call it, and the first call is slow. */
bool akin_vendor_load(akin_vendor *vendor);
