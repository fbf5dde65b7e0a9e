#include "client/cli/selection.h"

static akin_status read_ids(const cli_selection *selection, const cli_text_list *lists,
                            cli_string_list *words, const akin_ids **out, akin_error *err) {
    *out = lists->count ? &words->ids : NULL;
    AKIN_TRY(cli_string_list_add_lists(words, lists, err));
    return cli_string_list_as_ids(words, selection->collection, err);
}

akin_status cli_selection_read(akin_client *client, const char *name, const cli_args *args,
                               cli_selection *out, akin_error *err) {
    *out = (cli_selection){.filter = AKIN_INIT(akin_filter, .where = args->where),
                           .reading.size = sizeof out->reading};
    AKIN_TRY(akin_info(client, name, &out->collection, err));
    AKIN_TRY(read_ids(out, &args->only, &out->only, &out->filter.only, err));
    AKIN_TRY(read_ids(out, &args->exclude, &out->exclude, &out->filter.exclude, err));
    AKIN_TRY(cli_string_list_add_lists(&out->keys, &args->attributes, err));
    out->reading.keys = (const char *const *)out->keys.texts;
    if (args->given[CLI_NO_ATTRIBUTES] || (args->attributes.count && !out->keys.count))
        out->reading.flags |= AKIN_WITHOUT_ATTRIBUTES;
    if (args->given[CLI_NO_VECTORS])
        out->reading.flags |= AKIN_WITHOUT_VECTORS;
    return AKIN_OK;
}

void cli_selection_free(cli_selection *selection) {
    akin_value_free(selection->collection);
    cli_string_list_free(&selection->only);
    cli_string_list_free(&selection->exclude);
    cli_string_list_free(&selection->keys);
}
