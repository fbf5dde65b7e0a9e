#include "client/cli/write/array.h"

#include "client/cli/read/npy.h"
#include "client/cli/read/reader.h"
#include "client/cli/write/print.h"

#include <strings.h>
#include <unistd.h>

akin_status cli_array_check_path(const char *option, const char *path, akin_error *err) {
    const char *extension = path ? cli_path_extension(path) : "";
    if (*extension && strcasecmp(extension, "npy") != 0)
        return akin_fail(err, AKIN_UNSUPPORTED, "%s writes .npy here, not .%s", option, extension);
    return AKIN_OK;
}

akin_status cli_npy_output_open(cli_output *output, const char *path, akin_error *err) {
    AKIN_TRY(cli_output_open(output, path, err));
    if (isatty(fileno(output->stream)))
        return akin_fail(err, AKIN_INVALID, "a .npy is not for a terminal; name a file");
    return AKIN_OK;
}

akin_status cli_array_open(cli_array *array, const char *path, size_t expected_rows,
                           akin_error *err) {
    array->expected_rows = expected_rows;
    AKIN_TRY(cli_npy_output_open(&array->output, path, err));
    if (expected_rows == SIZE_MAX && ftello(array->output.stream) < 0)
        return akin_fail(err, AKIN_INVALID,
                         "the number of rows is not known ahead, so %s must be a regular file",
                         array->output.name);
    return AKIN_OK;
}

akin_status cli_array_write(cli_array *array, const void *values, size_t count, akin_error *err) {
    if (!array->has_header)
        cli_npy_header_put(array->output.stream, "<f4",
                           &(akin_shape){2, {array->expected_rows, array->columns}});
    array->has_header = true;
    if (count)
        fwrite(values, sizeof(float), count, array->output.stream);
    return cli_flush(array->output.stream, array->output.name, err);
}

akin_status cli_npy_complete(const cli_output *output, bool has_header, const char *descr,
                             size_t rows, size_t columns, akin_error *err) {
    if (has_header && fseek(output->stream, 0, SEEK_SET) != 0)
        return akin_fail(err, AKIN_INVALID,
                         "cannot go back to complete the header of %s; write to a regular file",
                         output->name);
    cli_npy_header_put(output->stream, descr, &(akin_shape){2, {rows, columns}});
    return AKIN_OK;
}

akin_status cli_array_commit(cli_array *array, size_t rows, akin_error *err) {
    if (array->output.stream && !(array->has_header && rows == array->expected_rows))
        AKIN_TRY(
            cli_npy_complete(&array->output, array->has_header, "<f4", rows, array->columns, err));
    return cli_output_commit(&array->output, err);
}

void cli_array_report(const cli_array *array, const char *name, size_t rows,
                      const char *more_json) {
    if (array->output.stream != stdout && more_json)
        cli_json_report(name, "\"rows\": %zu, \"columns\": %zu%s", rows, array->columns, more_json);
    else if (array->output.stream != stdout)
        fprintf(stderr, "Wrote %s x %s float32 to %s.\n", cli_count(rows).text,
                cli_count(array->columns).text, cli_safe(array->output.name).text);
}
