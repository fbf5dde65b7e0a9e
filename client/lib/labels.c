#include "client/lib/labels.h"

#include "client/json/scan.h"
#include "client/lib/arguments.h"
#include "protocol/text.h"

akin_status akin__check_ids(const akin_ids *ids, akin_error *err) {
    AKIN__REQUIRE(ids);
    if (ids->count && !ids->integers == !ids->strings)
        return akin_fail(err, AKIN_INVALID, "an akin_ids needs either `integers` or `strings`");
    for (size_t i = 0; ids->strings && i < ids->count; i++)
        if (!ids->strings[i])
            return akin_fail(err, AKIN_INVALID, "id number %zu must not be NULL", i);
    return AKIN_OK;
}

/* Bad UTF-8 would break the whole frame, and the daemon could not say which request it refused. */
void akin__put_utf8(akin_writer *request, const char *key, const char *text) {
    if (text && akin_text_is_utf8(text, strlen(text)))
        akin_put_text(request, key, text);
    else if (text)
        akin_error_set(akin__flaw(request), AKIN_INVALID,
                       "\"%.128s\" is not UTF-8, as ids and keys must be", text);
}

void akin__put_ids(akin_writer *request, const char *key, const akin_ids *ids) {
    if (!ids || akin__check_ids(ids, akin__flaw(request)) != AKIN_OK)
        return;
    akin_open_array(request, key);
    for (size_t i = 0; ids->strings && i < ids->count; i++)
        akin__put_utf8(request, NULL, ids->strings[i]);
    for (size_t i = 0; ids->integers && i < ids->count; i++)
        akin_put_int(request, NULL, ids->integers[i]);
    akin_close_container(request);
}

void akin__put_where(akin_writer *request, const char *key, const char *where) {
    akin_error flaw;
    if (where && akin_json_copy_map(where, request, key, &flaw) != AKIN_OK)
        akin_error_set(akin__flaw(request), flaw.status, "in the %s, %s",
                       strcmp(key, "set") ? "filter" : "attributes to set", flaw.message);
}

void akin__put_filter(akin_writer *request, const akin_filter *filter) {
    akin_filter own;
    AKIN__READ_STRUCT(akin_filter, filter, &own, akin__flaw(request));
    akin__put_where(request, "where", own.where);
    akin__put_ids(request, "only", own.only);
    akin__put_ids(request, "exclude", own.exclude);
}

void akin__put_keys(akin_writer *request, const char *const *keys) {
    if (!keys)
        return;
    akin_open_array(request, "attributes");
    for (; *keys; keys++)
        akin__put_utf8(request, NULL, *keys);
    akin_close_container(request);
}

void akin__put_attributes(akin_writer *request, const char *const *attributes, size_t count,
                          size_t first) {
    akin_error flaw;
    if (!attributes)
        return;
    akin_open_array(request, "attributes");
    for (size_t i = 0; i < count; i++) {
        if (!attributes[i])
            akin_put_nil(request, NULL);
        else if (akin_json_copy_map(attributes[i], request, NULL, &flaw) != AKIN_OK)
            akin_error_set(akin__flaw(request), flaw.status, "in the attributes of row %zu, %s",
                           first + i, flaw.message);
    }
    akin_close_container(request);
}

void akin__put_weights(akin_writer *request, const akin_field_weight *weights, size_t count) {
    if (count && !weights)
        akin_error_set(akin__flaw(request), AKIN_INVALID, "`weights` must not be NULL");
    if (!count || !weights)
        return;
    akin_open_map(request, "weights");
    for (size_t i = 0; i < count; i++)
        if (akin__check_name(weights[i].name, akin__flaw(request)) == AKIN_OK)
            akin_put_float(request, weights[i].name, weights[i].weight);
    akin_close_container(request);
}

void akin__put_metric(akin_writer *request, akin_metric metric) {
    if (metric != AKIN_METRIC_DEFAULT && akin__check_metric(metric, akin__flaw(request)) == AKIN_OK)
        akin_put_text(request, "metric", akin_metric_name(metric));
}
