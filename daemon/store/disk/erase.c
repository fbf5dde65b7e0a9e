#include "daemon/store/disk/erase.h"

#include "protocol/common.h"

#include <stdbool.h>
#include <string.h>

/* From "Database File Format" at sqlite.org. Numbers are big-endian. */
enum { TABLE_LEAF = 13 };
/* Offsets in the file's header, in a leaf page, and in a trunk page of the free list. */
enum { PAGE_SIZE_AT = 16, FIRST_TRUNK_AT = 32, FREE_PAGES_AT = 36 };
enum { FREE_BLOCK_AT = 1, CELL_COUNT_AT = 3, CONTENT_AT = 5, CELL_POINTERS_AT = 8 };
enum { LEAF_COUNT_AT = 4, LEAVES_AT = 8 };

static const uint8_t zeros[AKIN_PAGE_BYTES];

typedef struct {
    size_t start, end;
} byte_range;

static size_t u16_at(const uint8_t *bytes) {
    return (size_t)bytes[0] << 8 | bytes[1];
}

static size_t u32_at(const uint8_t *bytes) {
    return u16_at(bytes) << 16 | u16_at(bytes + 2);
}

/* In a page's header, 0 stands for its end. */
static size_t offset_at(const uint8_t *bytes) {
    return u16_at(bytes) ? u16_at(bytes) : AKIN_PAGE_BYTES;
}

/* Reading rows does not check where a page says that its content starts, so the cells' own offsets
 * bound the range too. */
static byte_range unused_part(const uint8_t *page) {
    size_t start = CELL_POINTERS_AT + 2 * u16_at(page + CELL_COUNT_AT);
    if (page[0] != TABLE_LEAF || start > AKIN_PAGE_BYTES)
        return (byte_range){0};
    size_t end = akin_min(offset_at(page + CONTENT_AT), offset_at(page + FREE_BLOCK_AT));
    for (size_t at = CELL_POINTERS_AT; at < start; at += 2)
        end = akin_min(end, u16_at(page + at));
    return (byte_range){start, akin_max(start, end)};
}

static bool is_zero(const uint8_t *page, byte_range range) {
    return memcmp(page + range.start, zeros, range.end - range.start) == 0;
}

static int write_erased(sqlite3_file *file, const void *bytes, int size, sqlite3_int64 offset) {
    const akin_page_eraser *eraser = AKIN_CONTAINER(file->pMethods, akin_page_eraser, methods);
    byte_range unused = size == AKIN_PAGE_BYTES ? unused_part(bytes) : (byte_range){0};
    if (is_zero(bytes, unused))
        return eraser->original->xWrite(file, bytes, size, offset);
    uint8_t page[AKIN_PAGE_BYTES];
    memcpy(page, bytes, sizeof page);
    memset(page + unused.start, 0, unused.end - unused.start);
    return eraser->original->xWrite(file, page, size, offset);
}

sqlite3_file *akin_main_file(sqlite3 *database) {
    sqlite3_file *file = NULL;
    sqlite3_file_control(database, "main", SQLITE_FCNTL_FILE_POINTER, &file);
    return file;
}

void akin_erase_on_write(sqlite3 *database, akin_page_eraser *eraser) {
    sqlite3_file *file = akin_main_file(database);
    *eraser = (akin_page_eraser){*file->pMethods, file->pMethods};
    eraser->methods.xWrite = write_erased;
    file->pMethods = &eraser->methods;
}

static sqlite3_int64 start_of_page(size_t number) {
    return ((sqlite3_int64)number - 1) * AKIN_PAGE_BYTES;
}

static int read_page(sqlite3_file *file, size_t number, uint8_t *page) {
    return file->pMethods->xRead(file, page, AKIN_PAGE_BYTES, start_of_page(number));
}

static int zero(sqlite3_file *file, size_t number, const uint8_t *page, byte_range range) {
    if (is_zero(page, range))
        return SQLITE_OK;
    return file->pMethods->xWrite(file, zeros, (int)(range.end - range.start),
                                  start_of_page(number) + (sqlite3_int64)range.start);
}

static int erase_free_pages(sqlite3_file *file, size_t number, size_t count) {
    uint8_t trunk[AKIN_PAGE_BYTES], leaf[AKIN_PAGE_BYTES];
    int result = SQLITE_OK;
    while (count && number && (result = read_page(file, number, trunk)) == SQLITE_OK) {
        size_t leaves = u32_at(trunk + LEAF_COUNT_AT), end = LEAVES_AT + 4 * leaves;
        if (leaves >= count || end > AKIN_PAGE_BYTES)
            return SQLITE_CORRUPT;
        result = zero(file, number, trunk, (byte_range){end, AKIN_PAGE_BYTES});
        for (size_t at = LEAVES_AT; result == SQLITE_OK && at < end; at += 4)
            if ((result = read_page(file, u32_at(trunk + at), leaf)) == SQLITE_OK)
                result = zero(file, u32_at(trunk + at), leaf, (byte_range){0, AKIN_PAGE_BYTES});
        if (result != SQLITE_OK)
            return result;
        count -= leaves + 1;
        number = u32_at(trunk);
    }
    return result;
}

int akin_erase_unused_space(sqlite3 *database) {
    sqlite3_file *file = akin_main_file(database);
    uint8_t page[AKIN_PAGE_BYTES];
    sqlite3_int64 size = 0;
    int result = read_page(file, 1, page);
    if (result != SQLITE_OK || u16_at(page + PAGE_SIZE_AT) != 1) /* 1 stands for 65536. */
        return result;
    result = erase_free_pages(file, u32_at(page + FIRST_TRUNK_AT), u32_at(page + FREE_PAGES_AT));
    if (result == SQLITE_OK)
        result = file->pMethods->xFileSize(file, &size);
    for (size_t number = 2; result == SQLITE_OK && start_of_page(number + 1) <= size; number++)
        if ((result = read_page(file, number, page)) == SQLITE_OK)
            result = zero(file, number, page, unused_part(page));
    return result == SQLITE_OK ? file->pMethods->xSync(file, SQLITE_SYNC_NORMAL) : result;
}
