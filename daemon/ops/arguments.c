#include "daemon/ops/arguments.h"

#include <inttypes.h>

akin_status akin_get_collection(const akin_request *request, akin_collection **out,
                                akin_error *err) {
    char name[AKIN_NAME_BYTES] = "";
    AKIN_TRY(akin_get_text(request->body, "name", name, sizeof name, err));
    return akin_catalog_find(&request->service->catalog, name, out, err);
}

akin_status akin_get_spec(const msgpack_object *map, akin_spec *out, akin_error *err) {
    akin_spec spec = {0};
    uint64_t dim = 0;
    AKIN_TRY(akin_get_uint(map, "dim", 1, AKIN_MAX_DIM, &dim, err));
    AKIN_TRY(akin_get_metric(map, "metric", &spec.metric, err));
    AKIN_TRY(akin_get_type(map, "type", &spec.type, err));
    bool ephemeral = false;
    AKIN_TRY(akin_get_bool(map, "ephemeral", &ephemeral, err));
    if (akin_find(map, "ephemeral"))
        spec.life = ephemeral ? AKIN_EPHEMERAL : AKIN_DURABLE;
    if (spec.type == AKIN_F64 || spec.type == AKIN_I64)
        return akin_fail(err, AKIN_INVALID,
                         "rows cannot be stored as %s; use f32, f16, bf16, f8, i8 or u8",
                         akin_type_name(spec.type));
    spec.dim = (uint32_t)dim;
    *out = spec;
    return AKIN_OK;
}

akin_status akin_get_range(const akin_request *request, uint64_t buffer, uint64_t offset,
                           uint64_t bytes, akin_shared **out, akin_error *err) {
    akin_shared *shared = akin_handles_find(&request->session->buffers, buffer);
    if (!shared)
        return akin_fail(err, AKIN_NOT_FOUND,
                         "no buffer %" PRIu64 " on this connection; attach it first", buffer);
    if (offset > shared->size || bytes > shared->size - offset)
        return akin_fail(err, AKIN_INVALID,
                         "%" PRIu64 " bytes at offset %" PRIu64 " do not fit in buffer %" PRIu64
                         ", which has %zu",
                         bytes, offset, buffer, shared->size);
    *out = shared;
    return AKIN_OK;
}

akin_status akin_get_vectors(akin_request *request, const char *key, akin_input *out,
                             akin_error *err) {
    akin_tensor tensor;
    const msgpack_object *fields = NULL;
    AKIN_TRY(akin_get_map(request->body, key, &fields, err));
    AKIN_TRY(akin_check_keys(fields, key, akin_tensor_keys, NULL, err));
    AKIN_TRY(akin_get_tensor(request->body, key, &tensor, err));
    if (tensor.type == AKIN_I64)
        return akin_fail(err, AKIN_INVALID, "%s cannot be i64; send them as f32 or f64", key);
    if (tensor.dim < 1 || tensor.dim > AKIN_MAX_DIM)
        return akin_fail(err, AKIN_INVALID,
                         "the %s have %zu columns, but the dimension must be from 1 to %d", key,
                         tensor.dim, AKIN_MAX_DIM);

    akin_input input = {tensor.type, tensor.rows, tensor.dim, tensor.data, false};
    if (!tensor.data) {
        akin_shared *shared;
        AKIN_TRY(akin_get_range(request, tensor.buffer, tensor.offset, tensor.bytes, &shared, err));
        shared->references++;
        request->vectors_buffer = shared;
        input.data = shared->data + tensor.offset;
        input.pinned = shared->pinned;
    }
    *out = input;
    return AKIN_OK;
}
