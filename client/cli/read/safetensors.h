/* A .safetensors file: the length of a JSON header, that header, and the tensors' bytes. */
#pragma once

#include "akin.h"
#include "client/cli/read/source.h"

enum { CLI_MOST_TENSORS = 4096 };

typedef struct {
    char name[128], type_name[16];
    size_t rank, shape[AKIN_MAX_RANK]; /* The first of `rank` sizes. */
    size_t begin, end;
} cli_tensor;

typedef struct {
    size_t count;
    cli_tensor tensors[CLI_MOST_TENSORS];
    size_t data_at;
    cli_source *source;
} cli_safetensors;

/* Reads the header of `source`, which the caller has opened and closes. Messages name the file. */
akin_status cli_safetensors_begin(cli_safetensors *file, akin_error *err);
/* Reads a tensor of two dimensions. The caller frees out->data, after a failure too. */
akin_status cli_safetensors_read(cli_safetensors *file, const cli_tensor *tensor, akin_matrix *out,
                                 akin_error *err);
