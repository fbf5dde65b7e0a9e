/* A merge copies the old attributes and edits them on the way, with the update's paths sorted so
 * that those which lead into one value lie together.
 *
 * A row may have keys with dots, which a path names too. So the first pass only changes the values
 * that paths name already. If paths are left over, a second pass also makes their values. */
#include "daemon/store/write/update.h"

#include "daemon/store/data/path.h"
#include "protocol/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

/* A merge cannot pause, and keys with dots or long lists can give each path very many places to
 * look at. So each pass has a quota for that search. Following 1024 paths takes under half of
 * it. */
enum { MERGE_QUOTA = 1 << 19, POSITION_COST = 8 };

typedef struct {
    akin_datum path;
    const uint8_t *value, *value_end; /* The new value, as msgpack. */
    bool removes, is_done;
} edit;

/* The edits that lead to one list or map. Their first `offset` bytes are its path and a dot. */
typedef struct {
    edit *first, *end;
    size_t offset;
} edit_range;

/* The edits that concern one key or position. */
typedef struct {
    edit *exact; /* The edit of exactly that key, or NULL. */
    edit_range inside;
} edit_match;

typedef struct {
    const uint8_t *at;     /* The next value of the old attributes. */
    const uint8_t *copied; /* What lies between here and `at` is kept, and not yet in `out`. */
    msgpack_sbuffer *out;
    bool creates;
    akin_quota quota;
    akin_error *err;
} merger;

static akin_status refuse(const merger *m, const edit *cause, const char *reason) {
    return akin_fail(m->err, AKIN_INVALID, "cannot take %s: %s",
                     akin_datum_quote(&cause->path).text, reason);
}

static akin_status check_quota(const merger *m) {
    return m->quota > 0 ? AKIN_OK
                        : akin_fail(m->err, AKIN_LIMIT,
                                    "have too many places that the update's paths could mean; "
                                    "replace the attributes whole");
}

/* ---- Finding edits ---- */

static akin_datum after(const akin_datum *text, size_t offset) {
    return (akin_datum){AKIN_TEXT, text->size - (uint32_t)offset, .bytes = text->bytes + offset};
}

static akin_datum first_part(akin_datum path) {
    const uint8_t *dot = memchr(path.bytes, '.', path.size);
    path.size = dot ? (uint32_t)(dot - path.bytes) : path.size;
    return path;
}

/* Compares by bytes with the dot lowest, so that a path is followed by all paths that extend it. */
static int compare_paths(const akin_datum *a, const akin_datum *b) {
    enum { STRIDE = 32 };
    size_t same = 0, most = akin_min(a->size, b->size);
    while (most - same > STRIDE && memcmp(a->bytes + same, b->bytes + same, STRIDE) == 0)
        same += STRIDE;
    while (same < most && a->bytes[same] == b->bytes[same])
        same++;
    if (same == most)
        return (a->size > b->size) - (a->size < b->size);
    return a->bytes[same] == '.' ? -1 : b->bytes[same] == '.' ? 1 : a->bytes[same] - b->bytes[same];
}

static int order_edits(const void *a, const void *b) {
    return compare_paths(&((const edit *)a)->path, &((const edit *)b)->path);
}

static bool leads_through(const akin_datum *path, const akin_datum *key) {
    return path->size > key->size && path->bytes[key->size] == '.' &&
           memcmp(path->bytes, key->bytes, key->size) == 0;
}

static edit_match match_key(merger *m, edit_range edits, const akin_datum *key) {
    edit *low = edits.first, *high = edits.end, *exact = NULL;
    while (low < high) {
        edit *middle = low + (high - low) / 2;
        akin_datum rest = after(&middle->path, edits.offset);
        int order = compare_paths(&rest, key);
        exact = order == 0 ? middle : exact;
        low = order <= 0 ? middle + 1 : low;
        high = order > 0 ? middle : high;
    }
    for (; high < edits.end; high++, m->quota -= akin_datum_cost(key)) {
        akin_datum rest = after(&high->path, edits.offset);
        if (!leads_through(&rest, key))
            break;
    }
    return (edit_match){exact, {low, high, edits.offset + key->size + 1}};
}

/* A Bloom filter of the first parts of a large map's edits. A nested map may have 200,000 keys, and
 * searching the edits for each would hold up the loop. */
typedef struct {
    bool is_used;
    akin_quota search_cost;
    uint64_t bits[512];
} part_filter;

/* The filter's address seeds the hash, so that keys cannot be chosen to collide. */
static size_t bit_for(const part_filter *filter, const akin_datum *part) {
    return XXH3_64bits_withSeed(part->bytes, part->size, (uintptr_t)filter) %
           (8 * sizeof filter->bits);
}

static void fill_filter(merger *m, part_filter *filter, size_t keys, edit_range edits) {
    filter->is_used = keys > 16;
    filter->search_cost = (akin_quota)akin_min((size_t)(edits.end - edits.first), 16);
    if (!filter->is_used)
        return;
    memset(filter->bits, 0, sizeof filter->bits);
    for (const edit *e = edits.first; e < edits.end; e++) {
        akin_datum part = first_part(after(&e->path, edits.offset));
        m->quota -= akin_datum_cost(&part);
        size_t bit = bit_for(filter, &part);
        filter->bits[bit / 64] |= (uint64_t)1 << bit % 64;
    }
}

static bool may_match(merger *m, const part_filter *filter, const akin_datum *key) {
    if (!filter->is_used)
        return true;
    akin_datum part = first_part(*key);
    size_t bit = bit_for(filter, &part);
    bool is_set = filter->bits[bit / 64] >> bit % 64 & 1;
    /* Only keys with dots can share a first part, and so pass in any number. */
    m->quota -= is_set && part.size < key->size ? filter->search_cost : 0;
    return is_set;
}

static bool needs_creating(const edit *e) {
    return !e->is_done && !e->removes;
}

static edit *first_to_make(edit_range edits) {
    while (edits.first < edits.end && !needs_creating(edits.first))
        edits.first++;
    return edits.first < edits.end ? edits.first : NULL;
}

/* Whether a filter would find a value at `path` inside a list or a map. */
static bool has_value_at(merger *m, const akin_datum *from, const akin_datum *path) {
    akin_walk walk;
    akin_datum value;
    akin_walk_begin(&walk, from, path);
    return akin_walk_next(&walk, &m->quota, &value) == AKIN_WALK_VALUE;
}

/* Whether the update gives the path of a key with a dot a new value, as {"a": {"b": 1}} does for
 * "a.b". Such a key must go, or filters would still find its old value. */
static bool is_superseded(merger *m, edit_range edits, edit_match match, const akin_datum *key) {
    if (match.inside.first == edits.first)
        return false;
    const edit *before = match.inside.first - 1;
    akin_datum start = after(&before->path, edits.offset), value = akin_datum_open(before->value);
    if (value.kind < AKIN_LIST || !leads_through(key, &start))
        return false;
    akin_datum rest = after(key, start.size + 1);
    return has_value_at(m, &value, &rest);
}

/* ---- Writing ---- */

static akin_status put(merger *m, const void *bytes, size_t size) {
    /* The exact size is checked in the end. This bounds the work until then. */
    if (m->out->size + size > 3 * AKIN_ATTRIBUTE_BYTES)
        return akin_fail(m->err, AKIN_LIMIT, "would take more than the %s that they may have",
                         akin_text_bytes(AKIN_ATTRIBUTE_BYTES).text);
    if (size && msgpack_sbuffer_write(m->out, bytes, size) != 0)
        return akin_fail(m->err, AKIN_EXHAUSTED, "cannot be updated, for want of memory");
    return AKIN_OK;
}

static int put_packed(void *context, const char *bytes, size_t size) {
    return put(context, bytes, size) == AKIN_OK ? 0 : -1;
}

/* Writes what is kept of the old attributes up to `until`, and drops the rest up to m->at. */
static akin_status keep_until(merger *m, const uint8_t *until) {
    const uint8_t *from = m->copied;
    m->copied = m->at;
    return put(m, from, (size_t)(until - from));
}

/* Inserts a list's or map's header before the items from `start` on, now that their count is
 * known. */
static akin_status put_head(merger *m, size_t start, akin_datum_kind kind, size_t count) {
    char head[8];
    size_t end = m->out->size;
    msgpack_packer packer = {m, put_packed};
    if (kind == AKIN_MAP ? msgpack_pack_map(&packer, count) : msgpack_pack_array(&packer, count))
        return m->err->status;
    size_t size = m->out->size - end;
    memcpy(head, m->out->data + end, size);
    memmove(m->out->data + start + size, m->out->data + start, end - start);
    memcpy(m->out->data + start, head, size);
    return AKIN_OK;
}

static akin_status put_nulls(merger *m, size_t count) {
    uint8_t nulls[256];
    memset(nulls, 0xC0, sizeof nulls);
    for (; count; count -= akin_min(count, sizeof nulls))
        AKIN_TRY(put(m, nulls, akin_min(count, sizeof nulls)));
    return AKIN_OK;
}

/* Reads the value at *at, and returns how many levels lie below it. */
static size_t levels_below(const uint8_t **at) {
    akin_datum value;
    size_t most = 0;
    *at = akin_datum_next(*at, &value);
    for (size_t i = akin_datum_items(&value); i; i--)
        most = akin_max(most, 1 + levels_below(at));
    return most;
}

static akin_status check_depth(const merger *m, const edit *cause, size_t depth) {
    return depth <= AKIN_JSON_DEPTH
               ? AKIN_OK
               : akin_fail(m->err, AKIN_INVALID, "cannot take %s: they must not nest over %d deep",
                           akin_datum_quote(&cause->path).text, AKIN_JSON_DEPTH);
}

/* Here and below, `depth` is that of the value or the items to be written. A row's own are at 1. */
static akin_status put_value(merger *m, edit *e, size_t depth) {
    e->is_done = true;
    if (depth > 1)
        AKIN_TRY(check_depth(m, e, depth + levels_below(&(const uint8_t *){e->value})));
    return put(m, e->value, (size_t)(e->value_end - e->value));
}

/* ---- Making what is not there yet ---- */

static akin_status make_pairs(merger *m, edit_range edits, size_t depth, size_t *count);

static akin_status make_value(merger *m, edit_match match, size_t depth) {
    if (match.exact && needs_creating(match.exact))
        return put_value(m, match.exact, depth);
    size_t start = m->out->size, count = 0;
    AKIN_TRY(make_pairs(m, match.inside, depth + 1, &count));
    return put_head(m, start, AKIN_MAP, count);
}

static akin_status make_pairs(merger *m, edit_range edits, size_t depth, size_t *count) {
    for (edit *e; (e = first_to_make(edits)); edits.first = e + 1, ++*count) {
        akin_datum key = first_part(after(&e->path, edits.offset));
        if (key.size == 0 && e->path.size > 0)
            return refuse(m, e, "a key with dots is a path, and this one has an empty part");
        if (depth == 1 && (akin_datum_is(&key, "id") || akin_datum_is(&key, "vector")))
            return refuse(m, e, "the id and the vector are the row's own");
        AKIN_TRY(check_depth(m, e, depth));
        msgpack_packer packer = {m, put_packed};
        if (msgpack_pack_str(&packer, key.size) != 0)
            return m->err->status;
        AKIN_TRY(put(m, key.bytes, key.size));
        AKIN_TRY(make_value(m, match_key(m, edits, &key), depth));
    }
    return AKIN_OK;
}

/* ---- Editing what is there ---- */

static akin_status edit_map(merger *m, const akin_datum *map, edit_range edits, size_t depth,
                            size_t *count);
static akin_status edit_list(merger *m, const akin_datum *list, edit_range edits, size_t depth,
                             size_t *count);

static void skip_values(merger *m, size_t count) {
    m->at = akin_datum_skip(m->at, &count, &(akin_quota){AKIN_UNLIMITED_QUOTA});
}

/* Consumes the next old value, and writes it with the edits applied. */
static akin_status edit_value(merger *m, edit_match match, size_t depth) {
    const uint8_t *head = m->at;
    if (match.exact) {
        skip_values(m, 1);
        AKIN_TRY(keep_until(m, head));
        return put_value(m, match.exact, depth);
    }
    akin_datum value;
    m->at = akin_datum_next(head, &value);
    if (value.kind < AKIN_LIST || match.inside.first == match.inside.end) {
        const edit *blocked = m->creates ? first_to_make(match.inside) : NULL;
        skip_values(m, akin_datum_items(&value));
        return blocked ? refuse(m, blocked,
                                "a key with dots is a path, and this one leads through a value "
                                "that is neither an object nor a list")
                       : AKIN_OK;
    }
    AKIN_TRY(keep_until(m, head));
    size_t start = m->out->size, count = 0;
    AKIN_TRY((value.kind == AKIN_MAP ? edit_map : edit_list)(m, &value, match.inside, depth + 1,
                                                             &count));
    return put_head(m, start, value.kind, count);
}

static akin_status edit_map(merger *m, const akin_datum *map, edit_range edits, size_t depth,
                            size_t *count) {
    part_filter filter;
    fill_filter(m, &filter, map->size, edits);
    AKIN_TRY(check_quota(m));
    for (uint32_t i = 0; i < map->size; i++) {
        const uint8_t *pair = m->at;
        akin_datum key;
        m->at = akin_datum_next(pair, &key);
        if (!may_match(m, &filter, &key)) {
            skip_values(m, 1);
            ++*count;
            continue;
        }
        edit_match match = match_key(m, edits, &key);
        bool is_removed = match.exact ? match.exact->removes : is_superseded(m, edits, match, &key);
        AKIN_TRY(check_quota(m));
        if (match.exact)
            match.exact->is_done = true;
        if (is_removed)
            skip_values(m, 1);
        AKIN_TRY(is_removed ? keep_until(m, pair) : edit_value(m, match, depth));
        *count += !is_removed;
    }
    AKIN_TRY(keep_until(m, m->at));
    return m->creates ? make_pairs(m, edits, depth, count) : AKIN_OK;
}

static int order_positions(const void *a, const void *b) {
    uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    return (left > right) - (left < right);
}

/* Lists the positions that the edits name, each once and in rising order. */
static akin_status find_positions(merger *m, const akin_datum *list, edit_range edits,
                                  uint32_t *positions, size_t *count) {
    for (const edit *e = edits.first; e < edits.end; e++) {
        akin_datum rest = after(&e->path, edits.offset);
        uint32_t position = akin_path_position(rest.bytes, rest.size, &(size_t){0});
        if (position != UINT32_MAX) {
            if (!*count || positions[*count - 1] != position)
                positions[(*count)++] = position;
        } else if (has_value_at(m, list, &rest)) {
            return refuse(m, e, "it leads into a list of objects; give a position, as in a.0.b");
        } else if (m->creates && needs_creating(e)) {
            return refuse(m, e, "it leads into a list; give a position, as in a.0");
        }
    }
    m->quota -= POSITION_COST * (edits.end - edits.first);
    qsort(positions, *count, sizeof *positions, order_positions);
    return check_quota(m);
}

/* As in MongoDB, no element moves: null fills the place of one that is removed, and any gap. */
static akin_status edit_list(merger *m, const akin_datum *list, edit_range edits, size_t depth,
                             size_t *count) {
    uint32_t positions[AKIN_ATTRIBUTE_KEYS];
    size_t named = 0;
    AKIN_TRY(find_positions(m, list, edits, positions, &named));
    for (size_t i = 0; i < named; i++) {
        char digits[16];
        int size = snprintf(digits, sizeof digits, "%" PRIu32, positions[i]);
        akin_datum key = {AKIN_TEXT, (uint32_t)size, .bytes = (const uint8_t *)digits};
        edit_match match = match_key(m, edits, &key);
        bool is_new = positions[i] >= list->size;
        bool is_wanted =
            (match.exact && needs_creating(match.exact)) || first_to_make(match.inside);
        if (is_new && !(m->creates && is_wanted))
            continue;
        size_t kept = akin_min(positions[i], akin_max(*count, list->size));
        skip_values(m, kept - *count);
        AKIN_TRY(keep_until(m, m->at));
        AKIN_TRY(put_nulls(m, positions[i] - kept));
        AKIN_TRY(is_new ? make_value(m, match, depth) : edit_value(m, match, depth));
        *count = positions[i] + 1;
    }
    skip_values(m, list->size - akin_min(*count, list->size));
    *count = akin_max(*count, list->size);
    return keep_until(m, m->at);
}

static akin_status run_pass(merger *m, const akin_datum *old, edit_range edits, size_t *keys) {
    m->at = m->copied = old->bytes;
    m->out->size = *keys = 0;
    m->quota = MERGE_QUOTA;
    AKIN_TRY(edit_map(m, old, edits, 1, keys));
    return *keys ? put_head(m, 0, AKIN_MAP, *keys) : AKIN_OK;
}

/* A path may lie inside another only if the first pass found it under a key with a dot. */
static akin_status check_conflicts(const merger *m, edit_range edits) {
    const edit *outer = edits.first;
    for (const edit *e = outer + 1; e < edits.end; e++) {
        if (!leads_through(&e->path, &outer->path))
            outer = e;
        else if (!e->is_done)
            return akin_fail(m->err, AKIN_INVALID,
                             "cannot take both %s and %s, a path inside it; give one of them",
                             akin_datum_quote(&outer->path).text, akin_datum_quote(&e->path).text);
    }
    return AKIN_OK;
}

akin_status akin_update_merge(const akin_datum *old, const akin_datum *update, msgpack_sbuffer *out,
                              akin_error *err) {
    edit all[AKIN_ATTRIBUTE_KEYS];
    edit_range edits = {all, all + update->size, 0};
    bool has_dots = false;
    const uint8_t *at = update->bytes;
    for (edit *e = all; e < edits.end; e++) {
        akin_datum path, value;
        const uint8_t *packed = akin_datum_next(at, &path);
        at = akin_datum_read(packed, &value);
        *e = (edit){path, packed, at, .removes = value.kind == AKIN_NULL};
        has_dots |= memchr(path.bytes, '.', path.size) != NULL;
    }
    qsort(all, update->size, sizeof *all, order_edits);

    merger m = {.out = out, .creates = !has_dots, .err = err};
    size_t keys;
    AKIN_TRY(run_pass(&m, old, edits, &keys));
    AKIN_TRY(check_conflicts(&m, edits));
    m.creates = true;
    if (first_to_make(edits))
        AKIN_TRY(run_pass(&m, old, edits, &keys));
    return akin_attributes_check_size(keys, out->size, err);
}
