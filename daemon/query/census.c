#include "daemon/query/census.h"

#include "protocol/common.h"

#include <stdlib.h>
#include <xxhash.h>

#define STEP_BYTES AKIN_MIB

/* Returns NULL if there is no room. An object with a key for each user could fill the census, so
 * nested paths leave half of it to the others. */
static akin_census_entry *entry_for(akin_census *self, const char *path, size_t size,
                                    bool is_nested) {
    size_t at = XXH3_64bits(path, size) % AKIN_COUNT(self->table);
    for (; self->table[at]; at = (at + 1) % AKIN_COUNT(self->table)) {
        akin_census_entry *entry = &self->entries[self->table[at] - 1];
        if (!entry->path[size] && memcmp(entry->path, path, size) == 0)
            return entry;
    }
    if (self->count >= (is_nested ? AKIN_CENSUS_PATHS / 2 : AKIN_CENSUS_PATHS))
        return NULL;
    akin_census_entry *entry = &self->entries[self->count++];
    self->table[at] = (uint16_t)self->count;
    memcpy(entry->path, path, size);
    return entry;
}

static void count_value(const akin_census *self, akin_census_entry *entry, const akin_datum *value,
                        bool is_element) {
    if (entry->last_row != self->rows_read) {
        entry->last_row = self->rows_read;
        entry->counted = 0;
        entry->rows++;
    }
    unsigned type = akin_as_instant(value).kind + (is_element ? AKIN_DATUM_KINDS : 0);
    entry->rows_with[type] += !(entry->counted >> type & 1);
    entry->counted |= 1u << type;
}

/* The first `start` bytes of `path` are the map's own path and a dot. */
static void count_map(akin_census *self, const akin_datum *map, char *path, size_t start) {
    const uint8_t *at = map->bytes;
    for (uint32_t i = 0; i < map->size; i++) {
        akin_datum key, value, element;
        at = akin_datum_read(akin_datum_next(at, &key), &value);
        const size_t size = start + key.size;
        akin_census_entry *entry = NULL;
        if (size <= AKIN_CENSUS_PATH_BYTES) {
            memcpy(path + start, key.bytes, key.size);
            entry = entry_for(self, path, size, start > 0);
        }
        self->has_left_out |= !entry;
        if (!entry)
            continue;
        path[size] = '.';
        count_value(self, entry, &value, false);
        if (value.kind == AKIN_MAP)
            count_map(self, &value, path, size + 1);
        const uint8_t *next = value.bytes;
        for (uint32_t j = 0; value.kind == AKIN_LIST && j < value.size; j++) {
            next = akin_datum_read(next, &element);
            count_value(self, entry, &element, true);
            if (element.kind == AKIN_MAP)
                count_map(self, &element, path, size + 1);
        }
    }
}

static int by_path(const void *a, const void *b) {
    return strcmp(((const akin_census_entry *)a)->path, ((const akin_census_entry *)b)->path);
}

void akin_census_step(akin_census *census) {
    char path[AKIN_CENSUS_PATH_BYTES + 1];
    for (size_t bytes = 0; census->page < census->view->page_count;) {
        if (bytes >= STEP_BYTES)
            return;
        const akin_page *page = census->view->pages[census->page];
        const akin_row *row = &page->rows[census->row];
        const akin_datum attributes = akin_row_attributes(row);
        census->rows_read++;
        count_map(census, &attributes, path, 0);
        bytes += 1 + akin_row_record_bytes(row);
        if (++census->row == page->count) {
            census->page++;
            census->row = 0;
        }
    }
    qsort(census->entries, census->count, sizeof *census->entries, by_path);
    census->done = true;
}
