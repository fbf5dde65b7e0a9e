/* Sends the files of a backup to the daemon, which opens no path that a client names. */
#include "client/cli/command.h"
#include "client/cli/write/progress.h"
#include "protocol/folder.h"

#include <inttypes.h>
#include <libgen.h>
#include <sys/stat.h>

static void show_progress(void *context, uint64_t done, uint64_t total) {
    cli_progress *progress = context;
    progress->total = total / AKIN_MIB + 1;
    cli_progress_update(progress, done / AKIN_MIB);
}

static akin_status restore(akin_client *client, const cli_args *args, const char *path,
                           const char *name, akin_error *err) {
    char own[NAME_MAX + sizeof AKIN_MODEL_PREFIX];
    bool needs_prefix = args->as && akin_names_a_model(name) && !akin_names_a_model(args->as);
    snprintf(own, sizeof own, "%s%s", needs_prefix ? AKIN_MODEL_PREFIX : "",
             args->as ? args->as : name);
    uint64_t rows, flags = args->given[CLI_REPLACE] ? AKIN_RESTORE_REPLACE : 0;
    cli_progress progress = cli_progress_start("Restoring", "MiB", SIZE_MAX);
    akin_status status =
        akin_restore(client, own, path, flags, show_progress, &progress, &rows, err);
    cli_progress_clear(&progress);
    if (status != AKIN_OK)
        return akin_fail(err, status, "%s: %s", path, err->message);
    if (args->given[CLI_JSON])
        cli_json_report(own, "\"rows\": %" PRIu64, rows);
    else
        fprintf(stderr, "Restored %s, with %s row%s.\n", own, cli_count(rows).text,
                cli_plural(rows));
    return AKIN_OK;
}

static const char *name_at(const cli_args *args, const akin_name_list *all, size_t index) {
    return args->operand_count > 1 ? args->operands[1 + index] : all->entries[index]->d_name;
}

/* A collection that fails does not keep the others from being restored. */
static akin_status restore_folder(akin_client *client, const cli_args *args,
                                  const akin_name_list *all, akin_error *err) {
    const char *folder = args->operands[0];
    size_t count = args->operand_count > 1 ? args->operand_count - 1 : all->count, failed = 0;
    if (!all->count)
        return akin_fail(err, AKIN_NOT_FOUND, "%s holds no backup, which has files NAME.akin",
                         folder);
    if (args->as && count > 1)
        return akin_fail(err, AKIN_INVALID, "%s holds %zu collections, so name the one for --as",
                         folder, count);
    for (size_t i = 1; i < args->operand_count; i++) {
        AKIN_TRY(akin_check_name(akin_without_model_prefix(args->operands[i]), err));
        if (akin_is_absent(folder, args->operands[i], AKIN_FILE_SUFFIX))
            return akin_fail(err, AKIN_NOT_FOUND,
                             "%s holds no backup of \"%s\"; a model's name starts with model@",
                             folder, args->operands[i]);
    }
    akin_status last = AKIN_OK;
    for (size_t i = 0; i < count; i++) {
        const char *name = name_at(args, all, i);
        akin_status status =
            restore(client, args, akin_path_of(folder, name, AKIN_FILE_SUFFIX).text, name, err);
        if (status == AKIN_OK)
            continue;
        if (count == 1 || status == AKIN_UNAVAILABLE || status == AKIN_DENIED)
            return status;
        fprintf(stderr, "akin: %s\n", err->message);
        last = status;
        failed++;
    }
    return failed ? akin_fail(err, last, "%zu of the %zu could not be restored", failed, count)
                  : AKIN_OK;
}

static akin_status restore_file(akin_client *client, const cli_args *args, akin_error *err) {
    const char *path = args->operands[0], *slash = strrchr(path, '/');
    char name[NAME_MAX + 1];
    snprintf(name, sizeof name, "%s", slash ? slash + 1 : path);
    char *suffix = strrchr(name, '.');
    bool is_named = suffix && strcmp(suffix, AKIN_FILE_SUFFIX) == 0;
    if (args->operand_count > 1 || (!is_named && !args->as))
        return akin_fail(err, AKIN_INVALID,
                         "%s is not a folder; for one collection's file, give its name with --as",
                         path);
    if (is_named)
        *suffix = 0;
    akin_path folder;
    snprintf(folder.text, sizeof folder.text, "%s", path);
    AKIN_TRY(akin_folder_check_idle(dirname(folder.text), err));
    return restore(client, args, path, name, err);
}

static akin_status run(akin_client *client, const cli_args *args, akin_error *err) {
    const char *path = args->operands[0];
    struct stat about;
    akin_name_list all;
    if (stat(path, &about) == 0 && !S_ISDIR(about.st_mode))
        return restore_file(client, args, err);
    AKIN_TRY(akin_folder_check_idle(path, err));
    AKIN_TRY(akin_folder_list(path, &all, err));
    /* An unfinished backup may lack collections, but those that it has are whole. */
    akin_status status = args->operand_count > 1 ? AKIN_OK : akin_folder_check_finished(path, err);
    if (status == AKIN_OK)
        status = restore_folder(client, args, &all, err);
    akin_name_list_free(&all);
    return status;
}

static akin_status check(const cli_args *args, akin_error *err) {
    if (args->as && args->operand_count > 2)
        return akin_fail(err, AKIN_INVALID, "--as goes with one NAME");
    return AKIN_OK;
}

static const cli_option_use options[] = {
    {CLI_AS, "restore one collection under this name"},
    {CLI_REPLACE, "take the place of collections with the same names"},
    {0},
};

const cli_command cli_restore = {
    .name = "restore",
    .synopsis = "DIR [NAME]... [--as NEW] [--replace]",
    .summary = "Restore collections from a backup, while akind runs",
    .details = "Without NAME it restores all the collections and models in DIR. Each appears\n"
               "whole or not at all. A model's NAME is model@ and its own. DIR may also be one\n"
               "collection's file.\n",
    .examples = "  akin restore /backups/monday docs --replace\n"
                "  akin restore /backups/monday docs --as docs-monday\n",
    .options = options,
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .check = check,
    .run = run,
};
