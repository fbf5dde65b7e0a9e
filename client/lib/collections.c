/* The calls that carry no rows: they make, drop or describe collections, models and kernels. */
#include "client/lib/arguments.h"
#include "client/lib/connection.h"
#include "client/lib/value.h"

akin_status akin_create(akin_client *client, const char *name, const akin_create_options *options,
                        akin_error *err) {
    akin_create_options create;
    AKIN_TRY(akin__read_create_options(options, &create, err));
    AKIN_TRY(akin__enter_to_write(client, err));
    akin__call call = {.commits = true};
    akin__put_create_options(akin__request_about(client, &call, "create", name), &create);
    return akin__round_trip(client, &call, err);
}

akin_status akin_rename(akin_client *client, const char *name, const char *to, uint64_t flags,
                        akin_error *err) {
    AKIN_TRY(akin__check_name(name, err));
    AKIN_TRY(akin__check_name(to, err));
    AKIN_TRY(akin__check_flags(flags, AKIN_RENAME_REPLACE | AKIN_RENAME_SWAP, err));
    AKIN_TRY(akin__enter_to_write(client, err));
    akin__call call = {.commits = true};
    akin_writer *request = akin__request_about(client, &call, "rename", name);
    akin_put_text(request, "to", to);
    akin_put_bool(request, "replace", flags & AKIN_RENAME_REPLACE);
    akin_put_bool(request, "swap", flags & AKIN_RENAME_SWAP);
    return akin__round_trip(client, &call, err);
}

/* A request that has at most a name, and whose answer is a description or nothing. */
typedef struct {
    const char *op;
    const char *name_key, *name;
    const char *key;    /* The part of the reply that is wanted; NULL for all of it. */
    const char *option; /* A key that is set to true, or NULL. */
    bool commits, runs_kernels;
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

static akin_status ask_once(akin_client *client, description self, akin_value **out,
                            akin_error *err) {
    akin__call call = {out ? read_description : NULL, .context = &self, .commits = self.commits,
                       .runs_kernels = self.runs_kernels};
    if (self.name_key)
        AKIN_TRY(akin__check_name(self.name, err));
    AKIN_TRY((self.commits || self.runs_kernels ? akin__enter_to_write : akin__enter)(client, err));
    akin_writer *request = akin__request(client, &call, self.op);
    if (self.name_key)
        akin_put_text(request, self.name_key, self.name);
    if (self.option)
        akin_put_bool(request, self.option, true);
    akin_status status = akin__round_trip(client, &call, err);
    if (status == AKIN_OK && out)
        *out = self.value;
    else
        akin_value_free(self.value);
    return status;
}

static akin_status describe(akin_client *client, description what, akin_value **out,
                            akin_error *err) {
    AKIN__REQUIRE(out);
    if (what.commits || what.runs_kernels)
        return ask_once(client, what, out, err);
    AKIN__RETURN_REPEATED(ask_once, client, what, out);
}

akin_status akin_info(akin_client *client, const char *name, akin_value **out, akin_error *err) {
    return describe(client, (description){"info", "name", .name = name}, out, err);
}

akin_status akin_info_with_attributes(akin_client *client, const char *name, akin_value **out,
                                      akin_error *err) {
    return describe(client, (description){"info", "name", name, .option = "attributes"}, out, err);
}

akin_status akin_list(akin_client *client, akin_value **out, akin_error *err) {
    return describe(client, (description){"list", .key = "collections"}, out, err);
}

akin_status akin_list_serials(akin_client *client, akin_value **out, akin_error *err) {
    return describe(client, (description){"list", .key = "collections", .option = "serials"}, out,
                    err);
}

akin_status akin_model_list(akin_client *client, akin_value **out, akin_error *err) {
    return describe(client, (description){"list_models", .key = "models"}, out, err);
}

akin_status akin_kernel_list(akin_client *client, akin_value **out, akin_error *err) {
    return describe(client, (description){.op = "kernels"}, out, err);
}

akin_status akin_drop(akin_client *client, const char *name, akin_error *err) {
    return ask_once(client, (description){"drop", "name", name, .commits = true}, NULL, err);
}

akin_status akin_model_drop(akin_client *client, const char *model, akin_error *err) {
    return ask_once(client, (description){"drop_model", "model", model, .commits = true}, NULL,
                    err);
}

akin_status akin_kernel_tune(akin_client *client, const char *kernel, akin_value **out,
                             akin_error *err) {
    return describe(client, (description){"tune", "kernel", kernel, .runs_kernels = true}, out,
                    err);
}

akin_status akin_accept_loss(akin_client *client, const char *name, akin_value **out,
                             akin_error *err) {
    return describe(client, (description){"accept_loss", "name", name, .commits = true}, out, err);
}

akin_status akin_daemon_status(akin_client *client, akin_value **out, akin_error *err) {
    return describe(client, (description){.op = "status"}, out, err);
}

akin_status akin_daemon_metrics(akin_client *client, char **out, akin_error *err) {
    akin_value *text = NULL;
    AKIN__REQUIRE(out);
    AKIN_TRY(describe(client, (description){"metrics", .key = "text"}, &text, err));
    char *copy = strdup(akin_value_text(text));
    akin_value_free(text);
    if (!copy)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for the metrics");
    *out = copy;
    return AKIN_OK;
}
