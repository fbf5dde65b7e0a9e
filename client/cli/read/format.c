#include "client/cli/read/format.h"

#include "protocol/text.h"

#include <stdarg.h>

const char *cli_path_extension(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && !strchr(dot, '/') ? dot + 1 : "";
}

void cli_describe(cli_reader *reader, const char *format, ...) {
    char *text = reader->contents.reading;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + strlen(text), sizeof reader->contents.reading - strlen(text), format,
              arguments);
    va_end(arguments);
    akin_text_defuse(text);
}

akin_status cli_set_dim(cli_reader *reader, size_t dim, akin_error *err) {
    reader->contents.dim = dim;
    if (dim >= 1 && dim <= AKIN_MAX_DIM)
        return AKIN_OK;
    return akin_fail(
        err, AKIN_INVALID,
        "%s has dimension %zu, but akin takes 1 to %d; reshape or transpose it to (rows, dim)",
        reader->contents.name, dim, AKIN_MAX_DIM);
}

akin_status cli_take_expected_dim(cli_reader *reader, akin_error *err) {
    const cli_reader_options *options = &reader->options;
    cli_contents *contents = &reader->contents;
    contents->has_fields = options->fields && options->fields->count;
    contents->dim = contents->has_fields ? 0 : options->default_dim;
    for (size_t i = 0; contents->has_fields && i < options->fields->count; i++)
        contents->dim += options->fields->of[i].dim;
    if (contents->dim || options->no_vectors)
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID,
                     "%s has no rows, and so no dimension; check the step that wrote it, or give "
                     "--dim if this command has that",
                     contents->name);
}
