#include "client/cli/write/export_array.h"

#include "client/cli/read/element.h"
#include "client/cli/read/npy_header.h"
#include "client/cli/read/reader.h"
#include "protocol/common.h"

#include <math.h>
#include <strings.h>

static const char *const extensions[] = {[CLI_TO_NPY] = "npy",
                                         [CLI_TO_FVECS] = "fvecs",
                                         [CLI_TO_BVECS] = "bvecs",
                                         [CLI_TO_IVECS] = "ivecs"};

cli_array_kind cli_array_kind_of(const char *path) {
    for (cli_array_kind kind = CLI_TO_NPY; kind < AKIN_COUNT(extensions); kind++)
        if (strcasecmp(cli_path_extension(path), extensions[kind]) == 0)
            return kind;
    return CLI_NO_ARRAY;
}

/* Returns how many it could write: all, or those before the first that the file cannot hold. */
static size_t put_integers(FILE *stream, cli_array_kind kind, const float *values, size_t count) {
    const float least = kind == CLI_TO_BVECS ? 0 : -0x1p31f,
                limit = kind == CLI_TO_BVECS ? 256 : 0x1p31f;
    for (size_t i = 0; i < count; i++) {
        if (values[i] != truncf(values[i]) || values[i] < least || values[i] >= limit)
            return i;
        int32_t integer = (int32_t)values[i];
        if (kind == CLI_TO_BVECS)
            putc_unlocked(integer, stream);
        else
            fwrite_unlocked(&integer, sizeof integer, 1, stream);
    }
    return count;
}

akin_status cli_export_array(FILE *stream, cli_array_kind kind, akin_matrix vectors,
                             const akin_records *part, size_t done, akin_error *err) {
    static float values[AKIN_MAX_DIM];
    /* f32 holds the types that NumPy lacks exactly. */
    const char *descr = cli_npy_descr_of(vectors.type);
    const size_t row_bytes = vectors.dim * akin_type_size(vectors.type);
    if (kind == CLI_TO_NPY && done == 0)
        cli_npy_header_put(stream, descr ? descr : "<f4", akin_records_total(part), vectors.dim);
    if (kind == CLI_TO_NPY && descr) {
        fwrite(vectors.data, row_bytes, vectors.rows, stream);
        return AKIN_OK;
    }
    for (size_t row = 0; row < vectors.rows; row++) {
        cli_values_to_f32(vectors.type, (const char *)vectors.data + row * row_bytes, vectors.dim,
                          values);
        if (kind != CLI_TO_NPY)
            fwrite(&(int32_t){(int32_t)vectors.dim}, sizeof(int32_t), 1, stream);
        if (kind == CLI_TO_NPY || kind == CLI_TO_FVECS) {
            fwrite(values, sizeof *values, vectors.dim, stream);
            continue;
        }
        size_t written = put_integers(stream, kind, values, vectors.dim);
        if (written < vectors.dim)
            return akin_fail(err, AKIN_INVALID,
                             "the row %s has the value %s, which .%s cannot hold; write .fvecs or "
                             ".npy",
                             cli_id_text(cli_id_of_record(part, row)).text,
                             cli_score(values[written]).text, extensions[kind]);
    }
    return AKIN_OK;
}
