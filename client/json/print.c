#include "client/json/print.h"

#include "protocol/text.h"

#include <float.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

void akin_json_print_text(FILE *stream, const char *text, size_t size) {
    bool utf8 = akin_text_is_utf8(text, size);
    const unsigned char *at = (const unsigned char *)text, *end = at + size;
    putc('"', stream);
    for (; at < end; at++) {
        if (*at == '"' || *at == '\\')
            fprintf(stream, "\\%c", *at);
        else if (*at == '\n')
            fputs("\\n", stream);
        else if (*at < 0x20 || *at == 0x7F)
            fprintf(stream, "\\u%04x", *at);
        else if (*at >= 0x80 && !utf8)
            fputs("\\ufffd", stream);
        else if (*at == 0xC2 && at[1] < 0xA0) /* Terminals obey the C1 controls too. */
            fprintf(stream, "\\u%04x", *++at);
        else
            putc_unlocked(*at, stream);
    }
    putc('"', stream);
}

void akin_json_print_real(FILE *stream, double value) {
    char text[32] = "null";
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL), own = uselocale(plain);
    for (int digits = DBL_DIG; isfinite(value) && digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (strtod(text, NULL) == value)
            break;
    }
    uselocale(own);
    freelocale(plain);
    fprintf(stream, "%s%s", text, strpbrk(text, ".en") ? "" : ".0");
}

void akin_json_print_items(FILE *stream, const akin_value *value) {
    for (size_t i = 0; i < akin_value_count(value); i++) {
        if (i > 0)
            fputs(", ", stream);
        if (akin_value_kind_of(value) == AKIN_VALUE_MAP) {
            const char *key = akin_value_key_at(value, i);
            akin_json_print_text(stream, key, strlen(key));
            fputs(": ", stream);
        }
        akin_json_print(stream, akin_value_at(value, i));
    }
}

void akin_json_print(FILE *stream, const akin_value *value) {
    akin_value_kind kind = akin_value_kind_of(value);
    if (kind == AKIN_VALUE_MAP || kind == AKIN_VALUE_LIST) {
        putc(kind == AKIN_VALUE_MAP ? '{' : '[', stream);
        akin_json_print_items(stream, value);
        putc(kind == AKIN_VALUE_MAP ? '}' : ']', stream);
    } else if (kind == AKIN_VALUE_TEXT) {
        akin_json_print_text(stream, akin_value_text(value), akin_value_text_size(value));
    } else if (kind == AKIN_VALUE_FLOAT) {
        akin_json_print_real(stream, akin_value_float(value));
    } else if (kind == AKIN_VALUE_INT) {
        fprintf(stream, "%" PRId64, akin_value_int(value));
    } else if (kind == AKIN_VALUE_BOOL) {
        fputs(akin_value_bool(value) ? "true" : "false", stream);
    } else {
        fputs("null", stream);
    }
}

char *akin_value_json(const akin_value *value) {
    char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        return NULL;
    akin_json_print(stream, value);
    bool whole = !ferror(stream);
    if (fclose(stream) == 0 && whole)
        return text;
    free(text);
    return NULL;
}
