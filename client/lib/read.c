/* The calls that read stored rows: get, count and export. */
#include "client/lib/arguments.h"
#include "client/lib/connection.h"
#include "client/lib/labels.h"
#include "client/lib/records.h"

static void put_options(akin_writer *request, const akin_read_options *given) {
    const uint64_t known =
        AKIN_WITH_ATTRIBUTES | AKIN_WITHOUT_ATTRIBUTES | AKIN_WITHOUT_VECTORS | AKIN_WITH_FIELDS;
    akin_read_options options;
    AKIN__READ_STRUCT(akin_read_options, given, &options, akin__flaw(request));
    akin__check_flags(options.flags, known, akin__flaw(request));
    if (options.flags & AKIN_WITHOUT_VECTORS)
        akin_put_bool(request, "vectors", false);
    if (options.flags & AKIN_WITHOUT_ATTRIBUTES)
        akin_put_bool(request, "attributes", false);
    else
        akin__put_keys(request, options.keys);
}

static akin_status begin_request(akin_client *client, akin__call *call, const char *op,
                                 const char *name, akin_writer **out, akin_error *err) {
    AKIN_TRY(akin__check_name(name, err));
    AKIN_TRY(akin__enter(client, err));
    *out = akin__request(client, call, op);
    akin_put_text(*out, "name", name);
    return AKIN_OK;
}

static akin_status read_records(void *context, const msgpack_object *reply, akin_error *err) {
    return akin__records_add(context, reply, err);
}

static akin_status get_once(akin_client *client, const char *name, const akin_ids *ids,
                            const akin_read_options *options, akin_records **out, akin_error *err) {
    akin_records *records = NULL;
    akin__call call = {.read = read_records, .context = &records};
    akin_writer *request;
    AKIN__REQUIRE(ids);
    AKIN__REQUIRE(out);
    AKIN_TRY(begin_request(client, &call, "get", name, &request, err));
    akin__put_ids(request, "ids", ids);
    put_options(request, options);
    akin_status status = akin__round_trip(client, &call, err);
    if (status == AKIN_OK)
        *out = records;
    else
        akin_records_free(records);
    return status;
}

akin_status akin_get(akin_client *client, const char *name, const akin_ids *ids,
                     const akin_read_options *options, akin_records **out, akin_error *err) {
    AKIN__RETURN_REPEATED(get_once, client, name, ids, options, out);
}

static akin_status read_count(void *context, const msgpack_object *reply, akin_error *err) {
    return akin__need_uint(reply, "count", context, err);
}

static akin_status count_once(akin_client *client, const char *name, const akin_filter *filter,
                              uint64_t *out, akin_error *err) {
    uint64_t count = 0;
    akin__call call = {.read = read_count, .context = &count};
    akin_writer *request;
    AKIN__REQUIRE(out);
    AKIN_TRY(begin_request(client, &call, "count", name, &request, err));
    akin__put_filter(request, filter);
    AKIN_TRY(akin__round_trip(client, &call, err));
    *out = count;
    return AKIN_OK;
}

akin_status akin_count(akin_client *client, const char *name, const akin_filter *filter,
                       uint64_t *out, akin_error *err) {
    AKIN__RETURN_REPEATED(count_once, client, name, filter, out);
}

static akin_status parse_records(const msgpack_object *reply, akin__link **out, akin_error *err) {
    akin_records *records = NULL;
    akin_status status = akin__records_add(&records, reply, err);
    *out = (akin__link *)records;
    return status;
}

static void discard_records(akin__link *part) {
    akin_records_free((akin_records *)part);
}

typedef struct {
    const char *name;
    const akin_filter *filter;
    const akin_read_options *options;
} exporting;

static akin_status send_export(akin_client *client, akin__call *call, const void *context,
                               akin_error *err) {
    const exporting *self = context;
    akin_writer *request;
    AKIN_TRY(begin_request(client, call, "export", self->name, &request, err));
    akin__put_filter(request, self->filter);
    put_options(request, self->options);
    return akin__send(client, call, err);
}

akin_status akin_export_begin(akin_client *client, const char *name, const akin_filter *filter,
                              const akin_read_options *options, akin_export **out,
                              akin_error *err) {
    static const akin__part_kind kind = {parse_records, discard_records};
    return akin__cursor_open(client, &kind, send_export, &(exporting){name, filter, options}, out,
                             err);
}

akin_status akin_export_next(akin_export *cursor, akin_records **out, akin_error *err) {
    akin__link *part;
    AKIN__REQUIRE(cursor);
    AKIN__REQUIRE(out);
    AKIN_TRY(akin__cursor_take((akin__cursor *)cursor, &part, err));
    *out = (akin_records *)part;
    return AKIN_OK;
}

void akin_export_free(akin_export *cursor) {
    akin__cursor_free((akin__cursor *)cursor);
}
