#include "client/cli/formats/decoding.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>

enum { UNITS_AT_ONCE = 4096, MOST_BYTES_OF_A_UNIT = 3 };

typedef struct {
    cli_layer layer;
    iconv_t converter;
    size_t held, start, end;
    char in[2 * UNITS_AT_ONCE], out[MOST_BYTES_OF_A_UNIT * UNITS_AT_ONCE];
} converting;

static akin_status convert(converting *self, akin_error *err) {
    cli_source *below = &self->layer.below;
    size_t got = 0, room = sizeof self->out;
    AKIN_TRY(
        cli_source_read(below, self->in + self->held, sizeof self->in - self->held, &got, err));
    char *in = self->in, *out = self->out;
    self->held += got;
    /* Half of a surrogate pair waits for the other. */
    if (iconv(self->converter, &in, &self->held, &out, &room) == SIZE_MAX &&
        (errno != EINVAL || out == self->out))
        return akin_fail(err, AKIN_INVALID, "%s starts as UTF-16, but is none at byte %zu",
                         below->name, below->position - self->held);
    memmove(self->in, in, self->held);
    self->start = 0;
    self->end = (size_t)(out - self->out);
    return AKIN_OK;
}

static akin_status read_converted(cli_layer *layer, void *out, size_t size, size_t *got,
                                  akin_error *err) {
    converting *self = (converting *)layer;
    if (self->start == self->end)
        AKIN_TRY(convert(self, err));
    *got = akin_min(size, self->end - self->start);
    memcpy(out, self->out + self->start, *got);
    self->start += *got;
    return AKIN_OK;
}

static void close_converted(cli_layer *layer) {
    iconv_close(((converting *)layer)->converter);
}

/* By a byte-order mark, or else by a start of nothing but ASCII. `high` is a unit's high byte. */
static bool has_order(cli_head head, size_t high) {
    if (head.length >= 2 && head.bytes[high] == 0xFE && head.bytes[!high] == 0xFF)
        return true;
    for (size_t at = 0; at + 1 < akin_min(head.length, 32); at += 2)
        if (head.bytes[at + high] || head.bytes[at + !high] < '\t' || head.bytes[at + !high] > '~')
            return false;
    return head.length >= 8;
}

akin_status cli_decode_utf16(cli_source *source, akin_error *err) {
    cli_head head = cli_source_head(source);
    if (head.length >= 4 &&
        (memcmp(head.bytes, "\xFF\xFE\0\0", 4) == 0 || memcmp(head.bytes, "\0\0\xFE\xFF", 4) == 0))
        return akin_fail(err, AKIN_UNSUPPORTED,
                         "%s is UTF-32; convert it, with iconv -f UTF-32 -t UTF-8", source->name);
    const char *encoding = has_order(head, 1) ? "UTF-16LE" : has_order(head, 0) ? "UTF-16BE" : NULL;
    if (!encoding)
        return AKIN_OK;
    converting *self = calloc(1, sizeof *self);
    if (self && (intptr_t)(self->converter = iconv_open("UTF-8", encoding)) == -1) {
        free(self);
        return akin_fail(err, AKIN_UNSUPPORTED, "%s is UTF-16, which this system cannot convert",
                         source->name);
    }
    if (self) {
        self->layer.read = read_converted;
        self->layer.close = close_converted;
    }
    return cli_source_wrap(source, (cli_layer *)self, err);
}
