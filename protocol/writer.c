#include "protocol/writer.h"

#include "protocol/common.h"

#include <stdlib.h>
#include <string.h>

enum { ARRAY32 = 0xDD, MAP32 = 0xDF, CONTAINER_HEAD_BYTES = 5, SPARE_BYTES = 256 };

__attribute__((noinline)) static bool grow(akin_writer *writer, size_t size) {
    size_t capacity = akin_max(2 * writer->capacity, writer->size + size + SPARE_BYTES);
    uint8_t *bytes = realloc(writer->bytes, capacity);
    if (!bytes)
        return false;
    writer->bytes = bytes;
    writer->capacity = capacity;
    return true;
}

static inline void *extend(akin_writer *writer, size_t size) {
    if (writer->failed || size > UINT32_MAX - writer->size ||
        (size > writer->capacity - writer->size && !grow(writer, size))) {
        writer->failed = true;
        return NULL;
    }
    writer->size += size;
    return writer->bytes + writer->size - size;
}

static inline int append(void *writer, const char *bytes, size_t size) {
    void *to = extend(writer, size);
    if (to)
        memcpy(to, bytes, size);
    return to ? 0 : -1;
}

static void pack_text(akin_writer *writer, const char *text, size_t length) {
    msgpack_pack_str(&(msgpack_packer){writer, append}, length);
    append(writer, text, length);
}

/* This is inline, so that the compiler sees the packer's callback and can inline that too. */
static inline msgpack_packer begin_item(akin_writer *writer, const char *key) {
    if (writer->depth)
        writer->open[writer->depth - 1].count++;
    if (key)
        pack_text(writer, key, strlen(key));
    return (msgpack_packer){writer, append};
}

void akin_put_nil(akin_writer *writer, const char *key) {
    msgpack_packer packer = begin_item(writer, key);
    msgpack_pack_nil(&packer);
}

void akin_put_bool(akin_writer *writer, const char *key, bool value) {
    msgpack_packer packer = begin_item(writer, key);
    (value ? msgpack_pack_true : msgpack_pack_false)(&packer);
}

void akin_put_uint(akin_writer *writer, const char *key, uint64_t value) {
    msgpack_packer packer = begin_item(writer, key);
    msgpack_pack_uint64(&packer, value);
}

void akin_put_int(akin_writer *writer, const char *key, int64_t value) {
    msgpack_packer packer = begin_item(writer, key);
    msgpack_pack_int64(&packer, value);
}

void akin_put_float(akin_writer *writer, const char *key, double value) {
    msgpack_packer packer = begin_item(writer, key);
    msgpack_pack_double(&packer, value);
}

void akin_put_text(akin_writer *writer, const char *key, const char *value) {
    akin_put_string(writer, key, value, strlen(value));
}

void akin_put_string(akin_writer *writer, const char *key, const void *text, size_t size) {
    begin_item(writer, key);
    pack_text(writer, text, size);
}

void akin_put_key(akin_writer *writer, const void *text, size_t size) {
    pack_text(writer, text, size);
}

void akin_put_packed(akin_writer *writer, const char *key, const void *bytes, size_t size) {
    begin_item(writer, key);
    append(writer, bytes, size);
}

void *akin_put_bin(akin_writer *writer, const char *key, size_t size) {
    msgpack_packer packer = begin_item(writer, key);
    msgpack_pack_bin(&packer, size);
    return extend(writer, size);
}

/* Containers take their 32-bit form, so that the count can be filled in when they close. */
static void open_container(akin_writer *writer, const char *key, uint8_t tag) {
    begin_item(writer, key);
    writer->failed |= writer->depth == AKIN_MAX_DEPTH;
    uint8_t *head = extend(writer, CONTAINER_HEAD_BYTES);
    if (!head)
        return;
    head[0] = tag;
    writer->open[writer->depth].at = (size_t)(head - writer->bytes);
    writer->open[writer->depth++].count = 0;
}

void akin_open_map(akin_writer *writer, const char *key) {
    open_container(writer, key, MAP32);
}

void akin_open_array(akin_writer *writer, const char *key) {
    open_container(writer, key, ARRAY32);
}

void akin_close_container(akin_writer *writer) {
    if (writer->failed)
        return;
    writer->depth--;
    uint8_t *head = writer->bytes + writer->open[writer->depth].at;
    for (int i = 0; i < 4; i++)
        head[4 - i] = (uint8_t)(writer->open[writer->depth].count >> 8 * i);
}

akin_writer_mark akin_writer_here(const akin_writer *writer) {
    return (akin_writer_mark){writer->size, writer->depth,
                              writer->depth ? writer->open[writer->depth - 1].count : 0};
}

void akin_writer_rewind(akin_writer *writer, akin_writer_mark mark) {
    writer->size = mark.size;
    writer->depth = mark.depth;
    if (mark.depth)
        writer->open[mark.depth - 1].count = mark.count;
}

void akin_writer_begin(akin_writer *writer) {
    akin_writer_begin_in(writer, NULL, 0);
}

void akin_writer_begin_in(akin_writer *writer, void *block, size_t bytes) {
    memset(writer, 0, offsetof(akin_writer, open));
    writer->bytes = block;
    writer->capacity = block ? bytes : 0;
    extend(writer, AKIN_HEADER_BYTES);
    akin_open_map(writer, NULL);
}

akin_status akin_writer_end(akin_writer *writer, uint16_t descriptors, akin_error *err) {
    akin_close_container(writer);
    if (writer->failed)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory to build a frame");
    akin_header header = {(uint32_t)(writer->size - AKIN_HEADER_BYTES), descriptors};
    akin_header_pack(header, writer->bytes);
    return AKIN_OK;
}
