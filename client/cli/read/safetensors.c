#include "client/cli/read/safetensors.h"

#include "client/cli/read/format.h"
#include "client/cli/read/names.h"

#include <endian.h>
#include <stdlib.h>

#define MOST_HEADER_BYTES (100 * AKIN_MIB) /* The format's own limit. */

/* Returns false if the list has anything but sizes. */
static bool read_shape(const json_t *list, cli_tensor *out) {
    for (const json_t *size; (size = json_array_get(list, out->rank)); out->rank++) {
        if (!json_is_integer(size) || json_integer_value(size) < 0)
            return false;
        out->shape[akin_min(out->rank, AKIN_MAX_RANK - 1)] = (size_t)json_integer_value(size);
    }
    return json_is_array(list);
}

static akin_status add_tensor(cli_safetensors *self, const char *name, json_t *entry,
                              akin_error *err) {
    const char *type;
    json_t *shape;
    json_int_t begin, end;
    if (self->count == CLI_MOST_TENSORS)
        return akin_fail(err, AKIN_INVALID, "there are over %d tensors", CLI_MOST_TENSORS);
    if (json_unpack(entry, "{s[II!]}", "data_offsets", &begin, &end) || begin < 0 || begin > end)
        return akin_fail(err, AKIN_INVALID, "\"%s\" has no sound \"data_offsets\"", name);
    cli_tensor *tensor = &self->tensors[self->count++];
    *tensor = (cli_tensor){.begin = (size_t)begin, .end = (size_t)end};
    if (json_unpack(entry, "{ssso}", "dtype", &type, "shape", &shape) || !read_shape(shape, tensor))
        return akin_fail(err, AKIN_INVALID, "\"%s\" has no sound \"dtype\" and \"shape\"", name);
    snprintf(tensor->name, sizeof tensor->name, "%s", name);
    snprintf(tensor->type_name, sizeof tensor->type_name, "%s", type);
    return AKIN_OK;
}

static akin_status parse_header(cli_safetensors *self, akin_json json, akin_error *err) {
    json_t *header, *entry;
    const char *name;
    AKIN_TRY(akin_json_parse(&json, &header, err));
    akin_status status = akin_json_end(&json, err);
    json_object_foreach(header, name, entry) {
        if (status == AKIN_OK && strcmp(name, "__metadata__") != 0)
            status = add_tensor(self, name, entry, err);
    }
    json_decref(header);
    return status;
}

/* The format allows neither gaps nor overlaps, so its sizes add up. */
static akin_status check_extent(const cli_safetensors *self, akin_error *err) {
    size_t held = self->source->size - self->data_at, end = 0, total = 0;
    for (const cli_tensor *tensor = self->tensors; tensor < self->tensors + self->count; tensor++) {
        end = akin_max(end, tensor->end);
        total += tensor->end - tensor->begin;
    }
    if (end == held && total == held)
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID,
                     "%s has %zu bytes of tensors, but its header lists %zu; it is cut or damaged",
                     self->source->name, held, end == held ? total : end);
}

akin_status cli_safetensors_begin(cli_safetensors *file, akin_error *err) {
    cli_source *source = file->source;
    uint64_t length = 0;
    file->count = 0;
    cli_head head;
    AKIN_TRY(cli_source_peek(source, sizeof length + 1, &head, err));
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

static akin_status find_element(const cli_safetensors *file, const cli_tensor *tensor,
                                bool for_kernels, cli_element *out, akin_error *err) {
    if (!cli_element_named(tensor->type_name, for_kernels, out))
        return akin_fail(err, AKIN_UNSUPPORTED,
                         "%s: \"%s\" is %s, which no %s takes; save it as F32", file->source->name,
                         tensor->name, tensor->type_name, for_kernels ? "kernel" : "collection");
    size_t bytes = out->size;
    bool overflows = false;
    for (size_t axis = 0; axis < akin_min(tensor->rank, AKIN_MAX_RANK); axis++)
        overflows |= __builtin_mul_overflow(bytes, tensor->shape[axis], &bytes);
    if (tensor->rank > AKIN_MAX_RANK || (!overflows && bytes == tensor->end - tensor->begin))
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID, "%s: the shape of \"%s\" does not fit its bytes",
                     file->source->name, tensor->name);
}

akin_status cli_safetensors_read(cli_safetensors *file, const cli_tensor *tensor, akin_matrix *out,
                                 akin_error *err) {
    cli_element element;
    AKIN_TRY(find_element(file, tensor, false, &element, err));
    if (tensor->rank != 2 || element.kind != CLI_NATIVE)
        return akin_fail(err, AKIN_INVALID,
                         "%s: \"%s\" is %s with %zu dimensions, but must be floats with 2",
                         file->source->name, tensor->name, tensor->type_name, tensor->rank);
    size_t bytes = tensor->end - tensor->begin;
    void *values = malloc(bytes + 1);
    *out = (akin_matrix){element.type, tensor->shape[0], tensor->shape[1], values};
    if (!values)
        return cli_no_memory(file->source->name, err);
    return cli_source_read_at(file->source, values, bytes, file->data_at + tensor->begin, err);
}

static akin_status tensor_open(cli_reader *reader, akin_error *err) {
    cli_safetensors *file = reader->state;
    const char *name = reader->contents.name;
    const bool is_tensor = reader->options.any_tensor;
    cli_pick pick = {reader->options.vector_name,
                     .priority = is_tensor ? NULL : cli_vector_name_priority};
    if (reader->options.id_name && !reader->options.skips_labels)
        return akin_fail(err, AKIN_INVALID, "ids cannot come from %s; give them with --meta", name);
    file->source = &reader->source;
    AKIN_TRY(cli_safetensors_begin(file, err));
    for (size_t i = 0; i < file->count; i++) {
        const cli_tensor *each = &file->tensors[i];
        if (is_tensor)
            cli_pick_offer_tensor(&pick, i, each->name, each->rank, each->shape);
        else
            cli_pick_offer(&pick, i, each->name, each->rank == 2 || file->count == 1);
    }
    AKIN_TRY(cli_pick_settle(&pick, name, is_tensor ? "array" : "tensor", err));
    const cli_tensor *tensor = &file->tensors[pick.index];
    AKIN_TRY(find_element(file, tensor, is_tensor, &reader->element, err));
    cli_describe(reader, "safetensors: vectors in \"%s\"%s", tensor->name,
                 file->count > 1 ? ", and the other tensors left out" : "");
    reader->contents.is_guess = file->count > 1 && !is_tensor;
    /* From here on, the source is the tensor's bytes alone. */
    reader->source.origin += (off_t)(file->data_at + tensor->begin);
    reader->source.size = tensor->end - tensor->begin;
    return cli_counted_begin(reader, is_tensor, tensor->rank, tensor->shape, err);
}

static akin_status tensor_read(cli_reader *reader, void *out, size_t capacity, size_t *rows,
                               akin_error *err) {
    const size_t bytes = cli_stored_row_bytes(reader);
    *rows = akin_min(capacity, reader->contents.rows - reader->next_row);
    return cli_source_read_at(&reader->source, out, *rows * bytes, reader->next_row * bytes, err);
}

const cli_format cli_safetensors_format = {"safetensors", tensor_open, tensor_read,
                                           .state_size = sizeof(cli_safetensors),
                                           .has_names = true};
