/* Finds out how many commits a damaged collection has lost, and lets it go on without them. */
#include "daemon/store/disk/database.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

typedef struct {
    int64_t acknowledged, kept; /* Numbers of commits. */
    bool lacks_file, is_backup;
    bool discards_log; /* The state is that of the file alone, which its log does not fit. */
} assessment;

/* Reads every row, and records this state in `best` if it is intact and of a later commit. */
static akin_status try_state(const char *folder, const char *name, bool ignores_log,
                             assessment *best, akin_error *err) {
    akin_file *file;
    akin_file_row row;
    AKIN_TRY(akin_file_new(folder, name, &file, err));
    file->ignores_log = ignores_log;
    akin_status status = akin_file_begin_reading(file, best->acknowledged, err);
    while (status == AKIN_OK && (status = akin_file_read(file, &row, err)) == AKIN_OK && row.vector)
        continue;
    if (status == AKIN_OK && file->commits > best->kept) {
        best->kept = file->commits;
        best->is_backup = akin_file_is_backup(file);
        best->discards_log = ignores_log;
    }
    akin_file_close(file);
    return status == AKIN_DAMAGED ? AKIN_OK : status;
}

static akin_status assess(const char *folder, const char *name, assessment *out, akin_error *err) {
    akin_commit_count count;
    AKIN_TRY(akin_require_commit_count(folder, name, &count, err));
    *out = (assessment){.acknowledged = count.commits,
                        .lacks_file = akin_is_absent(folder, name, AKIN_FILE_SUFFIX)};
    if (out->lacks_file)
        return AKIN_OK;
    AKIN_TRY(try_state(folder, name, false, out, err));
    /* A sound file can look damaged because of a stale log, so it is also tried without its log. */
    akin_error error;
    if (akin_has_log(folder, name) && try_state(folder, name, true, out, &error) != AKIN_OK)
        return akin_fail(err, error.status, "%s", error.message);
    if (out->is_backup || out->acknowledged < out->kept)
        out->acknowledged = out->kept;
    if (out->kept)
        return AKIN_OK;
    if (count.commits)
        return akin_fail(err, AKIN_DAMAGED, "%s. It had %" PRId64 " commit%s, and none is whole",
                         err->message, count.commits, count.commits == 1 ? "" : "s");
    return AKIN_DAMAGED;
}

void akin_loss_report(const char *folder, const char *name, akin_error *why) {
    assessment found;
    akin_error error;
    if (!akin_is_absent(folder, name, AKIN_FILE_SUFFIX) || akin_has_log(folder, name))
        akin_commit_count_release(folder, name);
    if (why->status != AKIN_DAMAGED)
        return;
    akin_status status = assess(folder, name, &found, &error);
    if (status == AKIN_DAMAGED)
        *why = error;
    if (status != AKIN_OK || found.is_backup)
        return;
    int64_t missing = found.acknowledged - found.kept;
    if (!missing && !found.lacks_file && !found.discards_log)
        return;
    const char *cause = found.lacks_file     ? "its .akin file is gone"
                        : found.discards_log ? "its .akin file and its -wal file do not match"
                                             : "its -wal file is corrupt or gone, or a file is old";
    char extent[96] = "an unknown number of commits is missing";
    if (missing)
        snprintf(extent, sizeof extent, "%" PRId64 " of its %" PRId64 " commits %s missing",
                 missing, found.acknowledged, missing == 1 ? "is" : "are");
    else if (!found.lacks_file)
        snprintf(extent, sizeof extent, "the .akin file alone lacks no commit that was counted");
    akin_error_set(why, AKIN_DAMAGED,
                   "it is damaged (%s), and %s; put the right files back and restart, or accept "
                   "the loss with `akin accept-loss %s`",
                   cause, extent, name);
}

/* Makes an empty commit with a number above any that the lost commits can have had. So the count
 * need not go down, and a copy of the discarded log is never mistaken for a later one. */
static akin_status commit_past_the_loss(akin_file *file, int64_t acknowledged, akin_error *err) {
    AKIN_TRY(akin_file_read_header(file, err));
    file->running_digest = file->digest;
    file->commits = acknowledged + 1;
    file->acknowledged = acknowledged;
    AKIN_TRY(akin_file_commit(file, &file->header, err));
    file->accepted = true;
    return AKIN_OK;
}

akin_status akin_loss_accept(const char *folder, const char *name, int64_t *lost_commits,
                             akin_error *err) {
    assessment found;
    AKIN_TRY(assess(folder, name, &found, err));
    *lost_commits = found.acknowledged - found.kept;
    if (found.lacks_file)
        return akin_file_delete(folder, name, err);
    akin_path log = akin_path_of(folder, name, AKIN_LOG_SUFFIX);
    if (found.discards_log && (unlink(log.text) != 0 || !akin_sync_folder(folder)))
        return akin_fail(err, AKIN_STORAGE, "cannot delete %s: %m", log.text);
    if (!*lost_commits)
        return AKIN_OK;
    akin_file *file;
    AKIN_TRY(akin_file_new(folder, name, &file, err));
    akin_status status = commit_past_the_loss(file, found.acknowledged, err);
    akin_file_close(file);
    return status;
}
