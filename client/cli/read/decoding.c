/* The layers that undo gzip, and that turn UTF-16 and UTF-32 into UTF-8. */
#include "client/cli/read/source.h"

#include <iconv.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { GZIP_WINDOW = 16 + MAX_WBITS, MARK_AND_CHARACTER = 8 };

typedef struct {
    cli_layer layer;
    z_stream stream;
    iconv_t converter;
} decoder;

/* Files that were joined have one stream after another, and some writers pad them with zeros. */
static akin_status read_inflated(cli_layer *layer, void *out, size_t size, size_t *got,
                                 akin_error *err) {
    z_stream *stream = &((decoder *)layer)->stream;
    stream->next_out = out;
    stream->avail_out = (uInt)akin_min(size, AKIN_GIB);
    for (*got = 0; *got == 0;) {
        cli_head in;
        AKIN_TRY(cli_source_peek(&layer->below, 1, &in, err));
        if (!stream->total_in && !*in.bytes) {
            if (!in.length)
                break;
            cli_source_skip(&layer->below, 1);
            continue;
        }
        stream->next_in = (Bytef *)in.bytes;
        stream->avail_in = (uInt)in.length;
        int result = inflate(stream, Z_NO_FLUSH);
        cli_source_skip(&layer->below, in.length - stream->avail_in);
        *got = (size_t)(stream->next_out - (Bytef *)out);
        if (result == Z_STREAM_END)
            inflateReset(stream);
        else if (result != Z_OK)
            return cli_damaged(layer->below.name, stream->msg ? stream->msg : "gzip", err);
    }
    return AKIN_OK;
}

static void close_inflated(cli_layer *layer) {
    inflateEnd(&((decoder *)layer)->stream);
}

akin_status cli_decode_gzip(cli_source *source, akin_error *err) {
    cli_head head;
    AKIN_TRY(cli_source_peek(source, 3, &head, err));
    if (strncmp(head.bytes, "\x1F\x8B\x08", 3) != 0)
        return AKIN_OK;
    decoder *self = calloc(1, sizeof *self);
    if (!self || inflateInit2(&self->stream, GZIP_WINDOW) != Z_OK) {
        free(self);
        return cli_no_memory(source->name, err);
    }
    self->layer.read = read_inflated;
    self->layer.close = close_inflated;
    cli_source_wrap(source, &self->layer);
    return AKIN_OK;
}

static akin_status read_converted(cli_layer *layer, void *out, size_t size, size_t *got,
                                  akin_error *err) {
    cli_head in;
    AKIN_TRY(cli_source_peek(&layer->below, MARK_AND_CHARACTER, &in, err));
    char *from = (char *)in.bytes, *to = out;
    iconv(((decoder *)layer)->converter, &from, &in.length, &to, &size);
    cli_source_skip(&layer->below, (size_t)(from - in.bytes));
    if ((*got = (size_t)(to - (char *)out)) || !in.length)
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID, "%s starts as UTF-16 or UTF-32, but is none at byte %zu",
                     layer->below.name, layer->below.position);
}

static void close_converted(cli_layer *layer) {
    iconv_close(((decoder *)layer)->converter);
}

akin_status cli_decode_text(cli_source *source, akin_error *err) {
    cli_head head;
    AKIN_TRY(cli_source_peek(source, MARK_AND_CHARACTER, &head, err));
    const bool is_wide = head.length >= 4 && (memcmp(head.bytes, "\xFF\xFE\0\0", 4) == 0 ||
                                              memcmp(head.bytes, "\0\0\xFE\xFF", 4) == 0);
    if (!is_wide && strncmp(head.bytes, "\xFF\xFE", 2) != 0 &&
        strncmp(head.bytes, "\xFE\xFF", 2) != 0)
        return AKIN_OK;
    decoder *self = calloc(1, sizeof *self);
    if (!self ||
        (intptr_t)(self->converter = iconv_open("UTF-8", is_wide ? "UTF-32" : "UTF-16")) == -1) {
        free(self);
        return akin_fail(err, AKIN_UNSUPPORTED, "cannot convert %s; save it as UTF-8",
                         source->name);
    }
    self->layer.read = read_converted;
    self->layer.close = close_converted;
    cli_source_wrap(source, &self->layer);
    return AKIN_OK;
}

akin_status cli_source_open_text(cli_source *source, const char *path, akin_error *err) {
    AKIN_TRY(cli_source_open(source, path, err));
    AKIN_TRY(cli_decode_gzip(source, err));
    return cli_decode_text(source, err);
}
