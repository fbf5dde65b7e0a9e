#include "protocol/tensor.h"

const akin_key akin_tensor_keys[] = {
    {"type", .required = true}, {"shape", .required = true}, {.name = "data"},
    {.name = "buffer"},         {.name = "offset"},          {0},
};

static bool read_shape(const msgpack_object *sizes, akin_shape *shape) {
    if (!sizes || sizes->type != MSGPACK_OBJECT_ARRAY || sizes->via.array.size > AKIN_MAX_RANK)
        return false;
    *shape = (akin_shape){.rank = sizes->via.array.size};
    for (size_t i = 0; i < shape->rank; i++) {
        if (sizes->via.array.ptr[i].type != MSGPACK_OBJECT_POSITIVE_INTEGER)
            return false;
        shape->of[i] = sizes->via.array.ptr[i].via.u64;
    }
    return true;
}

static akin_status read_place(const msgpack_object *map, const char *key, akin_tensor *tensor,
                              akin_error *err) {
    const msgpack_object *data = akin_find(map, "data");
    if (data ? akin_find(map, "buffer") || akin_find(map, "offset") : !akin_find(map, "buffer"))
        return akin_fail(err, AKIN_INVALID,
                         "\"%s\" needs either \"data\", or \"buffer\" and \"offset\"", key);
    if (!data) {
        AKIN_TRY(akin_get_uint(map, "buffer", 0, UINT64_MAX, &tensor->buffer, err));
        return akin_get_uint(map, "offset", 0, UINT64_MAX, &tensor->offset, err);
    }
    if (data->type != MSGPACK_OBJECT_BIN)
        return akin_fail(err, AKIN_INVALID, "the \"data\" of \"%s\" must be msgpack bin", key);
    if (data->via.bin.size != tensor->bytes)
        return akin_fail(err, AKIN_INVALID, "\"%s\" has %u bytes, but %zu x %zu %s takes %zu", key,
                         data->via.bin.size, tensor->rows, tensor->dim,
                         akin_type_name(tensor->type), tensor->bytes);
    tensor->data = tensor->bytes ? data->via.bin.ptr : "";
    return AKIN_OK;
}

akin_status akin_get_tensor(const msgpack_object *map, const char *key, akin_tensor *out,
                            akin_error *err) {
    const msgpack_object *fields = NULL;
    AKIN_TRY(akin_get_map(map, key, &fields, err));
    if (!fields)
        return akin_fail(err, AKIN_INVALID, "the tensor \"%s\" is missing", key);
    return akin_read_tensor(fields, key, out, err);
}

akin_status akin_read_tensor(const msgpack_object *fields, const char *key, akin_tensor *out,
                             akin_error *err) {
    akin_tensor tensor = {0};
    akin_shape shape;
    if (fields->type != MSGPACK_OBJECT_MAP)
        return akin_fail(err, AKIN_INVALID, "\"%s\" must be a tensor, which is a map", key);
    AKIN_TRY(akin_get_type(fields, "type", &tensor.type, err));
    if (tensor.type == AKIN_TYPE_DEFAULT)
        return akin_fail(err, AKIN_INVALID, "\"%s\" needs the key \"type\"", key);
    if (!read_shape(akin_find(fields, "shape"), &shape) || shape.rank < 1 || shape.rank > 2)
        return akin_fail(err, AKIN_INVALID, "the shape of \"%s\" must be [rows, dim] or [dim]",
                         key);
    tensor.rows = shape.rank == 2 ? shape.of[0] : 1;
    tensor.dim = shape.of[shape.rank - 1];
    if (__builtin_mul_overflow(tensor.rows, tensor.dim, &tensor.bytes) ||
        __builtin_mul_overflow(tensor.bytes, akin_type_size(tensor.type), &tensor.bytes))
        return akin_fail(err, AKIN_INVALID, "the shape of \"%s\", %zu x %zu, is too large to exist",
                         key, tensor.rows, tensor.dim);
    AKIN_TRY(read_place(fields, key, &tensor, err));
    *out = tensor;
    return AKIN_OK;
}

akin_status akin_read_form(const msgpack_object *fields, const char *key, akin_type *type,
                           akin_shape *shape, akin_error *err) {
    char name[32] = "";
    if (fields->type != MSGPACK_OBJECT_MAP)
        return akin_fail(err, AKIN_INVALID, "\"%s\" must be a tensor, which is a map", key);
    AKIN_TRY(akin_get_text(fields, "type", name, sizeof name, err));
    *type = akin_type_from_name(name);
    if (*type == AKIN_TYPE_DEFAULT)
        return akin_fail(err, AKIN_INVALID, "\"%s\" has the type \"%s\"; use " AKIN_KERNEL_TYPES,
                         key, name);
    if (!read_shape(akin_find(fields, "shape"), shape))
        return akin_fail(err, AKIN_INVALID, "the shape of \"%s\" must be a list of up to %d sizes",
                         key, AKIN_MAX_RANK);
    if (!akin_shape_is_allowed(shape))
        return akin_fail(err, AKIN_LIMIT,
                         "the shape of \"%s\" is %s, but its sizes must multiply to under 2^31",
                         key, akin_describe_shape(shape).text);
    return AKIN_OK;
}

akin_status akin_read_shaped_tensor(const msgpack_object *fields, const char *key, akin_tensor *out,
                                    akin_shape *shape, akin_error *err) {
    akin_tensor tensor = {.rows = 1};
    AKIN_TRY(akin_read_form(fields, key, &tensor.type, shape, err));
    tensor.dim = akin_shape_values(shape);
    tensor.bytes = tensor.dim * akin_type_size(tensor.type);
    AKIN_TRY(read_place(fields, key, &tensor, err));
    *out = tensor;
    return AKIN_OK;
}

void akin_open_tensor(akin_writer *writer, const char *key, akin_type type, const size_t *shape,
                      size_t rank) {
    akin_open_map(writer, key);
    akin_put_text(writer, "type", akin_type_name(type));
    akin_open_array(writer, "shape");
    for (size_t i = 0; i < rank; i++)
        akin_put_uint(writer, NULL, shape[i]);
    akin_close_container(writer);
}
