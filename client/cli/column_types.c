#include "client/cli/column_types.h"

#include <float.h>
#include <stdlib.h>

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
