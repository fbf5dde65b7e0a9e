#include "daemon/store/columns/array.h"

#include "protocol/common.h"

#include <stdlib.h>
#include <string.h>

static bool has_room(const akin_column_memory *memory, size_t old, size_t bytes) {
    return memory->is_on_loop ? bytes <= AKIN_MIB : memory->bytes - old + bytes <= memory->most;
}

static void count(akin_column_memory *memory, size_t old, size_t bytes) {
    memory->bytes += bytes - old;
    memory->budget->columns.bytes += bytes - old;
}

void *akin_column_take(akin_column_memory *memory, size_t bytes) {
    void *block = has_room(memory, 0, bytes) ? calloc(1, bytes) : NULL;
    count(memory, 0, block ? bytes : 0);
    return block;
}

void *akin_column_adopt(akin_column_memory *memory, void *block, size_t bytes) {
    if (!has_room(memory, 0, bytes)) {
        free(block);
        return NULL;
    }
    count(memory, 0, bytes);
    return memset(block, 0, bytes);
}

void akin_column_give_back(akin_column_memory *memory, void *block, size_t bytes) {
    count(memory, bytes, 0);
    free(block);
}

bool akin_column_resize(akin_column_array *array, size_t capacity, akin_column_memory *memory) {
    void *items =
        has_room(memory, array->capacity, capacity) ? realloc(array->items, capacity) : NULL;
    if (!items)
        return false;
    count(memory, array->capacity, capacity);
    array->items = items;
    array->capacity = capacity;
    return true;
}

bool akin_column_append(akin_column_array *array, const void *items, size_t bytes,
                        akin_column_memory *memory) {
    size_t size = array->size + bytes;
    /* A new column's arrays are trimmed in the end, so with room to spare they move less often. */
    const bool leaps = !memory->is_on_loop && memory->bytes + 16 * size < memory->most;
    if (size >= array->capacity &&
        !akin_column_resize(array, (leaps ? 4 * size : size + size / 2) + 64, memory))
        return false;
    memcpy((char *)array->items + array->size, items, bytes);
    array->size = size;
    return true;
}
