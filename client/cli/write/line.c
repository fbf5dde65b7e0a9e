#include "client/cli/write/line.h"

#include "client/cli/read/csv_records.h"
#include "client/cli/read/element.h"
#include "client/json/print.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { VALUES_IN_A_TABLE = 8 };

/* `gap` goes before a table's cell. */
static void begin_cell(cli_line *line, const char *key, const char *gap) {
    if (line->format == CLI_AS_JSON) {
        fputs_unlocked(line->has_cells ? ", \"" : "{\"", line->stream);
        fputs_unlocked(key, line->stream);
        fputs_unlocked("\": ", line->stream);
    } else if (line->has_cells) {
        fputs_unlocked(line->format == CLI_AS_CSV ? "," : gap, line->stream);
    }
    line->has_cells = true;
}

void cli_line_id(cli_line *line, const char *key, cli_id id, int width) {
    begin_cell(line, key, " ");
    if (!id.string)
        fprintf(line->stream, "%*" PRId64, line->format == CLI_AS_TABLE ? width : 0, id.integer);
    else if (line->format == CLI_AS_TABLE)
        fprintf(line->stream, "%*s", width, cli_safe(id.string).text);
    else
        (line->format == CLI_AS_JSON ? cli_json_text : cli_csv_put_text)(line->stream, id.string);
}

void cli_line_score(cli_line *line, float score, int width) {
    begin_cell(line, "score", "  ");
    if (line->format == CLI_AS_TABLE)
        fprintf(line->stream, "%-*s", width, cli_score(score).text);
    else
        fputs_unlocked(cli_score(score).text, line->stream);
}

void cli_line_field_scores(cli_line *line, const akin_field_list *fields, const float *scores) {
    for (size_t i = 0; fields && line->format == CLI_AS_CSV && i < fields->count; i++)
        fprintf(line->stream, ",%s", isnan(scores[i]) ? "" : cli_score(scores[i]).text);
    if (!fields || line->format == CLI_AS_CSV)
        return;
    begin_cell(line, "field_scores", "  ");
    putc('{', line->stream);
    for (size_t i = 0, shown = 0; i < fields->count; i++)
        if (!isnan(scores[i]))
            fprintf(line->stream, "%s\"%s\": %s", shown++ ? ", " : "", fields->of[i].name,
                    cli_score(scores[i]).text);
    putc('}', line->stream);
}

akin_status cli_line_value(cli_line *line, const char *key, const akin_value *value,
                           akin_error *err) {
    const akin_value_kind kind = akin_value_kind_of(value);
    const char *text = akin_value_text(value);
    begin_cell(line, key, "  ");
    if (line->format != CLI_AS_CSV || kind == AKIN_VALUE_INT || kind == AKIN_VALUE_FLOAT ||
        kind == AKIN_VALUE_BOOL) {
        akin_json_print(line->stream, value);
        return AKIN_OK;
    }
    /* Text with a NUL in it goes as JSON too. */
    const bool is_plain = kind == AKIN_VALUE_TEXT && strlen(text) == akin_value_text_size(value);
    char *json = is_plain ? NULL : akin_value_json(value);
    if (!is_plain && !json)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for a row's attributes");
    cli_csv_put_text(line->stream, is_plain ? text : json);
    free(json);
    return AKIN_OK;
}

static void put_vector(const cli_line *line, akin_matrix vectors, size_t row) {
    static float values[AKIN_MAX_DIM];
    const size_t bytes = vectors.dim * akin_type_size(vectors.type),
                 most = line->format == CLI_AS_TABLE ? VALUES_IN_A_TABLE : AKIN_MAX_DIM,
                 count = akin_min(vectors.dim, most);
    const char *quote = line->format == CLI_AS_CSV ? "\"" : "";
    cli_values_to_f32(vectors.type, (const char *)vectors.data + row * bytes, count, values);
    fputs(quote, line->stream);
    for (size_t i = 0; i < count; i++) {
        fputs_unlocked(i ? ", " : "[", line->stream);
        fputs_unlocked(cli_score(values[i]).text, line->stream);
    }
    fprintf(line->stream, "%s]%s", count < vectors.dim ? ", ..." : "", quote);
}

static void begin_field(cli_line *line, const char *name) {
    begin_cell(line, cli_safe(name).text, "  ");
    if (line->format == CLI_AS_TABLE)
        fprintf(line->stream, "%s=", cli_safe(name).text);
}

/* `fields` ends with one that has no name. */
static void put_vectors(cli_line *line, akin_matrix vectors, const akin_field_vectors *fields,
                        size_t row) {
    if (vectors.dim) {
        begin_cell(line, "vector", "  ");
        put_vector(line, vectors, row);
    }
    /* A row with no field shows each as null, since a line that names none could not be added. */
    bool has_any = line->format == CLI_AS_CSV;
    for (const akin_field_vectors *field = fields; field->name; field++)
        has_any |= field->present[row];
    for (const akin_field_vectors *field = fields; field->name; field++) {
        if (!field->present[row] && has_any && line->format != CLI_AS_CSV)
            continue;
        begin_field(line, field->name);
        if (field->present[row])
            put_vector(line, field->vectors, row);
        else if (!has_any)
            fputs("null", line->stream);
    }
}

void cli_line_vectors(cli_line *line, const akin_records *records, size_t row) {
    akin_field_vectors fields[AKIN_MAX_FIELDS + 1];
    for (size_t i = 0; (fields[i] = akin_records_field(records, i)).name; i++)
        continue;
    put_vectors(line, akin_records_vectors(records), fields, row);
}

void cli_line_hit_vectors(cli_line *line, const akin_hits *hits, size_t query, size_t hit) {
    akin_field_vectors fields[AKIN_MAX_FIELDS + 1];
    for (size_t i = 0; (fields[i] = akin_hits_field(hits, query, i)).name; i++)
        continue;
    put_vectors(line, akin_hits_vectors(hits, query), fields, hit);
}

void cli_csv_vector_columns(FILE *stream, const akin_field_list *fields) {
    fputs(fields->count ? "" : ",vector", stream);
    for (size_t i = 0; i < fields->count; i++)
        fprintf(stream, ",%s", fields->of[i].name);
}

void cli_line_end(const cli_line *line) {
    fputs_unlocked(line->format == CLI_AS_JSON ? "}\n" : "\n", line->stream);
}
