#include "client/lib/labels.h"

#include "client/json/scan.h"
#include "client/lib/arguments.h"
#include "protocol/text.h"

#include <string.h>

akin_status akin__check_ids(const akin_ids *ids, akin_error *err) {
    AKIN__REQUIRE(ids);
    if (ids->count && !ids->integers == !ids->strings)
        return akin_fail(err, AKIN_INVALID, "an akin_ids needs either `integers` or `strings`");
    for (size_t i = 0; ids->strings && i < ids->count; i++)
        if (!ids->strings[i])
            return akin_fail(err, AKIN_INVALID, "id number %zu must not be NULL", i);
    return AKIN_OK;
}

akin_ids akin__ids_slice(const akin_ids *ids, size_t first, size_t count) {
    return (akin_ids){count, ids->integers ? ids->integers + first : NULL,
                      ids->strings ? ids->strings + first : NULL};
}

/* Bad UTF-8 would break the whole frame, and the daemon could not say which request it refused. */
akin_status akin__put_utf8(akin_writer *request, const char *key, const char *text,
                           akin_error *err) {
    if (!text)
        return AKIN_OK;
    size_t size = strlen(text);
    if (!akin_text_is_utf8(text, size))
        return akin_fail(err, AKIN_INVALID, "\"%.128s\" is not UTF-8, as ids and keys must be",
                         text);
    akin_put_string(request, key, text, size);
    return AKIN_OK;
}

akin_status akin__put_ids(akin_writer *request, const char *key, const akin_ids *ids,
                          akin_error *err) {
    if (!ids)
        return AKIN_OK;
    AKIN_TRY(akin__check_ids(ids, err));
    akin_open_array(request, key);
    for (size_t i = 0; ids->strings && i < ids->count; i++)
        AKIN_TRY(akin__put_utf8(request, NULL, ids->strings[i], err));
    for (size_t i = 0; ids->integers && i < ids->count; i++)
        akin_put_int(request, NULL, ids->integers[i]);
    akin_close_container(request);
    return AKIN_OK;
}

akin_status akin__put_where(akin_writer *request, const char *key, const char *where,
                            akin_error *err) {
    akin_error flaw;
    if (where && akin_json_copy_map(where, request, key, &flaw) != AKIN_OK)
        return akin_fail(err, flaw.status, "in the filter, %s", flaw.message);
    return AKIN_OK;
}

akin_status akin__put_filter(akin_writer *request, const akin_filter *filter, akin_error *err) {
    akin_filter own;
    AKIN_TRY(AKIN__READ_STRUCT(akin_filter, filter, &own, err));
    AKIN_TRY(akin__put_where(request, "where", own.where, err));
    AKIN_TRY(akin__put_ids(request, "only", own.only, err));
    return akin__put_ids(request, "exclude", own.exclude, err);
}

akin_status akin__put_keys(akin_writer *request, const char *const *keys, akin_error *err) {
    if (!keys)
        return AKIN_OK;
    akin_open_array(request, "attributes");
    for (; *keys; keys++)
        AKIN_TRY(akin__put_utf8(request, NULL, *keys, err));
    akin_close_container(request);
    return AKIN_OK;
}

akin_status akin__put_attributes(akin_writer *request, const char *const *attributes, size_t count,
                                 size_t first, akin_error *err) {
    akin_error flaw;
    if (!attributes)
        return AKIN_OK;
    akin_open_array(request, "attributes");
    for (size_t i = 0; i < count; i++) {
        if (!attributes[i])
            akin_put_nil(request, NULL);
        else if (akin_json_copy_map(attributes[i], request, NULL, &flaw) != AKIN_OK)
            return akin_fail(err, flaw.status, "in the attributes of row %zu, %s", first + i,
                             flaw.message);
    }
    akin_close_container(request);
    return AKIN_OK;
}

akin_status akin__put_weights(akin_writer *request, const akin_field_weight *weights, size_t count,
                              akin_error *err) {
    if (count == 0)
        return AKIN_OK;
    AKIN__REQUIRE(weights);
    akin_open_map(request, "weights");
    for (size_t i = 0; i < count; i++) {
        AKIN_TRY(akin__check_name(weights[i].name, err));
        akin_put_float(request, weights[i].name, weights[i].weight);
    }
    akin_close_container(request);
    return AKIN_OK;
}

akin_status akin__put_metric(akin_writer *request, akin_metric metric, akin_error *err) {
    AKIN_TRY(akin__check_metric(metric, err));
    if (metric != AKIN_METRIC_DEFAULT)
        akin_put_text(request, "metric", akin_metric_name(metric));
    return AKIN_OK;
}
