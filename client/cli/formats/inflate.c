#include "client/cli/formats/decoding.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { GZIP_WINDOW = 16 + MAX_WBITS, RAW_WINDOW = -MAX_WBITS };

typedef struct {
    cli_layer layer;
    z_stream stream;
    bool is_within; /* A stream has begun, and not ended. */
    bool has_ended; /* One has, so that zeros may follow: tapes and some writers pad with them. */
} inflating;

typedef struct {
    cli_layer layer;
    uint32_t expected;
    uLong crc;
} checking;

static akin_status damaged(const cli_layer *layer, const char *cause, akin_error *err) {
    return akin_fail(err, AKIN_INVALID, "%s is damaged (%s); copy or write it again",
                     layer->below.name, cause);
}

/* Files that were joined, and those of bgzip, have one stream after another. */
static akin_status read_inflated(cli_layer *layer, void *out, size_t size, size_t *got,
                                 akin_error *err) {
    inflating *self = (inflating *)layer;
    z_stream *stream = &self->stream;
    stream->next_out = out;
    stream->avail_out = (uInt)akin_min(size, AKIN_GIB);
    for (*got = 0; *got == 0;) {
        cli_head in;
        AKIN_TRY(cli_source_peek(&layer->below, &in, err));
        if (in.length == 0 && !self->is_within)
            break;
        if (self->has_ended && !self->is_within && *in.bytes == 0) {
            cli_source_skip(&layer->below, 1);
            continue;
        }
        stream->next_in = (Bytef *)in.bytes;
        stream->avail_in = (uInt)in.length;
        int result = inflate(stream, Z_NO_FLUSH);
        cli_source_skip(&layer->below, in.length - stream->avail_in);
        *got = (size_t)(stream->next_out - (Bytef *)out);
        self->is_within = result != Z_STREAM_END;
        self->has_ended |= result == Z_STREAM_END;
        if (result == Z_STREAM_END)
            inflateReset(stream);
        else if (result != Z_OK)
            return damaged(layer, stream->msg ? stream->msg : "it is cut short", err);
    }
    return AKIN_OK;
}

static void close_inflated(cli_layer *layer) {
    inflateEnd(&((inflating *)layer)->stream);
}

static akin_status wrap(cli_source *source, int window, akin_error *err) {
    inflating *self = calloc(1, sizeof *self);
    if (!self || inflateInit2(&self->stream, window) != Z_OK) {
        free(self);
        return cli_source_wrap(source, NULL, err);
    }
    self->layer.read = read_inflated;
    self->layer.close = close_inflated;
    return cli_source_wrap(source, &self->layer, err);
}

akin_status cli_decode_gzip(cli_source *source, akin_error *err) {
    cli_head head = cli_source_head(source);
    bool is_gzip = head.length >= 3 && memcmp(head.bytes, "\x1F\x8B\x08", 3) == 0;
    return is_gzip ? wrap(source, GZIP_WINDOW, err) : AKIN_OK;
}

static akin_status read_checked(cli_layer *layer, void *out, size_t size, size_t *got,
                                akin_error *err) {
    checking *self = (checking *)layer;
    AKIN_TRY(cli_source_read(&layer->below, out, size, got, err));
    self->crc = crc32_z(self->crc, out, *got);
    return *got || self->crc == self->expected ? AKIN_OK : damaged(layer, "a wrong checksum", err);
}

akin_status cli_decode_member(cli_source *source, bool is_deflated, uint32_t crc, akin_error *err) {
    if (is_deflated)
        AKIN_TRY(wrap(source, RAW_WINDOW, err));
    checking *self = calloc(1, sizeof *self);
    if (self) {
        self->layer.read = read_checked;
        self->expected = crc;
    }
    return cli_source_wrap(source, (cli_layer *)self, err);
}
