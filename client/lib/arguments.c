#include "client/lib/arguments.h"

#include "protocol/common.h"
#include "protocol/fields.h"
#include "protocol/text.h"

#include <inttypes.h>
#include <string.h>

/* No struct will grow this large, so a larger size was never set. */
enum { MOST_STRUCT_BYTES = 4096 };

static size_t size_of(const void *given) {
    return *(const size_t *)given;
}

akin_status akin__check_size(const char *type, const void *given, akin_error *err) {
    size_t size = given ? size_of(given) : sizeof size;
    if (size == 0 || size % sizeof size != 0 || size > MOST_STRUCT_BYTES)
        return akin_fail(err, AKIN_INVALID,
                         "the size of this %s is %zu; set it to sizeof(%s), as AKIN_INIT does",
                         type, size, type);
    return AKIN_OK;
}

akin_status akin__read_struct(const char *type, const void *given, void *out, size_t size,
                              akin_error *err) {
    memset(out, 0, size);
    if (!given)
        return AKIN_OK;
    AKIN_TRY(akin__check_size(type, given, err));
    for (size_t at = size; at < size_of(given); at++)
        if (((const uint8_t *)given)[at])
            return akin_fail(err, AKIN_UNSUPPORTED,
                             "this %s sets a member, at byte %zu, that libakin " AKIN_VERSION
                             " does not know; leave it at zero or upgrade the library",
                             type, at);
    memcpy(out, given, akin_min(size, size_of(given)));
    return AKIN_OK;
}

void akin__fill_struct(void *given, const void *from, size_t size) {
    if (given)
        memcpy((size_t *)given + 1, (const size_t *)from + 1,
               akin_min(size, size_of(given)) - sizeof(size_t));
}

akin_status akin__check_flags(uint64_t flags, uint64_t known, akin_error *err) {
    if (flags & ~known)
        return akin_fail(err, AKIN_UNSUPPORTED,
                         "libakin " AKIN_VERSION " does not know the flags 0x%" PRIx64
                         " in this call; clear them or upgrade the library",
                         flags & ~known);
    return AKIN_OK;
}

/* Bad UTF-8 would break the whole frame, and the daemon could not say which request it refused. */
akin_status akin__check_name(const char *name, akin_error *err) {
    AKIN__REQUIRE(name);
    if (!akin_text_is_utf8(name, strlen(name)))
        return akin_fail(err, AKIN_INVALID,
                         "the name \"%.128s\" is not UTF-8; use letters, digits, _, - and .", name);
    return AKIN_OK;
}

akin_status akin__check_matrix(const akin_matrix *matrix, akin_error *err) {
    return akin__check_wide_matrix(matrix, AKIN_MAX_DIM, err);
}

akin_status akin__check_wide_matrix(const akin_matrix *matrix, size_t most_columns,
                                    akin_error *err) {
    AKIN__REQUIRE(matrix);
    if (akin_type_size(matrix->type) == 0 || matrix->type >= AKIN_I64)
        return akin_fail(err, AKIN_INVALID,
                         "a matrix cannot have the type %d; use AKIN_F32, AKIN_F16, AKIN_BF16, "
                         "AKIN_F8, AKIN_I8, AKIN_U8 or AKIN_F64",
                         (int)matrix->type);
    if (matrix->dim < 1 || matrix->dim > most_columns)
        return akin_fail(err, AKIN_INVALID, "the vectors have dimension %zu; use 1 to %zu",
                         matrix->dim, most_columns);
    if (matrix->rows > PTRDIFF_MAX / sizeof(double) / (AKIN_MAX_FIELDS + 1) / matrix->dim)
        return akin_fail(err, AKIN_INVALID, "a matrix of %zu x %zu is too large to exist",
                         matrix->rows, matrix->dim);
    if (matrix->rows && !matrix->data)
        return akin_fail(err, AKIN_INVALID, "a matrix of %zu rows must not have NULL for its data",
                         matrix->rows);
    return AKIN_OK;
}

akin_status akin__check_metric(akin_metric metric, akin_error *err) {
    if (akin_metric_from_name(akin_metric_name(metric)) == metric)
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID, "unknown metric %d; use AKIN_COSINE, AKIN_DOT or AKIN_L2",
                     (int)metric);
}

static akin_status check_fields(const akin_create_options *options, akin_error *err) {
    akin_field_list list = {0};
    for (size_t i = 0; i < options->field_count; i++) {
        AKIN__REQUIRE(options->fields);
        const akin_field_options *field = &options->fields[i];
        AKIN__REQUIRE(field->name);
        if (field->flags)
            return akin_fail(err, AKIN_UNSUPPORTED,
                             "libakin " AKIN_VERSION " has no flags for fields");
        AKIN_TRY(akin_fields_add(&list, field->name, field->dim, field->metric, field->type, err));
    }
    return AKIN_OK;
}

#define DURABILITY_FLAGS (AKIN_CREATE_EPHEMERAL | AKIN_CREATE_DURABLE)

akin_status akin__read_create_options(const akin_create_options *given, akin_create_options *out,
                                      akin_error *err) {
    AKIN_TRY(AKIN__READ_STRUCT(akin_create_options, given, out, err));
    AKIN_TRY(akin__check_metric(out->metric, err));
    AKIN_TRY(check_fields(out, err));
    if (akin_type_from_name(akin_type_name(out->type)) != out->type)
        return akin_fail(err, AKIN_INVALID,
                         "unknown type %d; use AKIN_F32, AKIN_F16, AKIN_BF16, AKIN_F8, AKIN_I8 or "
                         "AKIN_U8",
                         (int)out->type);
    if ((out->flags & DURABILITY_FLAGS) == DURABILITY_FLAGS)
        return akin_fail(err, AKIN_INVALID, "a collection is either ephemeral or durable");
    return akin__check_flags(out->flags, DURABILITY_FLAGS | AKIN_CREATE_HOST_ROWS, err);
}

static void put_form(akin_writer *request, size_t dim, akin_metric metric, akin_type type) {
    if (dim)
        akin_put_uint(request, "dim", dim);
    if (metric != AKIN_METRIC_DEFAULT)
        akin_put_text(request, "metric", akin_metric_name(metric));
    if (type != AKIN_TYPE_DEFAULT)
        akin_put_text(request, "type", akin_type_name(type));
}

static void put_fields(akin_writer *request, const akin_field_options *fields, size_t count) {
    akin_open_array(request, "fields");
    for (size_t i = 0; i < count; i++) {
        akin_open_map(request, NULL);
        akin_put_text(request, "name", fields[i].name);
        put_form(request, fields[i].dim, fields[i].metric, fields[i].type);
        akin_close_container(request);
    }
    akin_close_container(request);
}

void akin__put_create_options(akin_writer *request, const akin_create_options *options) {
    put_form(request, options->dim, options->metric, options->type);
    if (options->field_count)
        put_fields(request, options->fields, options->field_count);
    if (options->flags & DURABILITY_FLAGS)
        akin_put_bool(request, "ephemeral", options->flags & AKIN_CREATE_EPHEMERAL);
    if (options->flags & AKIN_CREATE_HOST_ROWS)
        akin_put_bool(request, "host_rows", true);
}
