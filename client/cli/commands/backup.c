/* Writes the files that the daemon sends for its collections, so a backup is a data folder. The
 * client does the writing, since the daemon opens no path that a client names. */
#include "client/cli/command.h"
#include "client/cli/write/interrupt.h"
#include "client/cli/write/progress.h"
#include "protocol/folder.h"

#include <fcntl.h>
#include <unistd.h>

static void show_progress(void *context, uint64_t done, uint64_t total) {
    cli_progress *progress = context;
    progress->total = total;
    cli_progress_update(progress, done);
}

/* The file takes its name only once it is whole. */
static akin_status copy(akin_client *client, const char *folder, const char *name, size_t *rows,
                        akin_error *err) {
    AKIN_TRY(akin_check_name(akin_without_model_prefix(name), err));
    akin_path unfinished = akin_path_of(folder, name, AKIN_UNFINISHED_SUFFIX);
    akin_path whole = akin_path_of(folder, name, AKIN_FILE_SUFFIX);
    int file = open(unfinished.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0)
        return akin_fail(err, AKIN_STORAGE, "cannot write %s: %m", whole.text);
    cli_interrupt_removes(unfinished.text);
    cli_progress progress = cli_progress_start("Copying", "rows", SIZE_MAX);
    akin_status status = akin_backup(client, name, file, show_progress, &progress, err);
    cli_progress_clear(&progress);
    close(file);
    if (status == AKIN_OK && (rename(unfinished.text, whole.text) || !akin_sync_folder(folder)))
        status = akin_fail(err, AKIN_STORAGE, "cannot write %s: %m", whole.text);
    unlink(unfinished.text);
    cli_interrupt_keeps(unfinished.text);
    *rows = progress.total;
    return status;
}

static akin_status back_up(akin_client *client, const akin_folder *folder, const char *name,
                           bool json, akin_error *err) {
    size_t rows = 0;
    AKIN_TRY(copy(client, folder->path, name, &rows, err));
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
    akin_name_list names;
    AKIN_TRY(akin_folder_list(folder->path, &names, err));
    akin_name_list_free(&names);
    if (names.count)
        return akin_fail(err, AKIN_EXISTS, "%s holds collections already; back up to a new folder",
                         folder->path);
    return AKIN_OK;
}

static akin_status count_renames(akin_client *client, size_t *out, akin_error *err) {
    CLI_OWNED(akin_value) *status = NULL;
    AKIN_TRY(akin_daemon_status(client, &status, err));
    *out = cli_size_of(akin_value_get(status, "store"), "renames");
    return AKIN_OK;
}

static akin_status run(akin_client *client, const cli_args *args, akin_error *err) {
    akin_folder opened;
    bool json = args->given[CLI_JSON];
    AKIN_TRY(akin_folder_open(args->operands[0], &opened, err));
    CLI_SCOPED(akin_folder_close) akin_folder folder = opened;
    AKIN_TRY(check_empty(&folder, err));
    AKIN_TRY(akin_folder_mark(&folder, true, err));
    size_t renames_before, renames;
    AKIN_TRY(count_renames(client, &renames_before, err));
    if (args->operand_count == 1)
        AKIN_TRY(back_up_all(client, &folder, json, err));
    for (size_t i = 1; i < args->operand_count; i++)
        AKIN_TRY(back_up(client, &folder, args->operands[i], json, err));
    AKIN_TRY(count_renames(client, &renames, err));
    /* A daemon that has restarted counts from 0 again. */
    if (args->operand_count != 2 && renames && renames != renames_before)
        return akin_fail(err, AKIN_CANCELLED,
                         "a collection was renamed during the backup, which may therefore lack "
                         "it; back up again, to a new folder");
    return akin_folder_mark(&folder, false, err);
}

const cli_command cli_backup = {
    .name = "backup",
    .synopsis = "DIR [NAME]...",
    .summary = "Copy collections into a folder, while they are in use",
    .details = "Without NAME it copies the models, and all collections that are not ephemeral,\n"
               "each as it is at one moment. A model's NAME is model@ and its own.\n"
               "akin restore puts them back into a running daemon.\n",
    .examples = "  akin backup /backups/akin-$(date +%F)\n",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .run = run,
};
