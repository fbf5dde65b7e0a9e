/* msgpack-c allocates a container from the count that it claims, so five bytes can ask for
 * 128 GiB. A body is therefore walked first, without allocating, and parsed only if it is sound. */
#include "protocol/frame.h"

#include "protocol/common.h"
#include "protocol/text.h"

void akin_header_pack(akin_header header, uint8_t bytes[AKIN_HEADER_BYTES]) {
    uint64_t word = header.length | (uint64_t)header.descriptors << 32;
    for (int i = 0; i < AKIN_HEADER_BYTES; i++)
        bytes[i] = (uint8_t)(word >> 8 * i);
}

akin_status akin_header_unpack(const uint8_t bytes[AKIN_HEADER_BYTES], akin_header *out,
                               akin_error *err) {
    uint64_t word = 0;
    for (int i = 0; i < AKIN_HEADER_BYTES; i++)
        word |= (uint64_t)bytes[i] << 8 * i;
    akin_header header = {(uint32_t)word, (uint16_t)(word >> 32)};
    if (word >> 48 || header.length == 0)
        return akin_fail(err, AKIN_PROTOCOL,
                         "broken frame header: it must be a 32-bit little-endian length above 0, a "
                         "16-bit descriptor count and two zero bytes (see docs/protocol.md)");
    *out = header;
    return AKIN_OK;
}

typedef enum { REFUSED, BYTES, TEXT, ARRAY, MAP } token_kind;

typedef struct {
    token_kind kind;
    uint8_t count_bytes; /* The size of the big-endian count that follows the tag, if any. */
    uint64_t count;      /* Bytes of payload, items or pairs. */
} token;

static inline token classify(uint8_t tag) {
    static const token tagged[32] = {
        [0x00] = {BYTES, 0, 0}, [0x02] = {BYTES, 0, 0}, [0x03] = {BYTES, 0, 0}, /* nil, booleans */
        [0x04] = {BYTES, 1, 0}, [0x05] = {BYTES, 2, 0}, [0x06] = {BYTES, 4, 0}, /* bin */
        [0x0A] = {BYTES, 0, 4}, [0x0B] = {BYTES, 0, 8},                         /* floats */
        [0x0C] = {BYTES, 0, 1}, [0x0D] = {BYTES, 0, 2}, [0x0E] = {BYTES, 0, 4}, /* integers */
        [0x0F] = {BYTES, 0, 8}, [0x10] = {BYTES, 0, 1}, [0x11] = {BYTES, 0, 2},
        [0x12] = {BYTES, 0, 4}, [0x13] = {BYTES, 0, 8}, [0x19] = {TEXT, 1, 0},
        [0x1A] = {TEXT, 2, 0},  [0x1B] = {TEXT, 4, 0},  [0x1C] = {ARRAY, 2, 0},
        [0x1D] = {ARRAY, 4, 0}, [0x1E] = {MAP, 2, 0},   [0x1F] = {MAP, 4, 0},
    };
    if (tag < 0x80 || tag >= 0xE0)
        return (token){BYTES, 0, 0};
    if (tag < 0xA0)
        return (token){tag < 0x90 ? MAP : ARRAY, 0, tag & 0x0Fu};
    return tag < 0xC0 ? (token){TEXT, 0, tag & 0x1Fu} : tagged[tag - 0xC0];
}

typedef struct {
    const uint8_t *at, *end;
    size_t values_left, deepest;
} walk;

static const char cut_short[] = "it ends in the middle of a value";

/* Leaves the walk at the token's payload. Returns what is wrong with it, or NULL. */
static inline const char *read_token(walk *w, token *out) {
    if (w->at == w->end)
        return cut_short;
    *out = classify(*w->at++);
    if (out->kind == REFUSED)
        return "it holds an extension type or a byte that is not msgpack";
    if (out->count_bytes > w->end - w->at)
        return cut_short;
    for (int i = 0; i < out->count_bytes; i++)
        out->count = out->count << 8 | *w->at++;
    return out->count > (uint64_t)(w->end - w->at) ? cut_short : NULL;
}

static const char *skip_items(walk *w, token container, int depth);

static inline bool is_utf8(const uint8_t *text, size_t length) {
    uint8_t bits = length < 16 ? 0 : 0x80; /* Most texts are keys, which are short and ASCII. */
    for (size_t i = 0; length < 16 && i < length; i++)
        bits |= text[i];
    return bits < 0x80 || akin_text_is_utf8((const char *)text, length);
}

/* Steps over one value. Returns what is wrong with it, or NULL. */
static inline const char *skip_value(walk *w, int depth, bool is_key) {
    token t;
    const char *problem = read_token(w, &t);
    if (problem)
        return problem;
    if (w->values_left-- == 0)
        return "it holds over 1048576 values; send vectors as bin, and rows in parts";
    if (is_key && t.kind != TEXT)
        return "it has a key that is not a string";
    if (t.kind == TEXT && !is_utf8(w->at, t.count))
        return "it has a string that is not UTF-8";
    if (t.kind != TEXT && t.kind != BYTES)
        return skip_items(w, t, depth);
    w->at += t.count;
    return NULL;
}

__attribute__((noinline, flatten)) static const char *skip_items(walk *w, token container,
                                                                 int depth) {
    if (depth == AKIN_MAX_DEPTH)
        return "it nests over 32 deep";
    w->deepest = akin_max(w->deepest, (size_t)depth + 1);
    const char *problem = NULL;
    for (uint64_t i = 0; !problem && i < container.count; i++)
        if (container.kind != MAP || !(problem = skip_value(w, depth + 1, true)))
            problem = skip_value(w, depth + 1, false);
    return problem;
}

static walk begin_walk(const void *bytes, size_t length, size_t most_values) {
    return (walk){bytes, (const uint8_t *)bytes + length, most_values, 0};
}

static const char *skip_body(walk *w) {
    bool is_map = w->at < w->end && classify(*w->at).kind == MAP;
    const char *problem = is_map ? skip_value(w, 0, false) : "it is not a map";
    return !problem && w->at != w->end ? "bytes follow the map" : problem;
}

const char *akin_map_flaw(const void *bytes, size_t length, size_t most_values) {
    walk w = begin_walk(bytes, length, most_values);
    return skip_body(&w);
}

/* Reads a complete msgpack value, if it is an unsigned integer. */
static bool read_unsigned(const uint8_t *value, const uint8_t *end, uint64_t *out) {
    if (*value >= 0x80 && (*value < 0xCC || *value > 0xCF))
        return false;
    *out = *value < 0x80 ? *value : 0;
    while (++value < end)
        *out = *out << 8 | *value;
    return true;
}

akin_outline akin_outline_begin(const void *body, size_t length) {
    return (akin_outline){.at = body, .end = (const uint8_t *)body + length};
}

static bool follows_key(const akin_outline *outline, const char *name) {
    return outline->key_size == strlen(name) && memcmp(outline->key, name, outline->key_size) == 0;
}

/* Notes a key or a value of the body's own map. Its payload begins at `payload`. */
static void note_top_level(akin_outline *outline, const uint8_t *tag, const uint8_t *payload) {
    if (outline->top_level_left-- % 2 == 0) {
        outline->key = payload;
        outline->key_size = (size_t)(outline->at - payload);
    } else if (follows_key(outline, "id") && !outline->has_id) {
        outline->has_id = read_unsigned(tag, outline->at, &outline->id);
    } else if (follows_key(outline, "timeout_ms")) {
        read_unsigned(tag, outline->at, &outline->timeout_ms);
    } else {
        outline->has_write |= follows_key(outline, "write");
    }
}

/* Steps over a scalar, or into a container. Returns false at the end, or at a flaw. */
static bool outline_token(akin_outline *outline) {
    walk w = {outline->at, outline->end, 0, 0};
    const uint8_t *tag = w.at;
    token t;
    if (read_token(&w, &t) || outline->values > AKIN_MAX_VALUES)
        return false;
    uint64_t items = t.kind == MAP ? 2 * t.count : t.kind == ARRAY ? t.count : 0;
    outline->at = w.at + (t.kind == TEXT || t.kind == BYTES ? t.count : 0);
    outline->text_bytes += t.kind == TEXT ? t.count : 0;
    if (outline->values++ == 0) {
        outline->top_level_left = t.kind == MAP ? items : 0;
    } else {
        if (outline->nested_left)
            outline->nested_left--;
        else
            note_top_level(outline, tag, w.at);
        outline->nested_left += items;
    }
    return outline->top_level_left || outline->nested_left;
}

bool akin_outline_step(akin_outline *outline, size_t values) {
    while (values--)
        if (!outline_token(outline))
            return true;
    return false;
}

static akin_status parse(const void *body, size_t length, size_t most_values, msgpack_unpacked *out,
                         akin_extent *extent, akin_error *err) {
    walk w = begin_walk(body, length, most_values);
    const char *problem = skip_body(&w);
    if (extent)
        *extent = (akin_extent){most_values - w.values_left, w.deepest};
    if (problem)
        return akin_fail(err, AKIN_PROTOCOL,
                         "broken frame: %s; a body is one msgpack map (see docs/protocol.md)",
                         problem);
    /* Left to itself, the library would take 8 KiB for the smallest frame. */
    size_t used = 0, bytes = (most_values - w.values_left + 1) * sizeof(msgpack_object);
    if (!out->zone || out->zone->chunk_size < bytes) {
        msgpack_zone_free(out->zone);
        out->zone = msgpack_zone_new(bytes);
    }
    if (!out->zone ||
        msgpack_unpack(body, length, &used, out->zone, &out->data) != MSGPACK_UNPACK_SUCCESS)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory to parse a frame of %zu bytes", length);
    return AKIN_OK;
}

akin_status akin_body_parse(const void *body, size_t length, msgpack_unpacked *out,
                            akin_extent *extent, akin_error *err) {
    msgpack_unpacked_init(out);
    return akin_body_parse_reusing_zone(body, length, out, extent, err);
}

akin_status akin_body_parse_reusing_zone(const void *body, size_t length, msgpack_unpacked *out,
                                         akin_extent *extent, akin_error *err) {
    return parse(body, length, AKIN_MAX_VALUES, out, extent, err);
}

akin_status akin_reply_parse(const void *body, size_t length, msgpack_unpacked *out,
                             akin_error *err) {
    msgpack_unpacked_init(out);
    return parse(body, length, SIZE_MAX, out, NULL, err);
}
