#include "client/cli/selection.h"

#include "client/cli/read/lines.h"
#include "client/cli/write/print.h"

#include <errno.h>
#include <stdlib.h>

static akin_status no_memory(akin_error *err) {
    return akin_fail(err, AKIN_EXHAUSTED, "no memory for a list");
}

akin_status cli_string_list_append(cli_string_list *words, const char *text, akin_error *err) {
    if (words->count + 2 > words->capacity) {
        size_t capacity = 2 * words->capacity + 16;
        char **grown = reallocarray(words->texts, capacity, sizeof *grown);
        if (!grown)
            return no_memory(err);
        words->texts = grown;
        words->capacity = capacity;
    }
    words->texts[words->count] = strdup(text);
    if (!words->texts[words->count])
        return no_memory(err);
    words->texts[++words->count] = NULL;
    return AKIN_OK;
}

static akin_status append_lines(cli_string_list *words, const char *path, akin_error *err) {
    cli_source source;
    cli_lines lines = {.source = &source};
    akin_status status = cli_source_open_text(&source, path, err);
    for (bool got = true; status == AKIN_OK && got;) {
        status = cli_lines_next(&lines, &got, err);
        if (status == AKIN_OK && got)
            status = cli_string_list_append(words, lines.text, err);
    }
    cli_source_close(&source);
    free(lines.text);
    return status;
}

static bool names_a_file(const char *text) {
    return text[0] == '@' && text[1] != '@';
}

static akin_status add_word(cli_string_list *words, const char *text, akin_error *err) {
    return names_a_file(text) ? append_lines(words, text + 1, err)
                              : cli_string_list_append(words, text + (text[0] == '@'), err);
}

static akin_status add_list(cli_string_list *words, const char *list, akin_error *err) {
    char *copy = strdup(list), *rest = NULL;
    akin_status status = copy ? AKIN_OK : no_memory(err);
    for (char *word = copy ? strtok_r(copy, ",", &rest) : NULL; word && status == AKIN_OK;
         word = strtok_r(NULL, ",", &rest))
        status = add_word(words, word, err);
    free(copy);
    return status;
}

akin_status cli_string_list_add_lists(cli_string_list *words, const cli_text_list *lists,
                                      akin_error *err) {
    for (size_t i = 0; i < lists->count; i++)
        AKIN_TRY(
            (names_a_file(lists->texts[i]) ? add_word : add_list)(words, lists->texts[i], err));
    return AKIN_OK;
}

akin_status cli_integer_id(const akin_value *collection, const char *text, int64_t *out,
                           akin_error *err) {
    char *end;
    errno = 0;
    *out = strtoll(text, &end, 10);
    if (end > text && errno == 0 && !end[strspn(end, " \t")])
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID, "\"%s\" has integer ids, and \"%.80s\" is none",
                     cli_text_of(collection, "name").text, text);
}

akin_status cli_string_list_as_ids(cli_string_list *words, const akin_value *collection,
                                   akin_error *err) {
    words->ids = (akin_ids){words->count, .strings = (const char *const *)words->texts};
    if (cli_id_kind_of(collection) != AKIN_IDS_INTEGER)
        return AKIN_OK;
    words->integers = calloc(words->count + 1, sizeof *words->integers);
    if (!words->integers)
        return no_memory(err);
    for (size_t i = 0; i < words->count; i++)
        AKIN_TRY(cli_integer_id(collection, words->texts[i], &words->integers[i], err));
    words->ids = (akin_ids){words->count, .integers = words->integers};
    return AKIN_OK;
}

akin_status cli_string_list_of_operands(cli_string_list *words, const cli_args *args,
                                        const akin_value *collection, akin_error *err) {
    for (size_t i = 1; i < args->operand_count; i++)
        AKIN_TRY(add_word(words, args->operands[i], err));
    return cli_string_list_as_ids(words, collection, err);
}

void cli_string_list_free(cli_string_list *words) {
    for (size_t i = 0; i < words->count; i++)
        free(words->texts[i]);
    free(words->texts);
    free(words->integers);
}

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
