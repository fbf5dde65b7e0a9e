/* Applies a manifest to one call, which gives the result's shape and everything that a launch
 * needs. */
#pragma once

#include "daemon/tensor/manifest.h"

/* Which form of a module's code a call needs. */
typedef struct {
    akin_type type;
    char defines[2048]; /* For source: a NAME=VALUE on each line. */
} akin_variant_key;

typedef struct {
    akin_launch_size sizes[AKIN_BLOCK_CHOICES]; /* All the same if the block is fixed. */
    uint64_t values[AKIN_MOST_ARGUMENTS];       /* For a tensor, its offset. */
    uint32_t count, tensors; /* `tensors` has a bit for each value that is a tensor. */
} akin_module_launch;

/* It may add conversions of the inputs to the call's program. */
akin_status akin_manifest_apply(const akin_manifest *manifest, const akin_call *call,
                                akin_var *result, akin_variant_key *key, akin_module_launch *launch,
                                akin_error *err);
/* Fills in the inputs and the parameters of the manifest's example, for T = `type`. */
akin_status akin_manifest_example(const akin_manifest *manifest, akin_type type, akin_call *call,
                                  akin_error *err);
