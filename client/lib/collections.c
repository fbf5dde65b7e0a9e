/* The calls that carry no rows: they make, drop or describe collections, models and kernels. */
#include "client/lib/arguments.h"
#include "client/lib/connection.h"
#include "client/lib/value.h"

#include <string.h>

akin_status akin_create(akin_client *client, const char *name, const akin_create_options *options,
                        akin_error *err) {
    akin_create_options create;
    AKIN_TRY(akin__check_name(name, err));
    AKIN_TRY(akin__read_create_options(options, &create, err));
    AKIN_TRY(akin__enter_to_write(client, err));
    akin__call call = {.commits = true};
    akin_writer *request = akin__request(client, &call, "create");
    akin_put_text(request, "name", name);
    akin__put_create_options(request, &create);
    return akin__round_trip(client, &call, err);
}

typedef struct {
    const char *key; /* The part of the reply that is wanted; NULL for all of it. */
    akin_value *value;
} description;

static akin_status read_description(void *context, const msgpack_object *reply, akin_error *err) {
    description *self = context;
    const msgpack_object *wanted = self->key ? akin_find(reply, self->key) : reply;
    if (!wanted)
        return akin_fail(err, AKIN_PROTOCOL, "the key \"%s\" is missing", self->key);
    if (self->value)
        return akin_fail(err, AKIN_PROTOCOL, "a description came in parts");
    self->value = akin__value_new(wanted, "id");
    return self->value ? AKIN_OK : akin_fail(err, AKIN_EXHAUSTED, "no memory for a description");
}

/* Sends the call's request. */
static akin_status ask_for_description(akin_client *client, akin__call *call, const char *key,
                                       akin_value **out, akin_error *err) {
    description self = {.key = key};
    call->read = read_description;
    call->context = &self;
    akin_status status = akin__round_trip(client, call, err);
    call->context = NULL;
    if (status == AKIN_OK)
        *out = self.value;
    else
        akin_value_free(self.value);
    return status;
}

static akin_status describe_once(akin_client *client, const char *op, const char *name,
                                 const char *key, akin_value **out, akin_error *err) {
    AKIN__REQUIRE(out);
    AKIN_TRY(akin__enter(client, err));
    akin__call call = {0};
    akin_writer *request = akin__request(client, &call, op);
    if (name)
        akin_put_text(request, "name", name);
    return ask_for_description(client, &call, key, out, err);
}

static akin_status describe(akin_client *client, const char *op, const char *name, const char *key,
                            akin_value **out, akin_error *err) {
    AKIN__RETURN_REPEATED(describe_once, client, op, name, key, out);
}

akin_status akin_info(akin_client *client, const char *name, akin_value **out, akin_error *err) {
    AKIN_TRY(akin__check_name(name, err));
    return describe(client, "info", name, NULL, out, err);
}

akin_status akin_list(akin_client *client, akin_value **out, akin_error *err) {
    return describe(client, "list", NULL, "collections", out, err);
}

akin_status akin_model_list(akin_client *client, akin_value **out, akin_error *err) {
    return describe(client, "list_models", NULL, "models", out, err);
}

akin_status akin_kernel_list(akin_client *client, akin_value **out, akin_error *err) {
    return describe(client, "kernels", NULL, NULL, out, err);
}

/* Changes what has that name under `key`, and is never repeated. `out` may be NULL. */
static akin_status change(akin_client *client, akin__call call, const char *op, const char *key,
                          const char *name, akin_value **out, akin_error *err) {
    AKIN_TRY(akin__check_name(name, err));
    AKIN_TRY(akin__enter_to_write(client, err));
    akin_put_text(akin__request(client, &call, op), key, name);
    return out ? ask_for_description(client, &call, NULL, out, err)
               : akin__round_trip(client, &call, err);
}

akin_status akin_drop(akin_client *client, const char *name, akin_error *err) {
    return change(client, (akin__call){.commits = true}, "drop", "name", name, NULL, err);
}

akin_status akin_model_drop(akin_client *client, const char *model, akin_error *err) {
    return change(client, (akin__call){.commits = true}, "drop_model", "model", model, NULL, err);
}

akin_status akin_kernel_tune(akin_client *client, const char *kernel, akin_value **out,
                             akin_error *err) {
    AKIN__REQUIRE(out);
    return change(client, (akin__call){.runs_kernels = true}, "tune", "kernel", kernel, out, err);
}

akin_status akin_accept_loss(akin_client *client, const char *name, akin_value **out,
                             akin_error *err) {
    AKIN__REQUIRE(out);
    return change(client, (akin__call){.commits = true}, "accept_loss", "name", name, out, err);
}

akin_status akin_daemon_status(akin_client *client, akin_value **out, akin_error *err) {
    return describe(client, "status", NULL, NULL, out, err);
}

akin_status akin_daemon_metrics(akin_client *client, char **out, akin_error *err) {
    akin_value *text = NULL;
    AKIN__REQUIRE(out);
    AKIN_TRY(describe(client, "metrics", NULL, "text", &text, err));
    char *copy = strdup(akin_value_text(text));
    akin_value_free(text);
    if (!copy)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for the metrics");
    *out = copy;
    return AKIN_OK;
}
