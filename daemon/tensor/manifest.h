/* A module's manifest, as docs/modules.md describes it. manifest.c reads it, and keeps its
 * expressions as text. launch.c applies it to one call. */
#pragma once

#include "daemon/backends/module_code.h"
#include "daemon/util/ini.h"
#include "kernels/tensor/kernel.h"

#define AKIN_MANIFEST_SUFFIX ".kernel"
#define AKIN_OWN_TYPE AKIN_TYPE_DEFAULT /* The manifest's T. */

enum { AKIN_MOST_ITEMS = 24, AKIN_MANIFEST_LINES = 48 };

typedef struct {
    size_t count;
    const char *of[AKIN_MOST_ITEMS];
} akin_items;

/* The type and sizes of a tensor, such as T[rows..., cols]. */
typedef struct {
    akin_type type;
    akin_items sizes;
} akin_form;

typedef enum {
    AKIN_PASS_TENSOR,
    AKIN_PASS_I32,
    AKIN_PASS_I64,
    AKIN_PASS_F32,
    AKIN_PASS_F64,
    AKIN_PASS_OWN,
} akin_passing;

typedef struct {
    akin_passing passing;
    const char *value;
    size_t input; /* Which input a tensor is; AKIN_MOST_OPERANDS for the output. */
} akin_argument;

/* A manifest points into its own `text`, so it must not be moved. */
typedef struct {
    akin_kernel_def def; /* Complete, except for its rule. */
    const char *code, *entry, *blocks, *threads, *shared;
    size_t block; /* 0 if any block size will do. */
    akin_type first_type;
    akin_form inputs[AKIN_MOST_OPERANDS], output;
    akin_argument arguments[AKIN_MOST_ARGUMENTS];
    size_t argument_count;
    akin_items requirements, specialised, example;
    bool is_source;

    uint32_t seen; /* A bit for each key. */
    size_t used;
    char text[2 * AKIN_MANIFEST_LINES * AKIN_INI_LINE_BYTES];
} akin_manifest;

/* `out` is zeroed. */
akin_status akin_manifest_read(const char *path, const char *name, akin_manifest *out,
                               akin_error *err);
akin_signature akin_manifest_signature(const akin_manifest *manifest, akin_type type);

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
