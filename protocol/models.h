/* A model is kept as a collection whose name is its own after a prefix that no other can have. */
#pragma once

#include <stdbool.h>
#include <string.h>

#define AKIN_MODEL_PREFIX "model@"

static inline bool akin_names_a_model(const char *collection) {
    return strncmp(collection, AKIN_MODEL_PREFIX, strlen(AKIN_MODEL_PREFIX)) == 0;
}

static inline const char *akin_without_model_prefix(const char *collection) {
    return collection + (akin_names_a_model(collection) ? strlen(AKIN_MODEL_PREFIX) : 0);
}
