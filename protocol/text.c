#include "protocol/text.h"

#include "protocol/common.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

/* The length of the character at `at`, or 0 if it is not well-formed UTF-8. */
static size_t decode(const unsigned char *at, size_t left, uint32_t *character) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    *character = at[0];
    if (at[0] < 0x80)
        return 1;
    size_t length = at[0] >= 0xF0 ? 4 : at[0] >= 0xE0 ? 3 : 2;
    if (at[0] < 0xC0 || at[0] > 0xF4 || length > left)
        return 0;
    *character &= 0x7Fu >> length;
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xC0) != 0x80)
            return 0;
        *character = *character << 6 | (at[i] & 0x3Fu);
    }
    bool surrogate = *character >= 0xD800 && *character <= 0xDFFF;
    return *character < least[length] || *character > 0x10FFFF || surrogate ? 0 : length;
}

static bool is_ascii_word(const char *at, size_t left) {
    uint64_t word;
    if (left < sizeof word)
        return false;
    memcpy(&word, at, sizeof word);
    return !(word & 0x8080808080808080);
}

/* Most texts are keys, which are ASCII and too short for is_ascii_word. */
static size_t ascii_start(const char *text, size_t length) {
    size_t at = 0, end = length < 2 * sizeof(uint64_t) ? length : 0;
    while (at < end && (unsigned char)text[at] < 0x80)
        at++;
    return at;
}

bool akin_text_is_utf8(const char *text, size_t length) {
    for (size_t at = ascii_start(text, length), step; at < length; at += step) {
        uint32_t character;
        step = is_ascii_word(text + at, length - at)
                   ? sizeof(uint64_t)
                   : decode((const unsigned char *)text + at, length - at, &character);
        if (!step)
            return false;
    }
    return true;
}

void akin_text_defuse(char *text) {
    for (size_t at = 0, length = strlen(text), step; at < length; at += step) {
        uint32_t character;
        step = decode((const unsigned char *)text + at, length - at, &character);
        if (!step || character < 0x20 || (character >= 0x7F && character < 0xA0)) {
            step = akin_max(step, 1);
            memset(text + at, '?', step);
        }
    }
}

akin_bytes_text akin_text_bytes(size_t bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double value = (double)bytes;
    size_t unit = 0;
    for (; value >= 1024; unit++)
        value /= 1024;
    akin_bytes_text out;
    snprintf(out.text, sizeof out.text, "%.*f %s", unit ? 1 : 0, value, units[unit]);
    return out;
}

int akin_text_choice(const char *choices, const char *word, bool ignores_case) {
    for (int index = 0; *choices; index++) {
        size_t length = strcspn(choices, ",");
        if ((ignores_case ? strncasecmp : strncmp)(word, choices, length) == 0 && !word[length])
            return index;
        choices += length + strspn(choices + length, ", ");
    }
    return -1;
}
