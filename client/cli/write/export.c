#include "client/cli/write/export.h"

#include "client/cli/read/element.h"
#include "client/cli/read/npy_header.h"
#include "client/cli/read/reader.h"
#include "client/json/print.h"

#include <math.h>
#include <strings.h>

static akin_status check_attributes(const akin_records *part, size_t row, akin_error *err) {
    const akin_value *attributes = akin_records_attributes(part, row);
    const char *field;
    for (size_t f = 0; (field = akin_records_field(part, f).name); f++) {
        for (size_t i = 0; i < akin_value_count(attributes); i++) {
            const char *key = akin_value_key_at(attributes, i);
            /* akin add would read a list as the field, in whatever letter case. */
            bool is_list = akin_value_kind_of(akin_value_at(attributes, i)) == AKIN_VALUE_LIST;
            if ((is_list ? strcasecmp : strcmp)(key, field) == 0)
                return akin_fail(
                    err, AKIN_INVALID,
                    "the row %s has both a field and an attribute \"%s\", which a line cannot "
                    "hold; "
                    "remove the attribute with akin update, or leave it out with --attributes",
                    cli_id_text(cli_id_of_record(part, row)).text, key);
        }
    }
    return AKIN_OK;
}

static bool is_list_of_numbers(const akin_value *value, size_t length) {
    bool is_such =
        akin_value_kind_of(value) == AKIN_VALUE_LIST && akin_value_count(value) == length;
    for (size_t i = 0; is_such && i < length; i++) {
        akin_value_kind kind = akin_value_kind_of(akin_value_at(value, i));
        is_such = kind == AKIN_VALUE_INT || kind == AKIN_VALUE_FLOAT;
    }
    return is_such;
}

/* Writes null for a field that the row lacks if an attribute is a list of that length, which akin
 * add would otherwise refuse as that field misspelt. */
static void put_absent_fields(FILE *stream, const akin_records *part, size_t row) {
    const akin_value *attributes = akin_records_attributes(part, row);
    akin_field_vectors field;
    for (size_t i = 0; (field = akin_records_field(part, i)).name; i++) {
        bool has_lookalike = false;
        for (size_t key = 0; !field.present[row] && key < akin_value_count(attributes); key++) {
            const akin_value *value = akin_value_at(attributes, key);
            has_lookalike |= is_list_of_numbers(value, field.vectors.dim);
        }
        if (has_lookalike)
            fprintf(stream, ", \"%s\": null", field.name);
    }
}

akin_status cli_export_line(cli_line line, const akin_records *part, size_t row, bool with_vectors,
                            akin_error *err) {
    const akin_value *attributes = akin_records_attributes(part, row);
    const bool json = line.format == CLI_AS_JSON, has_attributes = akin_value_count(attributes);
    if (json && with_vectors)
        AKIN_TRY(check_attributes(part, row, err));
    cli_line_id(&line, "id", cli_id_of_record(part, row), 0);
    if (with_vectors)
        cli_line_vectors(&line, part, row);
    if (json && with_vectors)
        put_absent_fields(line.stream, part, row);
    if (json) {
        fputs(has_attributes ? ", " : "", line.stream);
        akin_json_print_items(line.stream, attributes);
    } else if (has_attributes) {
        AKIN_TRY(cli_line_value(&line, "attributes", attributes, err));
    } else {
        putc(',', line.stream);
    }
    cli_line_end(&line);
    return AKIN_OK;
}

void cli_export_csv_header(FILE *stream, const akin_value *collection, bool with_vectors) {
    akin_field_list fields = cli_fields_of(collection);
    fputs(with_vectors && !fields.count ? "id,vector" : "id", stream);
    for (size_t i = 0; with_vectors && i < fields.count; i++)
        fprintf(stream, ",%s", fields.of[i].name);
    fputs(",attributes\n", stream);
}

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
        cli_npy_header_put(stream, descr ? descr : "<f4",
                           &(akin_shape){2, {akin_records_total(part), vectors.dim}});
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
