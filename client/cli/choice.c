#include "client/cli/choice.h"

static akin_status read_ids(const cli_choice *choice, const cli_text_list *lists, cli_words *words,
                            const akin_ids **out, akin_error *err) {
    *out = lists->count ? &words->ids : NULL;
    AKIN_TRY(cli_words_add_lists(words, lists, err));
    return cli_words_as_ids(words, choice->collection, err);
}

akin_status cli_choice_read(akin_client *client, const char *name, const cli_args *args,
                            cli_choice *out, akin_error *err) {
    *out = (cli_choice){.filter = AKIN_INIT(akin_filter, .where = args->where),
                        .reading.size = sizeof out->reading};
    AKIN_TRY(akin_info(client, name, &out->collection, err));
    AKIN_TRY(read_ids(out, &args->only, &out->only, &out->filter.only, err));
    AKIN_TRY(read_ids(out, &args->exclude, &out->exclude, &out->filter.exclude, err));
    AKIN_TRY(cli_words_add_lists(&out->keys, &args->attributes, err));
    out->reading.keys = (const char *const *)out->keys.texts;
    if (args->given[CLI_NO_ATTRIBUTES] || (args->attributes.count && !out->keys.count))
        out->reading.flags |= AKIN_WITHOUT_ATTRIBUTES;
    if (akin_value_get(out->collection, "fields"))
        out->reading.flags |= AKIN_WITH_FIELDS;
    if (args->given[CLI_NO_VECTORS])
        out->reading.flags |= AKIN_WITHOUT_VECTORS;
    return AKIN_OK;
}

void cli_choice_free(cli_choice *choice) {
    akin_value_free(choice->collection);
    cli_words_free(&choice->only);
    cli_words_free(&choice->exclude);
    cli_words_free(&choice->keys);
}
