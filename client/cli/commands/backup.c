/* Writes the files that the daemon sends for its collections, so a backup is a data folder. The
 * client does the writing, since the daemon opens no path that a client names.
 *
 * Each file is of the collection that had its name in one list. If one has lost its name before its
 * turn, a further round brings the folder into line with a new list. */
#include "client/cli/command.h"
#include "client/cli/write/interrupt.h"
#include "client/cli/write/progress.h"
#include "client/cli/write/stats.h"
#include "protocol/folder.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_ROUNDS = 10 };

typedef struct {
    const char *name;
    uint64_t serial; /* It is 0 for a name that was asked for, but is not listed. */
} entry;

/* The collections to copy. */
typedef struct {
    akin_value *listed;
    entry *entries;
    size_t count;
} plan;

static void show_progress(void *context, uint64_t done, uint64_t total) {
    cli_progress *progress = context;
    progress->total = total;
    cli_progress_update(progress, done);
}

/* The file takes its name only once it is whole. */
static akin_status copy(akin_client *client, const char *folder, entry what, size_t *rows,
                        akin_error *err) {
    const char *name = what.name;
    AKIN_TRY(akin_check_name(akin_without_model_prefix(name), err));
    akin_path unfinished = akin_path_of(folder, name, AKIN_UNFINISHED_SUFFIX);
    akin_path whole = akin_path_of(folder, name, AKIN_FILE_SUFFIX);
    int file = open(unfinished.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0)
        return akin_fail(err, AKIN_STORAGE, "cannot write %s: %m", whole.text);
    cli_interrupt_removes(unfinished.text);
    cli_progress progress = cli_progress_start("Copying", "rows", SIZE_MAX);
    akin_status status =
        akin_backup(client, name, what.serial, file, show_progress, &progress, err);
    cli_progress_clear(&progress);
    close(file);
    if (status == AKIN_OK && (rename(unfinished.text, whole.text) || !akin_sync_folder(folder)))
        status = akin_fail(err, AKIN_STORAGE, "cannot write %s: %m", whole.text);
    unlink(unfinished.text);
    cli_interrupt_keeps(unfinished.text);
    *rows = progress.total;
    return status;
}

static akin_status back_up(akin_client *client, const akin_folder *folder, entry what, bool json,
                           akin_error *err) {
    const char *name = what.name;
    size_t rows = 0;
    AKIN_TRY(copy(client, folder->path, what, &rows, err));
    if (json)
        cli_json_report(name, "\"rows\": %zu", rows);
    else
        fprintf(stderr, "Copied %s, with %s row%s.\n", cli_safe(name).text, cli_count(rows).text,
                cli_plural(rows));
    return AKIN_OK;
}

static void plan_free(plan *self) {
    akin_value_free(self->listed);
    free(self->entries);
}

static akin_status make_plan(akin_client *client, const cli_args *args, bool is_first, plan *out,
                             akin_error *err) {
    if (args->operand_count != 2) /* One name alone cannot be confused with another. */
        AKIN_TRY(akin_list_serials(client, &out->listed, err));
    size_t listed = akin_value_count(out->listed);
    out->count = 0;
    out->entries = calloc(listed + args->operand_count, sizeof *out->entries);
    if (!out->entries)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for the list of collections");
    for (size_t i = 1; i < args->operand_count; i++) {
        const akin_value *found = cli_find_entry(out->listed, "name", args->operands[i]);
        out->entries[out->count++] = (entry){args->operands[i], cli_size_of(found, "serial")};
    }
    for (size_t i = 0; args->operand_count == 1 && i < listed; i++) {
        const akin_value *each = akin_value_at(out->listed, i);
        const char *name = akin_value_text(akin_value_get(each, "name"));
        AKIN_TRY(akin_check_name(akin_without_model_prefix(name), err));
        if (!cli_flag_of(each, "ephemeral"))
            out->entries[out->count++] = (entry){name, cli_size_of(each, "serial")};
        else if (is_first)
            fprintf(stderr, "Left out %s, which is ephemeral.\n", name);
    }
    return AKIN_OK;
}

static bool is_copied(const akin_folder *folder, const entry *what) {
    return !akin_is_absent(folder->path, what->name, AKIN_FILE_SUFFIX);
}

/* Returns whether a collection that was missed has a new name, or its name a new holder. */
static bool lacks_any(const akin_folder *folder, const plan *old, const plan *now) {
    for (const entry *each = old->entries; each < old->entries + old->count; each++)
        for (size_t i = is_copied(folder, each) ? 0 : now->count; i--;)
            if (now->entries[i].serial == each->serial ||
                strcmp(now->entries[i].name, each->name) == 0)
                return true;
    return false;
}

static bool has_entry(const plan *now, entry old) {
    for (const entry *each = now->entries; each < now->entries + now->count; each++)
        if ((each->serial == old.serial || !each->serial) && strcmp(each->name, old.name) == 0)
            return true;
    return false;
}

static akin_status remove_outdated(const akin_folder *folder, const plan *old, const plan *now,
                                   akin_error *err) {
    for (const entry *each = old->entries; each < old->entries + old->count; each++) {
        akin_path path = akin_path_of(folder->path, each->name, AKIN_FILE_SUFFIX);
        if (!has_entry(now, *each) && is_copied(folder, each) && unlink(path.text) != 0)
            return akin_fail(err, AKIN_STORAGE, "cannot delete %s: %m", path.text);
    }
    return AKIN_OK;
}

static akin_status back_up_planned(akin_client *client, const akin_folder *folder,
                                   const cli_args *args, plan *old, plan *now, akin_error *err) {
    for (int round = 0;; round++) {
        AKIN_TRY(make_plan(client, args, !round, now, err));
        if (round && !lacks_any(folder, old, now))
            return AKIN_OK;
        if (round == MOST_ROUNDS)
            return akin_fail(err, AKIN_CANCELLED,
                             "collections kept being renamed or replaced during the backup, which "
                             "therefore lacks some; back up again, to a new folder");
        AKIN_TRY(remove_outdated(folder, old, now, err));
        bool has_missed = false;
        for (size_t i = 0; i < now->count; i++) {
            const entry *each = &now->entries[i];
            if (round && is_copied(folder, each))
                continue;
            akin_status status = back_up(client, folder, *each, args->given[CLI_JSON], err);
            if (status == AKIN_OK)
                continue;
            if (status != AKIN_NOT_FOUND || !each->serial)
                return status;
            fprintf(stderr, "Passed over %s, which has been dropped, renamed or replaced.\n",
                    each->name);
            has_missed = true;
        }
        if (!has_missed)
            return AKIN_OK;
        plan_free(old);
        *old = *now;
        *now = (plan){0};
    }
}

static akin_status check_served(akin_client *client, akin_error *err) {
    size_t unserved;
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

static akin_status run(akin_client *client, const cli_args *args, akin_error *err) {
    akin_folder opened;
    AKIN_TRY(akin_folder_open(args->operands[0], &opened, err));
    CLI_SCOPED(akin_folder_close) akin_folder folder = opened;
    AKIN_TRY(check_empty(&folder, err));
    AKIN_TRY(akin_folder_mark(&folder, true, err));
    plan old = {0}, now = {0};
    akin_status status = back_up_planned(client, &folder, args, &old, &now, err);
    plan_free(&old);
    plan_free(&now);
    AKIN_TRY(status);
    if (args->operand_count == 1)
        AKIN_TRY(check_served(client, err));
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
