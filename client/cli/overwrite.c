#include "client/cli/overwrite.h"

#include "client/cli/write/print.h"
#include "protocol/common.h"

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
    if (labels->ids_may_repeat || args->given[CLI_ALLOW_REPEATS])
        return AKIN_OK;
    AKIN_TRY(make_room(seen, seen->count + labels->count, err));
    for (size_t row = 0; row < labels->count; row++) {
        const cli_id id = cli_id_at(&labels->ids, row);
        const uint64_t hash = id.string ? XXH64(id.string, strlen(id.string), 0)
                                        : XXH64(&id.integer, sizeof id.integer, 0);
        if (!insert(seen, hash ? hash : 1))
            return akin_fail(
                err, AKIN_INVALID,
                "%s, %s %zu: the id %.100s repeats, so an earlier row would be lost; to keep all "
                "rows, give --no-ids or another --id-column, and to keep the last of each id, "
                "--allow-repeats",
                labels->file, labels->has_no_lines ? "row" : "line",
                labels->rows[row].line - labels->has_no_lines, cli_id_text(id).text);
    }
    return AKIN_OK;
}
