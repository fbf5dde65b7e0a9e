/* Reads a whole file: a .npy as the tensor that it holds, and any other format as a matrix. */
#include "client/cli/read/reader.h"
#include "client/cli/read/source.h"

#include <stdlib.h>

#define STEP_BYTES (256 * AKIN_KIB)

/* The memory grows with what has come, since a pipe's header may promise anything. */
static akin_status read_rows(cli_reader *reader, cli_whole *whole, size_t *rows, akin_error *err) {
    const cli_contents *file = cli_reader_contents(reader);
    const size_t row_bytes = akin_max(file->dim, 1) * akin_type_size(file->type);
    char *values = NULL;
    for (size_t capacity = 0, got = 1; got; *rows += got) {
        if (*rows == capacity) {
            /* There is a row to spare, for the read that finds the end. */
            capacity = akin_min(akin_max(2 * capacity, STEP_BYTES / row_bytes), file->rows) + 1;
            if (!(values = reallocarray(values, capacity, row_bytes)))
                return cli_no_memory(file->name, err);
            whole->array.data = values;
        }
        const size_t step = akin_min(capacity - *rows, STEP_BYTES / row_bytes + 1);
        AKIN_TRY(cli_reader_read(reader, values + *rows * row_bytes, step, &got, err));
        if ((*rows + got) * file->dim > INT32_MAX)
            return akin_fail(err, AKIN_LIMIT,
                             "%s has 2^31 values or more, but kernels take fewer; split it",
                             file->name);
    }
    return AKIN_OK;
}

/* In Fortran order the first index runs fastest. */
static akin_status reorder(akin_array *array, const cli_contents *file, akin_error *err) {
    const akin_shape *shape = &file->shape;
    const size_t size = akin_type_size(array->type), count = akin_shape_values(shape);
    size_t index[AKIN_MAX_RANK] = {0}, strides[AKIN_MAX_RANK];
    char *ordered = malloc(count * size + 1);
    if (!ordered)
        return cli_no_memory(file->name, err);
    for (size_t axis = 0; axis < shape->rank; axis++)
        strides[axis] = akin_shape_span(shape, 0, axis);
    for (size_t to = 0, from = 0; to < count; to++) {
        memcpy(ordered + to * size, (const char *)array->data + from * size, size);
        for (size_t axis = shape->rank; axis--; index[axis] = 0) {
            from += strides[axis];
            if (++index[axis] < shape->of[axis])
                break;
            from -= strides[axis] * shape->of[axis];
        }
    }
    free((void *)array->data);
    array->data = ordered;
    return AKIN_OK;
}

akin_status cli_whole_read(cli_reader *reader, bool with_labels, cli_whole *whole,
                           akin_error *err) {
    const cli_contents *file = cli_reader_contents(reader);
    size_t rows = 0;
    if (file->labels)
        file->labels->keeps_all = with_labels;
    AKIN_TRY(read_rows(reader, whole, &rows, err));
    if (file->labels && with_labels) {
        AKIN_TRY(cli_labels_gather(file->labels, &(akin_rows){0}, err));
        whole->labels = *file->labels;
        *file->labels = (cli_labels){0};
    }
    const akin_shape shape = file->is_tensor ? file->shape : (akin_shape){2, {rows, file->dim}};
    whole->array.type = file->type;
    whole->array.rank = shape.rank;
    memcpy(whole->array.shape, shape.of, sizeof shape.of);
    return file->is_tensor && file->is_in_fortran_order ? reorder(&whole->array, file, err)
                                                        : AKIN_OK;
}

void cli_whole_free(cli_whole *whole) {
    cli_labels_free(&whole->labels);
    free((void *)whole->array.data);
}
