#include "client/cli/write/tensor.h"

#include "client/cli/read/element.h"
#include "client/cli/read/npy.h"
#include "client/json/print.h"

#include <inttypes.h>
#include <math.h>

/* As in NumPy, a tensor of over MOST_SHOWN values shows only EDGE at either end of an axis. */
enum { MOST_SHOWN = 1000, EDGE = 3 };
enum { WIDENED_RUN = 4096 };

typedef struct {
    char text[64];
} cell;

static akin_shape shape_of(const akin_array *array) {
    akin_shape shape = {.rank = array->rank};
    memcpy(shape.of, array->shape, sizeof shape.of);
    return shape;
}

cli_text cli_tensor_form(const akin_array *array) {
    const akin_shape shape = shape_of(array);
    cli_text out;
    snprintf(out.text, sizeof out.text, "%s %s", akin_type_name(array->type),
             akin_describe_shape(&shape).text);
    return out;
}

static bool is_wide(akin_type type) {
    return type == AKIN_F64 || type == AKIN_C128;
}

/* A complex value counts as two. */
static double real_at(const akin_array *array, size_t index) {
    if (is_wide(array->type))
        return ((const double *)array->data)[index];
    akin_type type = array->type == AKIN_C64 ? AKIN_F32 : array->type;
    float value;
    cli_values_to_f32(type, (const char *)array->data + index * akin_type_size(type), 1, &value);
    return value;
}

/* printf would show the sign of a NaN, which means nothing. */
static double tidy(double value) {
    return isnan(value) ? NAN : value;
}

static cell cell_at(const akin_array *array, size_t index) {
    cell out;
    if (array->type == AKIN_BOOL)
        snprintf(out.text, sizeof out.text, "%s",
                 ((const uint8_t *)array->data)[index] ? "true" : "false");
    else if (array->type == AKIN_I64)
        snprintf(out.text, sizeof out.text, "%" PRId64, ((const int64_t *)array->data)[index]);
    else if (akin_type_is_complex(array->type))
        snprintf(out.text, sizeof out.text, "%g%+gi", tidy(real_at(array, 2 * index)),
                 tidy(real_at(array, 2 * index + 1)));
    else
        snprintf(out.text, sizeof out.text, "%g", tidy(real_at(array, index)));
    return out;
}

typedef struct {
    FILE *stream; /* The stream is NULL on the pass that only finds the width. */
    const akin_array *array;
    bool elides;
    size_t width;
} layout;

static void put(const layout *self, const char *text, size_t width) {
    if (self->stream)
        fprintf(self->stream, "%*s", (int)width, text);
}

static void separate(const layout *self, size_t axis) {
    size_t below = self->array->rank - 1 - axis;
    put(self, below > 1 ? ",\n\n" : below ? ",\n" : ",", 0);
    put(self, "", below ? axis + 1 : 1);
}

/* `index` counts the blocks that begin at this axis. */
static void lay_out(layout *self, size_t axis, size_t index) {
    if (axis == self->array->rank) {
        cell value = cell_at(self->array, index);
        self->width = akin_max(self->width, strlen(value.text));
        put(self, value.text, self->width);
        return;
    }
    const size_t size = self->array->shape[axis];
    put(self, "[", 0);
    for (size_t i = 0; i < size; i++) {
        if (i)
            separate(self, axis);
        if (self->elides && i == EDGE && size - EDGE > EDGE) {
            put(self, "...", 0);
            separate(self, axis);
            i = size - EDGE;
        }
        lay_out(self, axis + 1, index * size + i);
    }
    put(self, "]", 0);
}

void cli_tensor_print(FILE *stream, const akin_array *array) {
    const akin_shape shape = shape_of(array);
    layout self = {.array = array, .elides = akin_shape_values(&shape) > MOST_SHOWN};
    if (akin_shape_values(&shape) == 0)
        return;
    lay_out(&self, 0, 0);
    self.stream = stream;
    lay_out(&self, 0, 0);
    putc('\n', stream);
}

static void print_real(FILE *stream, const akin_array *array, size_t index) {
    double value = real_at(array, index);
    if (!isfinite(value))
        fprintf(stream, "\"%g\"", tidy(value));
    else if (is_wide(array->type))
        akin_json_print_real(stream, value);
    else
        fputs_unlocked(cli_score((float)value).text, stream);
}

static void print_block(FILE *stream, const akin_array *array, size_t axis, size_t index) {
    if (axis < array->rank) {
        for (size_t i = 0; i < array->shape[axis]; i++) {
            fputs_unlocked(i ? ", " : "[", stream);
            print_block(stream, array, axis + 1, index * array->shape[axis] + i);
        }
        putc_unlocked(']', stream);
    } else if (akin_type_is_complex(array->type)) {
        putc_unlocked('[', stream);
        print_real(stream, array, 2 * index);
        fputs_unlocked(", ", stream);
        print_real(stream, array, 2 * index + 1);
        putc_unlocked(']', stream);
    } else if (array->type == AKIN_BOOL || array->type == AKIN_I64) {
        fputs_unlocked(cell_at(array, index).text, stream);
    } else {
        print_real(stream, array, index);
    }
}

void cli_tensor_print_json(FILE *stream, const akin_array *array) {
    const akin_shape shape = shape_of(array);
    if (akin_shape_values(&shape))
        print_block(stream, array, 0, 0);
    else
        fputs("[]", stream);
}

void cli_tensor_write_npy(FILE *stream, const akin_array *array) {
    const akin_shape shape = shape_of(array);
    const size_t count = akin_shape_values(&shape), size = akin_type_size(array->type);
    const char *descr = cli_npy_descr_of(array->type);
    cli_npy_header_put(stream, descr ? descr : "<f4", &shape);
    if (descr)
        fwrite(array->data, size, count, stream);
    for (size_t first = 0; !descr && first < count; first += WIDENED_RUN) {
        float run[WIDENED_RUN];
        size_t length = akin_min(WIDENED_RUN, count - first);
        cli_values_to_f32(array->type, (const char *)array->data + first * size, length, run);
        fwrite(run, sizeof *run, length, stream);
    }
}
