#include "client/cli/overwrite.h"

#include "client/cli/iterate.h"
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

akin_status cli_check_repeats(cli_seen_ids *seen, const akin_ids *ids, size_t *row,
                              akin_error *err) {
    *row = 0;
    AKIN_TRY(make_room(seen, seen->count + ids->count, err));
    for (; *row < ids->count; ++*row) {
        const cli_id id = cli_id_at(ids, *row);
        const uint64_t hash = id.string ? XXH64(id.string, strlen(id.string), 0)
                                        : XXH64(&id.integer, sizeof id.integer, 0);
        if (!insert(seen, hash ? hash : 1))
            return akin_fail(
                err, AKIN_INVALID,
                "the id %.100s repeats, so an earlier row would be lost; to keep all rows, "
                "give --no-ids or another --id-column, and to keep the last of each "
                "id, --allow-repeats",
                cli_id_text(id).text);
    }
    return AKIN_OK;
}

static bool gives_field(const akin_rows *rows, const char *name) {
    for (size_t i = 0; i < rows->field_count; i++)
        if (strcmp(rows->fields[i].name, name) == 0)
            return true;
    return rows->field && strcmp(rows->field, name) == 0;
}

static akin_status check_part(void *rows, const akin_records *part, size_t done, akin_error *err) {
    akin_field_vectors field;
    (void)done;
    for (size_t i = 0; (field = akin_records_field(part, i)).name; i++)
        for (size_t row = 0; !gives_field(rows, field.name) && row < field.vectors.rows; row++)
            if (field.present[row])
                return akin_fail(
                    err, AKIN_INVALID,
                    "rows are replaced whole, so the row %.100s would lose its field \"%s\"; "
                    "give that field too, or delete the row first, as --replace-where does",
                    cli_id_text(cli_id_of_record(part, row)).text, field.name);
    return AKIN_OK;
}

akin_status cli_check_lost_fields(akin_client *client, const cli_args *args, const char *name,
                                  const akin_value *collection, const akin_rows *rows,
                                  akin_error *err) {
    const size_t fields = akin_value_count(akin_value_get(collection, "fields"));
    char *spared = NULL;
    if (!rows->ids || akin_max(rows->field_count, 1) >= fields || !cli_size_of(collection, "rows"))
        return AKIN_OK;
    if (args->replace_where && asprintf(&spared, "{\"$not\": %s}", args->replace_where) < 0)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for a filter");
    const akin_filter filter = AKIN_INIT(akin_filter, .where = spared, .only = rows->ids);
    const akin_read_options reading =
        AKIN_INIT(akin_read_options, .flags = AKIN_WITHOUT_ATTRIBUTES);
    const cli_row_iteration iteration = {name, .filter = &filter, .reading = &reading,
                                         .visit = check_part, .context = (void *)rows};
    akin_status status = cli_for_each_export_part(client, &iteration, &(size_t){0}, err);
    free(spared);
    return status;
}
