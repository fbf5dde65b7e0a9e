/* Exports collections into files of the daemon's own format, so a backup is a data folder. The
 * client does the writing, since the daemon opens no path that a client names. */
#include "client/cli/command.h"
#include "client/cli/iterate.h"
#include "client/cli/unserved.h"
#include "client/cli/write/interrupt.h"
#include "daemon/store/disk/file.h"
#include "protocol/folder.h"

#include <msgpack.h>

typedef struct {
    akin_file *file;
    akin_file_header header;
    msgpack_sbuffer attributes, fields;
} copy;

static int pack(msgpack_packer *packer, const akin_value *value) {
    akin_value_kind kind = akin_value_kind_of(value);
    size_t count = akin_value_count(value);
    if (kind == AKIN_VALUE_BOOL)
        return akin_value_bool(value) ? msgpack_pack_true(packer) : msgpack_pack_false(packer);
    if (kind == AKIN_VALUE_INT)
        return msgpack_pack_int64(packer, akin_value_int(value));
    if (kind == AKIN_VALUE_FLOAT)
        return msgpack_pack_double(packer, akin_value_float(value));
    if (kind == AKIN_VALUE_TEXT)
        return msgpack_pack_str_with_body(packer, akin_value_text(value),
                                          akin_value_text_size(value));
    if (kind == AKIN_VALUE_NULL)
        return msgpack_pack_nil(packer);
    int failed = (kind == AKIN_VALUE_MAP ? msgpack_pack_map : msgpack_pack_array)(packer, count);
    for (size_t i = 0; i < count; i++) {
        const char *key = akin_value_key_at(value, i);
        if (kind == AKIN_VALUE_MAP)
            failed |= msgpack_pack_str_with_body(packer, key, strlen(key));
        failed |= pack(packer, akin_value_at(value, i));
    }
    return failed;
}

/* Lays out a row's fields as akin_field_offset describes. */
static int join_fields(msgpack_sbuffer *to, const akin_field_list *fields, const akin_records *part,
                       size_t row) {
    int failed = 0;
    to->size = 0;
    for (size_t i = 0; i < fields->count; i++) {
        size_t bytes = akin_field_bytes(&fields->of[i]);
        failed |= msgpack_sbuffer_write(
            to, (const char *)akin_records_field(part, i).vectors.data + row * bytes, bytes);
    }
    for (size_t i = 0; i < fields->count; i++)
        failed |=
            msgpack_sbuffer_write(to, (const char *)akin_records_field(part, i).present + row, 1);
    return failed;
}

static akin_status copy_row(copy *self, const akin_records *part, size_t row, size_t number,
                            akin_error *err) {
    const akin_value *attributes = akin_records_attributes(part, row);
    msgpack_packer packer;
    msgpack_packer_init(&packer, &self->attributes, msgpack_sbuffer_write);
    self->attributes.size = 0;
    if (akin_value_count(attributes) && pack(&packer, attributes) != 0)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for a row's attributes");
    if (join_fields(&self->fields, &self->header.fields, part, row) != 0)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for a row's fields");
    size_t bytes = akin_file_vector_size(&self->header);
    cli_id id = cli_id_of_record(part, row);
    const akin_file_row stored = {
        .number = (int64_t)number,
        .id = id.integer,
        .text_id = id.string,
        .text_id_size = id.string ? strlen(id.string) : 0,
        .attributes = self->attributes.data,
        .attributes_size = self->attributes.size,
        .vector = self->fields.size ? self->fields.data
                                    : (const char *)akin_records_vectors(part).data + row * bytes,
        .vector_size = bytes,
    };
    return akin_file_put(self->file, &stored, err);
}

static akin_status copy_part(void *context, const akin_records *part, size_t done,
                             akin_error *err) {
    copy *self = context;
    const akin_value *collection = akin_records_collection(part);
    const akin_value *fields = akin_value_get(collection, "fields");
    const akin_value *first = fields ? akin_value_at(fields, 0) : collection;
    self->header = (akin_file_header){
        .dim = (uint32_t)cli_size_of(first, "dim"),
        .metric = akin_metric_from_name(cli_text_of(first, "metric").text),
        .type = akin_type_from_name(cli_text_of(first, "type").text),
        .fields = cli_fields_of(collection),
        .ids = cli_id_kind_of(collection),
        .host_rows = cli_flag_of(collection, "host_rows"),
        .next_id = akin_value_int(akin_value_get(collection, "next_id")),
        .next_number = (int64_t)akin_records_total(part),
        .rows = (int64_t)akin_records_total(part),
    };
    for (size_t row = 0; row < akin_records_count(part); row++)
        AKIN_TRY(copy_row(self, part, row, done + row, err));
    return AKIN_OK;
}

static akin_status back_up(akin_client *client, const akin_folder *folder, const char *name,
                           bool json, akin_error *err) {
    copy self = {0};
    size_t rows = 0;
    AKIN_TRY(akin_file_create(folder->path, name, AKIN_BACKUP_FILE, &self.file, err));
    cli_interrupt_removes(akin_file_unfinished_path(self.file));
    const cli_row_iteration iteration = {name, "Copying", .visit = copy_part, .context = &self};
    akin_status status = cli_for_each_export_part(client, &iteration, &rows, err);
    if (status == AKIN_OK)
        status = akin_file_commit(self.file, &self.header, err);
    cli_interrupt_keeps(akin_file_unfinished_path(self.file));
    akin_file_close(self.file);
    msgpack_sbuffer_destroy(&self.attributes);
    msgpack_sbuffer_destroy(&self.fields);
    AKIN_TRY(status);
    if (json)
        cli_json_report(name, "\"rows\": %zu", rows);
    else
        fprintf(stderr, "Copied %s, with %s row%s.\n", cli_safe(name).text, cli_count(rows).text,
                cli_plural(rows));
    return AKIN_OK;
}

static akin_status back_up_listed(akin_client *client, const akin_folder *folder,
                                  const akin_value *collections, const char *prefix, bool json,
                                  akin_error *err) {
    for (size_t i = 0; i < akin_value_count(collections); i++) {
        const akin_value *collection = akin_value_at(collections, i);
        cli_text name;
        snprintf(name.text, sizeof name.text, "%s%.128s", prefix,
                 cli_text_of(collection, "name").text);
        bool ephemeral = cli_flag_of(collection, "ephemeral");
        akin_status status = ephemeral ? AKIN_OK : back_up(client, folder, name.text, json, err);
        if (ephemeral || status == AKIN_NOT_FOUND)
            fprintf(stderr, "Left out %s, which %s.\n", name.text,
                    ephemeral ? "is ephemeral" : "has been dropped");
        else
            AKIN_TRY(status);
    }
    return AKIN_OK;
}

static akin_status back_up_all(akin_client *client, const akin_folder *folder, bool json,
                               akin_error *err) {
    size_t unserved;
    for (int models = 0; models <= 1; models++) {
        CLI_OWNED(akin_value) *list = NULL;
        AKIN_TRY((models ? akin_model_list : akin_list)(client, &list, err));
        AKIN_TRY(back_up_listed(client, folder, list, models ? AKIN_MODEL_PREFIX : "", json, err));
    }
    AKIN_TRY(cli_warn_of_unserved(client, &unserved, err));
    if (unserved)
        return akin_fail(err, AKIN_DAMAGED, "the backup has all but the %zu that %s not served",
                         unserved, unserved == 1 ? "is" : "are");
    return AKIN_OK;
}

/* A file left by an earlier backup would bring back a collection that has since been dropped. */
static akin_status check_empty(const akin_folder *folder, akin_error *err) {
    char **names;
    size_t count;
    AKIN_TRY(akin_folder_list(folder->path, &names, &count, err));
    akin_folder_free_list(names, count);
    if (count)
        return akin_fail(err, AKIN_EXISTS, "%s holds collections already; back up to a new folder",
                         folder->path);
    return AKIN_OK;
}

static akin_status run(akin_client *client, const cli_args *args, akin_error *err) {
    akin_folder opened;
    bool json = args->given[CLI_JSON];
    AKIN_TRY(akin_folder_open(args->operands[0], &opened, err));
    CLI_SCOPED(akin_folder_close) akin_folder folder = opened;
    AKIN_TRY(check_empty(&folder, err));
    AKIN_TRY(akin_folder_mark(&folder, true, err));
    if (args->operand_count == 1)
        AKIN_TRY(back_up_all(client, &folder, json, err));
    for (size_t i = 1; i < args->operand_count; i++)
        AKIN_TRY(back_up(client, &folder, args->operands[i], json, err));
    return akin_folder_mark(&folder, false, err);
}

const cli_command cli_backup = {
    .name = "backup",
    .synopsis = "DIR [NAME]...",
    .summary = "Copy collections into a folder, while they are in use",
    .details = "Without NAME it copies the models, and all collections that are not ephemeral,\n"
               "each as it is at one moment. A model's NAME is model@ and its own.\n"
               "To restore them, start akind with --data-dir on a copy of DIR. To restore one,\n"
               "stop akind, move NAME.akin and NAME.akin-wal out of its folder, and copy\n"
               "NAME.akin in.\n",
    .examples = "  akin backup /backups/akin-$(date +%F)\n",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .run = run,
};
