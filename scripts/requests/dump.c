/* Writes the table of requests to standard output as msgpack, for the scripts that read it. */
#include "protocol/requests.h"
#include "protocol/writer.h"

#include <stdio.h>
#include <stdlib.h>

static void put_default(akin_writer *out, const char *name, akin_key_type type, uint64_t preset) {
    if (type == AKIN_KEY_BOOL || type == AKIN_KEY_NAMES || type == AKIN_KEY_COUNT)
        akin_put_bool(out, name, preset != 0);
    else if (!preset)
        akin_put_nil(out, name);
    else if (type == AKIN_KEY_METRIC)
        akin_put_text(out, name, akin_metric_name((akin_metric)preset));
    else if (type == AKIN_KEY_TYPE)
        akin_put_text(out, name, akin_type_name((akin_type)preset));
    else if (preset == AKIN_ALL)
        akin_put_text(out, name, "all");
    else
        akin_put_uint(out, name, preset);
}

static void put_keys(akin_writer *out, const char *name, const akin_key *keys) {
    akin_open_map(out, name);
    for (const akin_key *key = keys; key && key->name; key++) {
        akin_open_map(out, key->name);
        akin_put_text(out, "type", akin_key_type_name(key->type));
        akin_put_text(out, "help", key->help);
        akin_put_bool(out, "required", key->required);
        akin_put_string(out, "one_of", &key->one_of, key->one_of != 0);
        if (key->type == AKIN_KEY_NUMBER) {
            akin_put_float(out, "least", key->lowest);
            akin_put_float(out, "most", key->highest);
        } else {
            akin_put_uint(out, "least", key->least);
            akin_put_uint(out, "most", key->most);
        }
        put_default(out, "default", key->type, key->preset);
        akin_open_map(out, "default_with");
        if (key->with.key)
            put_default(out, key->with.key, key->type, key->with.preset);
        akin_close_container(out);
        akin_open_array(out, "goes_with");
        for (size_t i = 0; i < 2 && key->goes_with[i]; i++)
            akin_put_text(out, NULL, key->goes_with[i]);
        akin_close_container(out);
        put_keys(out, "keys", key->keys);
        akin_close_container(out);
    }
    akin_close_container(out);
}

int main(void) {
    akin_writer out;
    akin_writer_begin(&out);
    put_keys(&out, "common", akin_common_keys);
    akin_open_map(&out, "ops");
    for (const akin_op *op = akin_ops; op < akin_ops + AKIN_OPS; op++) {
        akin_open_map(&out, op->name);
        akin_put_text(&out, "help", op->help);
        akin_put_bool(&out, "writes", op->writes);
        put_keys(&out, "keys", op->keys);
        akin_close_container(&out);
    }
    akin_close_container(&out);
    bool is_written =
        akin_writer_end(&out, 0, NULL) == AKIN_OK &&
        fwrite(out.bytes + AKIN_HEADER_BYTES, out.size - AKIN_HEADER_BYTES, 1, stdout) == 1;
    free(out.bytes);
    return is_written && fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
