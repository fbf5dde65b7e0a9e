#include "client/cli/fields.h"

akin_status cli_defined_fields(const cli_args *args, akin_field_list *out, akin_error *err) {
    out->count = 0;
    for (size_t i = 0; i < args->fields.count; i++)
        AKIN_TRY(akin_fields_add_text(out, args->fields.texts[i], err));
    return AKIN_OK;
}

void cli_create_with_fields(akin_create_options *create, const akin_field_list *fields,
                            akin_field_options room[AKIN_MAX_FIELDS]) {
    for (size_t i = 0; i < fields->count; i++)
        room[i] = (akin_field_options){fields->of[i].name, fields->of[i].dim, fields->of[i].metric,
                                       fields->of[i].type, 0};
    create->fields = room;
    create->field_count = fields->count;
}

akin_status cli_find_field(const akin_field_list *fields, const char *name, size_t length,
                           size_t *out, akin_error *err) {
    *out = akin_fields_find(fields, name, length);
    if (*out < fields->count)
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID, "there is no field \"%.*s\"; the collection has %s",
                     (int)length, name,
                     fields->count ? akin_fields_names(fields).text : "one vector to a row");
}

akin_status cli_chosen_field(const cli_args *args, const akin_value *collection, const char **name,
                             size_t *dim, akin_error *err) {
    akin_field_list fields = cli_fields_of(collection);
    size_t field = 0;
    *name = args->fields.count ? args->fields.texts[0] : NULL;
    if (*name && args->fields.count == 1)
        AKIN_TRY(cli_find_field(&fields, *name, strlen(*name), &field, err));
    else if (*name || fields.count > 1)
        return akin_fail(err, AKIN_INVALID, "give one --field%s%s",
                         fields.count ? ", of " : " at the most", akin_fields_names(&fields).text);
    *dim = fields.count ? fields.of[field].dim : cli_size_of(collection, "dim");
    return AKIN_OK;
}

akin_status cli_check_files(const cli_args *args, size_t first, akin_error *err) {
    for (size_t i = args->operand_count; args->operand_count > first + 1 && i-- > first;)
        if (!strchr(args->operands[i], '='))
            return akin_fail(
                err, AKIN_INVALID,
                "unexpected argument \"%s\"; %s takes one FILE, or FIELD=FILE for each field",
                args->operands[i], args->command);
    return AKIN_OK;
}

akin_status cli_split_field(const akin_field_list *fields, const char *text, size_t *field,
                            const char **rest, akin_error *err) {
    size_t length = strcspn(text, "=");
    *field = 0;
    *rest = text[length] ? text + length + 1 : text;
    if (text[length])
        return cli_find_field(fields, text, length, field, err);
    if (fields->count == 1)
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID, "say which field that is for, as in %s=%.60s; there are %s",
                     fields->of[0].name, text, akin_fields_names(fields).text);
}
