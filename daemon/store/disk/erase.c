#include "daemon/store/disk/erase.h"

#include "protocol/common.h"

#include <string.h>

/* From "Database File Format" at sqlite.org. Numbers are big-endian. */
enum { TABLE_LEAF = 13 };
/* Offsets in a leaf page. */
enum { FREE_BLOCK_AT = 1, CELL_COUNT_AT = 3, CONTENT_AT = 5, CELL_POINTERS_AT = 8 };

static size_t u16_at(const uint8_t *bytes) {
    return (size_t)bytes[0] << 8 | bytes[1];
}

/* Lowers `end` to an offset in a page's header, where 0 stands for none. */
static size_t up_to(size_t end, const uint8_t *offset) {
    return u16_at(offset) ? akin_min(end, u16_at(offset)) : end;
}

/* Reading rows does not check where a page says that its content starts, so the cells' own offsets
 * bound the range too. */
void akin_erase_unused_part(uint8_t *page, size_t size) {
    size_t start = CELL_POINTERS_AT + 2 * u16_at(page + CELL_COUNT_AT);
    if (page[0] != TABLE_LEAF || start > size)
        return;
    size_t end = up_to(up_to(size, page + CONTENT_AT), page + FREE_BLOCK_AT);
    for (size_t at = CELL_POINTERS_AT; at < start; at += 2)
        end = akin_min(end, u16_at(page + at));
    if (start < end)
        memset(page + start, 0, end - start);
}
