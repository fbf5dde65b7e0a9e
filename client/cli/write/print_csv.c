#include "client/cli/write/print_csv.h"

#include "client/cli/read/csv_text.h"
#include "client/json/print.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

void cli_csv_id(FILE *stream, cli_id id) {
    if (id.string)
        cli_csv_put_text(stream, id.string);
    else
        fprintf(stream, "%" PRId64, id.integer);
}

akin_status cli_csv_next_value(FILE *stream, const akin_value *value, akin_error *err) {
    akin_value_kind kind = akin_value_kind_of(value);
    putc(',', stream);
    if (kind == AKIN_VALUE_INT || kind == AKIN_VALUE_FLOAT || kind == AKIN_VALUE_BOOL) {
        akin_json_print(stream, value);
        return AKIN_OK;
    }
    /* Text with a NUL in it goes as JSON too. */
    if (kind == AKIN_VALUE_TEXT && strlen(akin_value_text(value)) == akin_value_text_size(value)) {
        cli_csv_put_text(stream, akin_value_text(value));
        return AKIN_OK;
    }
    char *json = akin_value_json(value);
    if (!json)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for a row's attributes");
    cli_csv_put_text(stream, json);
    free(json);
    return AKIN_OK;
}

void cli_csv_field_score_names(FILE *stream, const akin_field_list *fields) {
    for (size_t i = 0; fields && i < fields->count; i++)
        fprintf(stream, ",score.%s", fields->of[i].name);
}

void cli_csv_field_scores(FILE *stream, const akin_field_list *fields, const float *scores) {
    for (size_t i = 0; fields && i < fields->count; i++)
        fprintf(stream, ",%s", !scores || isnan(scores[i]) ? "" : cli_score(scores[i]).text);
}
