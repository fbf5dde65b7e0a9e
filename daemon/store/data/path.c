#include "daemon/store/data/path.h"

#include <stdio.h>
#include <string.h>

uint32_t akin_path_position(const uint8_t *path, size_t size, size_t *digits) {
    uint32_t position = 0;
    size_t count = 0;
    for (; count < size && count < 9 && path[count] >= '0' && path[count] <= '9'; count++)
        position = 10 * position + (uint32_t)(path[count] - '0');
    *digits = count;
    bool is_plain = count == 1 || (count > 1 && path[0] != '0');
    return is_plain && (count == size || path[count] == '.') ? position : UINT32_MAX;
}

/* Places are added in rising order, so a duplicate can only be the last one. */
static void add_place(akin_walk_level *level, size_t offset) {
    if (!level->place_count || level->places[level->place_count - 1].offset != offset)
        level->places[level->place_count++].offset = (uint32_t)offset;
}

static uint32_t position_at(const akin_walk *walk, size_t offset, size_t *digits) {
    return akin_path_position(walk->path.bytes + offset, walk->path.size - offset, digits);
}

/* Descends into a list or map. The caller has already set the new level's places. */
static void enter(akin_walk *walk, const akin_datum *value) {
    akin_walk_level *level = &walk->levels[walk->depth++];
    level->is_map = value->kind == AKIN_MAP;
    level->has_no_keys = false;
    level->next = 0;
    level->size = value->size;
    level->unmatched = level->is_map ? (1u << level->place_count) - 1 : 0;
    for (size_t i = 0, digits; !level->is_map && i < level->place_count; i++)
        level->places[i].position = position_at(walk, level->places[i].offset, &digits);
}

void akin_walk_begin(akin_walk *walk, const akin_datum *from, const akin_datum *path) {
    walk->path = *path;
    walk->id.kind = AKIN_NULL;
    walk->at = from->bytes;
    walk->to_skip = walk->depth = 0;
    walk->has_value = walk->has_dead_end = walk->has_dotted_key = walk->is_element = false;
    walk->levels[0].place_count = 0;
    walk->levels[0].is_named = false;
    add_place(&walk->levels[0], 0);
    enter(walk, from);
}

void akin_walk_element(akin_walk *walk, const akin_datum *from, const akin_datum *path) {
    akin_walk_begin(walk, &(akin_datum){AKIN_MAP, from->size, .bytes = from->bytes}, path);
    walk->levels[0].has_no_keys = from->kind == AKIN_LIST;
}

void akin_walk_row(akin_walk *walk, const akin_row *row, const akin_datum *path) {
    akin_datum attributes = akin_row_attributes(row);
    akin_walk_begin(walk, &attributes, path);
    if (akin_path_is_id(path)) {
        walk->id = akin_row_id(row);
        walk->depth = 0;
    }
}

/* Most keys are so short that calling memcmp and memchr would take longer than this. */
static bool is_key_at(const akin_datum *key, const uint8_t *part, bool *has_dot) {
    *has_dot = false;
    for (uint32_t i = 0; i < key->size; i++) {
        if (key->bytes[i] != part[i])
            return false;
        *has_dot |= part[i] == '.';
    }
    return true;
}

/* read_pair and read_element read a level's next value, and give `inner` the places that lead into
 * it. They return whether the path ends at that value. */
static bool read_pair(akin_walk *walk, akin_walk_level *level, akin_walk_level *inner,
                      akin_quota *quota, akin_datum *value) {
    akin_datum key;
    char position[12];
    if (level->has_no_keys)
        key = (akin_datum){AKIN_TEXT,
                           (uint32_t)snprintf(position, sizeof position, "%u", level->next - 1),
                           .bytes = (const uint8_t *)position};
    else
        walk->at = akin_datum_next(walk->at, &key);
    walk->at = akin_datum_next(walk->at, value);
    walk->is_element = false;
    bool is_named = false;
    for (uint32_t i = 0; i < level->place_count; i++) {
        size_t offset = level->places[i].offset, end = offset + key.size;
        if (end > walk->path.size || (end < walk->path.size && walk->path.bytes[end] != '.'))
            continue;
        *quota -= akin_datum_cost(&key);
        bool has_dot;
        if (!is_key_at(&key, walk->path.bytes + offset, &has_dot))
            continue;
        level->unmatched &= ~(1u << i);
        walk->has_dotted_key |= has_dot;
        if (end < walk->path.size && value->kind >= AKIN_LIST)
            add_place(inner, end + 1);
        else
            *(end < walk->path.size ? &walk->has_dead_end : &is_named) = true;
        /* No other key can match a path without dots, so the rest of the row need not be read. */
        if (key.size == walk->path.size && !has_dot && walk->depth == 1)
            level->next = level->size;
    }
    inner->is_named = is_named && value->kind == AKIN_LIST;
    return is_named;
}

static bool read_element(akin_walk *walk, const akin_walk_level *level, akin_walk_level *inner,
                         akin_datum *value) {
    bool is_named = false;
    walk->at = akin_datum_next(walk->at, value);
    for (uint32_t i = 0; i < level->place_count; i++) {
        size_t offset = level->places[i].offset, digits;
        if (value->kind == AKIN_MAP)
            add_place(inner, offset);
        if (level->places[i].position != level->next - 1)
            continue;
        position_at(walk, offset, &digits);
        if (offset + digits == walk->path.size)
            is_named = true;
        else if (value->kind >= AKIN_LIST)
            add_place(inner, offset + digits + 1);
    }
    inner->is_named = false;
    walk->is_element = !is_named;
    return is_named || level->is_named;
}

akin_walk_outcome akin_walk_next(akin_walk *walk, akin_quota *quota, akin_datum *out) {
    if (walk->id.kind != AKIN_NULL) {
        *out = walk->id;
        walk->id.kind = AKIN_NULL;
        return AKIN_WALK_VALUE;
    }
    while (walk->depth) {
        akin_walk_level *level = &walk->levels[walk->depth - 1], *inner = level + 1;
        if (level->next == level->size) {
            walk->has_dead_end |= level->unmatched != 0;
            walk->depth--;
            continue;
        }
        if (walk->to_skip)
            walk->at = akin_datum_skip(walk->at, &walk->to_skip, quota);
        if (*quota <= 0)
            return AKIN_WALK_PAUSED;
        *quota -= 1 + level->place_count;
        level->next++;
        inner->place_count = 0;
        bool is_named = level->is_map ? read_pair(walk, level, inner, quota, out)
                                      : read_element(walk, level, inner, out);
        if (inner->place_count || inner->is_named)
            enter(walk, out);
        else
            walk->to_skip = akin_datum_items(out);
        walk->has_value |= is_named;
        if (is_named)
            return AKIN_WALK_VALUE;
    }
    return AKIN_WALK_ENDED;
}
