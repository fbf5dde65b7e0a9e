#include "client/cli/formats/safetensors.h"

#include "client/json/scan.h"

#include <endian.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_HEADER_BYTES (100 * AKIN_MIB) /* The format's own limit. */

static akin_type type_named(const char *name) {
    static const char *const names[] = {
        [AKIN_F32] = "F32", [AKIN_F16] = "F16", [AKIN_BF16] = "BF16", [AKIN_F8] = "F8_E4M3",
        [AKIN_I8] = "I8",   [AKIN_U8] = "U8",   [AKIN_F64] = "F64"};
    for (akin_type type = AKIN_F32; type < AKIN_COUNT(names); type++)
        if (strcmp(name, names[type]) == 0)
            return type;
    return AKIN_TYPE_DEFAULT;
}

static akin_status read_text(akin_json *json, bool is_key, char *out, size_t capacity,
                             akin_error *err) {
    akin_json_string text;
    AKIN_TRY((is_key ? akin_json_read_key : akin_json_read_string)(json, &text, err));
    snprintf(out, capacity, "%.*s", (int)akin_min(text.size, capacity), text.bytes);
    free(text.decoded);
    return AKIN_OK;
}

/* Keeps as many as there is room for. */
static akin_status read_sizes(akin_json *json, size_t *out, size_t capacity, size_t *count,
                              akin_error *err) {
    for (*count = 0;; ++*count) {
        bool more;
        akin_json_number number;
        AKIN_TRY(akin_json_next(json, "[]", *count, &more, err));
        if (!more)
            return AKIN_OK;
        AKIN_TRY(akin_json_read_number(json, &number, err));
        if (!number.fits || number.integer < 0)
            return akin_fail(err, AKIN_INVALID, "%g is no size", number.real);
        if (*count < capacity)
            out[*count] = (size_t)number.integer;
    }
}

static akin_status read_entry(akin_json *json, cli_tensor *tensor, akin_error *err) {
    size_t offsets[2] = {0}, offset_count = 0;
    for (size_t index = 0;; index++) {
        bool more;
        char key[32];
        AKIN_TRY(akin_json_next(json, "{}", index, &more, err));
        if (!more)
            break;
        AKIN_TRY(read_text(json, true, key, sizeof key, err));
        if (strcmp(key, "dtype") == 0)
            AKIN_TRY(read_text(json, false, tensor->type_name, sizeof tensor->type_name, err));
        else if (strcmp(key, "shape") == 0)
            AKIN_TRY(read_sizes(json, tensor->shape, AKIN_MAX_RANK, &tensor->rank, err));
        else if (strcmp(key, "data_offsets") == 0)
            AKIN_TRY(read_sizes(json, offsets, AKIN_COUNT(offsets), &offset_count, err));
        else
            AKIN_TRY(akin_json_copy(json, NULL, NULL, err));
    }
    tensor->type = type_named(tensor->type_name);
    tensor->begin = offsets[0];
    tensor->end = offsets[1];
    if (offset_count == 2 && tensor->begin <= tensor->end)
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID, "\"%s\" has no sound \"data_offsets\"", tensor->name);
}

static akin_status parse_header(cli_safetensors *self, akin_json json, akin_error *err) {
    for (size_t index = 0;; index++) {
        bool more;
        cli_tensor tensor = {0};
        AKIN_TRY(akin_json_next(&json, "{}", index, &more, err));
        if (!more)
            return akin_json_end(&json, err);
        AKIN_TRY(read_text(&json, true, tensor.name, sizeof tensor.name, err));
        if (strcmp(tensor.name, "__metadata__") == 0) {
            AKIN_TRY(akin_json_copy(&json, NULL, NULL, err));
            continue;
        }
        if (self->count == CLI_MOST_TENSORS)
            return akin_fail(err, AKIN_INVALID, "there are over %d tensors", CLI_MOST_TENSORS);
        AKIN_TRY(read_entry(&json, &tensor, err));
        self->tensors[self->count++] = tensor;
    }
}

/* The format allows neither gaps nor overlaps, so its sizes add up. */
static akin_status check_extent(const cli_safetensors *self, akin_error *err) {
    size_t held = self->source.size - self->data_at, end = 0, total = 0;
    for (const cli_tensor *tensor = self->tensors; tensor < self->tensors + self->count; tensor++) {
        end = akin_max(end, tensor->end);
        total += tensor->end - tensor->begin;
    }
    if (end == held && total == held)
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID,
                     "%s has %zu bytes of tensors, but its header lists %zu; it is cut or damaged",
                     self->source.name, held, end == held ? total : end);
}

akin_status cli_safetensors_begin(cli_safetensors *file, akin_error *err) {
    cli_source *source = &file->source;
    uint64_t length = 0;
    file->count = 0;
    cli_head head = cli_source_head(source);
    memcpy(&length, head.bytes, akin_min(sizeof length, head.length));
    length = le64toh(length);
    if (head.length <= sizeof length || head.bytes[sizeof length] != '{' ||
        length > MOST_HEADER_BYTES)
        return akin_fail(err, AKIN_INVALID,
                         "%s is not a .safetensors file; safetensors.numpy.save_file writes one",
                         source->name);
    AKIN_TRY(cli_source_make_seekable(source, err));
    file->data_at = sizeof length + length;
    if (file->data_at > source->size)
        return akin_fail(err, AKIN_INVALID, "%s is cut short, within its header", source->name);
    char *header = calloc(length + 1, 1);
    if (!header)
        return cli_no_memory(source->name, err);
    akin_status status = cli_source_read_at(source, header, length, sizeof length, err);
    if (status == AKIN_OK && (status = parse_header(file, (akin_json){header}, err)) != AKIN_OK)
        akin_error_set(err, status, "in the header of %s, %s", source->name, err->message);
    free(header);
    return status == AKIN_OK ? check_extent(file, err) : status;
}

static akin_status check_bytes(const cli_safetensors *file, const cli_tensor *tensor,
                               size_t value_bytes, akin_error *err) {
    size_t bytes = value_bytes;
    bool overflows = false;
    for (size_t axis = 0; axis < tensor->rank; axis++)
        overflows |= __builtin_mul_overflow(bytes, tensor->shape[axis], &bytes);
    if (!overflows && bytes == tensor->end - tensor->begin)
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID, "%s: the shape of \"%s\" does not fit its bytes",
                     file->source.name, tensor->name);
}

akin_status cli_safetensors_check(const cli_safetensors *file, const cli_tensor *tensor,
                                  bool may_be_a_vector, akin_error *err) {
    const char *name = file->source.name;
    if (!tensor->type || (tensor->rank != 2 && !(may_be_a_vector && tensor->rank == 1)))
        return akin_fail(err, AKIN_INVALID,
                         "%s: \"%s\" is %s with %zu dimensions, but must be F32, F16, BF16, F64, "
                         "F8_E4M3, I8 or U8, with 2",
                         name, tensor->name, tensor->type_name, tensor->rank);
    return check_bytes(file, tensor, akin_type_size(tensor->type), err);
}

akin_status cli_safetensors_element(const cli_safetensors *file, const cli_tensor *tensor,
                                    cli_element *out, akin_error *err) {
    static const struct {
        const char *name;
        cli_element element;
    } others[] = {
        {"BOOL", {CLI_NATIVE, AKIN_BOOL, .size = 1}}, {"C64", {CLI_NATIVE, AKIN_C64, .size = 8}},
        {"I64", {CLI_NATIVE, AKIN_I64, .size = 8}},   {"U64", {CLI_UNSIGNED, AKIN_I64, .size = 8}},
        {"I32", {CLI_SIGNED, AKIN_I64, .size = 4}},   {"U32", {CLI_UNSIGNED, AKIN_I64, .size = 4}},
        {"I16", {CLI_SIGNED, AKIN_I64, .size = 2}},   {"U16", {CLI_UNSIGNED, AKIN_I64, .size = 2}},
    };
    size_t i = 0;
    while (i < AKIN_COUNT(others) && strcmp(tensor->type_name, others[i].name) != 0)
        i++;
    if (!tensor->type && i == AKIN_COUNT(others))
        return akin_fail(err, AKIN_UNSUPPORTED,
                         "%s: \"%s\" is %s, which no kernel takes; save it as F32",
                         file->source.name, tensor->name, tensor->type_name);
    *out = i < AKIN_COUNT(others) ? others[i].element : cli_element_native(tensor->type);
    /* Too many dimensions get a message of their own, later. */
    return tensor->rank > AKIN_MAX_RANK ? AKIN_OK : check_bytes(file, tensor, out->size, err);
}

akin_status cli_safetensors_read(cli_safetensors *file, const cli_tensor *tensor, akin_matrix *out,
                                 akin_error *err) {
    AKIN_TRY(cli_safetensors_check(file, tensor, false, err));
    size_t bytes = tensor->end - tensor->begin;
    void *values = malloc(bytes + 1);
    *out = (akin_matrix){tensor->type, tensor->shape[0], tensor->shape[1], values};
    if (!values)
        return cli_no_memory(file->source.name, err);
    return cli_source_read_at(&file->source, values, bytes, file->data_at + tensor->begin, err);
}
