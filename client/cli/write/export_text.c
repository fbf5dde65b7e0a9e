#include "client/cli/write/export_text.h"

#include "client/cli/write/print_csv.h"
#include "client/json/print.h"

#include <strings.h>

/* Returns the key of an attribute that would be read back as that field, or NULL. */
static const char *namesake_of(const char *field, const akin_value *attributes) {
    for (size_t i = 0; i < akin_value_count(attributes); i++) {
        const char *key = akin_value_key_at(attributes, i);
        bool is_list = akin_value_kind_of(akin_value_at(attributes, i)) == AKIN_VALUE_LIST;
        if ((is_list ? strcasecmp : strcmp)(key, field) == 0)
            return key;
    }
    return NULL;
}

static akin_status check_attributes(const akin_records *part, size_t row, akin_error *err) {
    const char *field, *key;
    for (size_t i = 0; (field = akin_records_field(part, i).name); i++)
        if ((key = namesake_of(field, akin_records_attributes(part, row))))
            return akin_fail(
                err, AKIN_INVALID,
                "the row %s has both a field and an attribute \"%s\", which a line cannot hold; "
                "remove the attribute with akin update, or leave it out with --attributes",
                cli_id_text(cli_id_of_record(part, row)).text, key);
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

akin_status cli_export_json_row(FILE *stream, const akin_records *part, size_t row,
                                bool with_vectors, akin_error *err) {
    const akin_value *attributes = akin_records_attributes(part, row);
    if (with_vectors)
        AKIN_TRY(check_attributes(part, row, err));
    cli_json_id(stream, "{\"id\": ", cli_id_of_record(part, row));
    if (with_vectors && akin_records_vectors(part).dim)
        cli_print_vector(stream, ", \"vector\": ", akin_records_vectors(part), row, SIZE_MAX);
    if (with_vectors) {
        cli_print_fields(stream, part, row, ", \"", "\": ", SIZE_MAX);
        put_absent_fields(stream, part, row);
    }
    if (akin_value_count(attributes))
        fputs(", ", stream);
    akin_json_print_items(stream, attributes);
    fputs("}\n", stream);
    return AKIN_OK;
}

void cli_export_csv_header(FILE *stream, const akin_value *collection, bool with_vectors) {
    akin_field_list fields = cli_fields_of(collection);
    fputs(with_vectors && !fields.count ? "id,vector" : "id", stream);
    for (size_t i = 0; with_vectors && i < fields.count; i++)
        fprintf(stream, ",%s", fields.of[i].name);
    fputs(",attributes\n", stream);
}

static void put_vector(FILE *stream, akin_matrix vectors, size_t row) {
    cli_print_vector(stream, ",\"", vectors, row, SIZE_MAX);
    putc('"', stream);
}

akin_status cli_export_csv_row(FILE *stream, const akin_records *part, size_t row,
                               akin_error *err) {
    const akin_value *attributes = akin_records_attributes(part, row);
    cli_csv_id(stream, cli_id_of_record(part, row));
    if (akin_records_vectors(part).dim)
        put_vector(stream, akin_records_vectors(part), row);
    akin_field_vectors field;
    for (size_t i = 0; (field = akin_records_field(part, i)).name; i++) {
        if (field.present[row])
            put_vector(stream, field.vectors, row);
        else
            putc(',', stream);
    }
    if (akin_value_count(attributes))
        AKIN_TRY(cli_csv_next_value(stream, attributes, err));
    fputs(akin_value_count(attributes) ? "\n" : ",\n", stream);
    return AKIN_OK;
}
