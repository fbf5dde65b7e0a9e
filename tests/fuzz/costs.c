/* Large requests, made from small inputs, to find costs that grow faster than a request does.
 *
 * An input is a script for fuzz_run_script in which what stands between < and > is repeated, with
 * the number of the repetition in place of each #. A quadratic cost then runs into the timeout. */
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/service.h"

#include <string.h>

enum { REPEATED_BYTES = 128 << 10, MOST_REPEATS = 3 };

static void repeat(FILE *script, const uint8_t *piece, size_t size) {
    for (size_t written = 0, number = 0; size && written < REPEATED_BYTES; number++)
        for (size_t i = 0; i < size; i++)
            written += piece[i] == '#' ? (size_t)fprintf(script, "%zu", number)
                                       : fputc(piece[i], script) != EOF;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text;
    size_t length, repeats = 0;
    FILE *script = open_memstream(&text, &length);
    for (const uint8_t *at = data, *end = data + size; at < end; at++) {
        const uint8_t *closing = *at == '<' ? memchr(at, '>', (size_t)(end - at)) : NULL;
        if (closing && repeats++ < MOST_REPEATS) {
            repeat(script, at + 1, (size_t)(closing - at - 1));
            at = closing;
        } else {
            fputc(*at, script);
        }
    }
    fclose(script);
    fuzz_run_script((const uint8_t *)text, length);
    free(text);
    return 0;
}
