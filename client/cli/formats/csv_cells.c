#include "client/cli/formats/csv_cells.h"

#include "client/cli/formats/numbers.h"
#include "client/json/scan.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

cli_csv_kind cli_csv_kind_of(const char *text, char delimiter, size_t *dim) {
    if (!*text)
        return CLI_CSV_EMPTY;
    if (cli_is_number(text, delimiter != ',', &(double){0}))
        return CLI_CSV_NUMBER;
    /* One that starts well is a list, so that its flaw is reported. */
    bool is_sound = cli_read_list(text, NULL, 0, dim, NULL) == AKIN_OK;
    return is_sound || (*dim >= 2 && strchr(text, '[')) ? CLI_CSV_LIST : CLI_CSV_TEXT;
}

bool cli_csv_is_missing(const char *text) {
    static const char *const words[] = {"", "NA", "N/A", "NaN", "null", "None", "\\N"};
    for (size_t i = 0; i < AKIN_COUNT(words); i++)
        if (strcasecmp(text, words[i]) == 0)
            return true;
    return false;
}

bool cli_csv_is_placeholder(const char *text) {
    static const char marks[] = "#<>()[]{}-?. ";
    char word[8] = "";
    text += strspn(text, marks);
    size_t length = strcspn(text, marks);
    if (length >= sizeof word || text[length + strspn(text + length, marks)])
        return false;
    return cli_csv_is_missing(memcpy(word, text, length));
}

bool cli_csv_is_value(char *text, char delimiter, bool rewrites) {
    char copy[64];
    akin_json json = {copy};
    akin_json_number number;
    akin_error flaw;
    size_t length = strlen(text);
    if (length >= sizeof copy)
        return false;
    for (size_t i = 0; i <= length; i++)
        copy[i] =
            (char)(delimiter == ';' && text[i] == ',' ? '.' : tolower((unsigned char)text[i]));
    bool is_value = strcmp(copy, "true") == 0 || strcmp(copy, "false") == 0 ||
                    (akin_json_read_number(&json, &number, &flaw) == AKIN_OK && !*json.at &&
                     (number.whole ? number.fits : isfinite(number.real)));
    if (is_value && rewrites)
        memcpy(text, copy, length);
    return is_value;
}

cli_csv_tally cli_csv_tally_of(const cli_csv_record *record, char delimiter) {
    cli_csv_tally all = {.is_a_run = true};
    for (size_t i = 0; i < record->count; i++) {
        const char *text = cli_csv_text(record, i);
        cli_csv_kind kind = cli_csv_kind_of(text, delimiter, &(size_t){0});
        int64_t integer = 0;
        if (kind == CLI_CSV_NUMBER) {
            all.is_a_run &= cli_is_plain_integer(text, &integer);
            all.first = all.numbers ? all.first : integer;
            all.is_a_run &= (uint64_t)integer == (uint64_t)all.first + all.numbers++;
        }
        if (kind == CLI_CSV_NUMBER || (kind == CLI_CSV_LIST && strpbrk(text, "[{(")))
            all.plain_bytes += strlen(text);
        all.lists += kind == CLI_CSV_LIST;
        all.empty += kind == CLI_CSV_EMPTY;
    }
    return all;
}
