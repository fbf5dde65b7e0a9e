/* Builds one frame. Containers count their own items, and running out of memory is reported once,
 * at the end. Every `key` names the value inside a map, and is NULL inside an array. */
#pragma once

#include "protocol/frame.h"

typedef struct {
    uint8_t *bytes; /* The whole frame, header included. */
    size_t size, capacity;
    bool failed;
    int depth;
    struct {
        size_t at;
        uint32_t count;
    } open[AKIN_MAX_DEPTH];
} akin_writer;

/* Leaves room for the header and opens the body's map. */
void akin_writer_begin(akin_writer *writer);
/* The same, but takes over a block from malloc, which may be NULL, to begin with. */
void akin_writer_begin_in(akin_writer *writer, void *block, size_t bytes);
/* Closes the map and fills in the header. Free writer->bytes afterwards, even on failure. */
akin_status akin_writer_end(akin_writer *writer, uint16_t descriptors, akin_error *err);

void akin_put_nil(akin_writer *writer, const char *key);
void akin_put_bool(akin_writer *writer, const char *key, bool value);
void akin_put_uint(akin_writer *writer, const char *key, uint64_t value);
void akin_put_int(akin_writer *writer, const char *key, int64_t value);
void akin_put_float(akin_writer *writer, const char *key, double value);
void akin_put_text(akin_writer *writer, const char *key, const char *value);
void akin_put_string(akin_writer *writer, const char *key, const void *text, size_t size);
/* In a map, names the next value, which is then added without a `key`. */
void akin_put_key(akin_writer *writer, const void *text, size_t size);
/* One value that is msgpack already; or, in a map and without `key`, a key and its value. */
void akin_put_packed(akin_writer *writer, const char *key, const void *bytes, size_t size);
/* Returns where the caller must write `size` bytes, unaligned and valid until the next call; NULL
 * if the writer has failed. */
void *akin_put_bin(akin_writer *writer, const char *key, size_t size);

void akin_open_map(akin_writer *writer, const char *key);
void akin_open_array(akin_writer *writer, const char *key);
void akin_close_container(akin_writer *writer);

typedef struct {
    size_t size;
    int depth;
    uint32_t count;
} akin_writer_mark;

akin_writer_mark akin_writer_here(const akin_writer *writer);
/* Takes back what has been written since the mark, whose container must still be open. */
void akin_writer_rewind(akin_writer *writer, akin_writer_mark mark);
