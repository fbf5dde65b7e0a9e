#include "client/cli/write_checks.h"

#include "client/cli/write/print.h"

#include <float.h>
#include <stdlib.h>
#include <xxhash.h>

/* Returns false if the hash was there already. */
static bool insert(cli_seen_ids *seen, uint64_t hash) {
    size_t slot = hash % seen->capacity;
    for (; seen->hashes[slot]; slot = (slot + 1) % seen->capacity)
        if (seen->hashes[slot] == hash)
            return false;
    seen->hashes[slot] = hash;
    seen->count++;
    return true;
}

static akin_status make_room(cli_seen_ids *seen, size_t count, akin_error *err) {
    if (count < seen->capacity / 4 * 3)
        return AKIN_OK;
    cli_seen_ids grown = {calloc(2 * count + 4, sizeof *grown.hashes), .capacity = 2 * count + 4};
    if (!grown.hashes)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory to compare %zu ids", count);
    for (size_t i = 0; i < seen->capacity; i++)
        if (seen->hashes[i])
            insert(&grown, seen->hashes[i]);
    free(seen->hashes);
    *seen = grown;
    return AKIN_OK;
}

akin_status cli_check_repeats(cli_seen_ids *seen, const cli_args *args, const cli_labels *labels,
                              akin_error *err) {
    if (seen->has_warned || args->given[CLI_ALLOW_REPEATS])
        return AKIN_OK;
    AKIN_TRY(make_room(seen, seen->count + labels->count, err));
    for (size_t row = 0; row < labels->count; row++) {
        const cli_id id = cli_id_at(&labels->ids, row);
        const uint64_t hash = id.string ? XXH64(id.string, strlen(id.string), 0)
                                        : XXH64(&id.integer, sizeof id.integer, 0);
        if (insert(seen, hash ? hash : 1))
            continue;
        akin_error_set(
            err, AKIN_INVALID,
            "%s, %s %zu: the id %.100s repeats, so an earlier row %s lost; to keep all "
            "rows, give --no-ids or another --id-column, and to keep the last of each id, "
            "--allow-repeats",
            labels->file, labels->has_no_lines ? "row" : "line",
            labels->rows[row].line - labels->has_no_lines, cli_id_text(id).text,
            labels->ids_may_repeat ? "is" : "would be");
        if (!labels->ids_may_repeat)
            return err->status;
        seen->has_warned = true;
        fprintf(stderr, "akin: %s\n", cli_safe(err->message).text);
        break;
    }
    return AKIN_OK;
}

/* A bound passes only values of its own kind. A name that no filter can test has no values. */
static akin_status count_kind(akin_client *client, const char *name, const char *key, bool is_text,
                              uint64_t *out, akin_error *err) {
    json_t *filter = is_text ? json_pack("{s{sbss}}", key, "$exists", 1, "$gte", "")
                             : json_pack("{s[{s{sbsf}}{s{sb}}]}", "$or", key, "$exists", 1, "$gte",
                                         -DBL_MAX, key, "$gte", 0);
    char *where = json_dumps(filter, 0);
    json_decref(filter);
    *out = 0;
    akin_status status =
        where ? akin_count(client, name, &(akin_filter)AKIN_INIT(akin_filter, .where = where), out,
                           err)
              : akin_fail(err, AKIN_EXHAUSTED, "no memory for a filter");
    free(where);
    return status == AKIN_INVALID ? AKIN_OK : status;
}

akin_status cli_check_column_types(akin_client *client, const akin_value *existing,
                                   const cli_contents *file, akin_error *err) {
    const char *name = akin_value_text(akin_value_get(existing, "name"));
    for (size_t i = 0; existing && i < file->column_count; i++) {
        const cli_csv_column *column = &file->columns[i];
        const bool is_text = column->type != CLI_CSV_VALUES;
        uint64_t others, same = 1;
        if (column->role != CLI_CSV_ATTRIBUTE || column->has_given_type || !column->filled)
            continue;
        AKIN_TRY(count_kind(client, name, column->name, !is_text, &others, err));
        AKIN_TRY(others ? count_kind(client, name, column->name, is_text, &same, err) : AKIN_OK);
        if (!same)
            return akin_fail(err, AKIN_INVALID,
                             "%s: the column \"%.60s\" reads as %s, but is %s in the stored rows, "
                             "so no filter would find both; give --text-columns '%.60s'%s",
                             file->name, column->name, is_text ? "text" : "numbers or booleans",
                             is_text ? "numbers or booleans" : "text", column->name,
                             is_text ? ", and add the earlier files again with it"
                                     : ", or --number-columns to let them differ");
    }
    return AKIN_OK;
}
