/* The calls that read stored rows: get and export. */
#include "client/lib/arguments.h"
#include "client/lib/columns.h"
#include "client/lib/connection.h"
#include "client/lib/labels.h"
#include "client/lib/stream.h"

static void put_options(akin_writer *request, const akin_read_options *given) {
    const uint64_t known = AKIN_WITH_ATTRIBUTES | AKIN_WITHOUT_ATTRIBUTES | AKIN_WITHOUT_VECTORS |
                           AKIN_WITH_FIELDS | AKIN_SKIP_UNKNOWN | AKIN_DESCENDING;
    akin_read_options options;
    AKIN__READ_STRUCT(akin_read_options, given, &options, akin__flaw(request));
    akin__check_flags(options.flags, known, akin__flaw(request));
    akin__put_utf8(request, "order_by", options.order_by);
    if (options.flags & AKIN_DESCENDING)
        akin_put_bool(request, "descending", true);
    if (options.offset)
        akin_put_uint(request, "offset", options.offset);
    if (options.limit)
        akin_put_uint(request, "limit", options.limit);
    if (options.flags & AKIN_SKIP_UNKNOWN)
        akin_put_bool(request, "skip_unknown", true);
    if (options.flags & AKIN_WITHOUT_VECTORS)
        akin_put_bool(request, "vectors", false);
    if (options.flags & AKIN_WITHOUT_ATTRIBUTES)
        akin_put_bool(request, "attributes", false);
    else
        akin__put_keys(request, options.keys);
}

static akin_status read_records(void *context, const msgpack_object *reply, akin_error *err) {
    return akin__records_add(context, reply, err);
}

static akin_status get_once(akin_client *client, const char *name, const akin_ids *ids,
                            const akin_read_options *options, akin_records **out, akin_error *err) {
    akin_records *records = NULL;
    akin__call call = {.read = read_records, .context = &records};
    AKIN__REQUIRE(ids);
    AKIN__REQUIRE(out);
    AKIN_TRY(akin__enter(client, err));
    akin_writer *request = akin__request_about(client, &call, "get", name);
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

static akin_status export_once(akin_client *client, const char *name, const akin_filter *filter,
                               const akin_read_options *options, akin_export **out,
                               akin_error *err) {
    akin__call call = {0};
    AKIN__REQUIRE(out);
    AKIN_TRY(akin__enter(client, err));
    akin_writer *request = akin__request_about(client, &call, "export", name);
    akin__put_filter(request, filter);
    put_options(request, options);
    return akin__export_open(client, &call, out, err);
}

akin_status akin_export_begin(akin_client *client, const char *name, const akin_filter *filter,
                              const akin_read_options *options, akin_export **out,
                              akin_error *err) {
    AKIN__RETURN_REPEATED(export_once, client, name, filter, options, out);
}
