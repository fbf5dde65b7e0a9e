#include "daemon/store/state/view.h"

#include "daemon/util/prefetch.h"

#include <stdlib.h>

static akin_status reserve_pages(akin_view *view, size_t count, akin_error *err) {
    if (view->pages && count <= view->page_capacity)
        return AKIN_OK;
    size_t capacity = akin_max(count + 1, 2 * view->page_capacity);
    akin_page **pages = reallocarray(view->pages, capacity, sizeof(akin_page *));
    if (!pages)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for a list of %zu pages", count);
    view->pages = pages;
    view->page_capacity = capacity;
    return AKIN_OK;
}

akin_status akin_view_draft(akin_page_pool *pool, const akin_view *from, akin_view **out,
                            akin_error *err) {
    static const akin_view empty = {.ids_are_ordinals = true, .slots_are_ordinals = true};
    if (!from)
        TAILQ_INIT(&pool->views);
    from = from ? from : &empty;
    akin_view *view = malloc(sizeof *view);
    if (!view)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for a collection's next state");
    *view = *from;
    view->references = 1;
    view->pool = pool;
    view->version++;
    view->is_sealed = false;
    TAILQ_INSERT_TAIL(&pool->views, view, link);
    for (size_t i = 0; i < view->column_count; i++)
        akin_column_hold(view->columns[i]);
    view->live = NULL;
    view->pages = NULL;
    view->page_count = view->page_capacity = 0;

    uint32_t tiles = (uint32_t)akin_ceil_div(pool->slots.end, AKIN_TILE_ROWS);
    akin_status status = akin_mask_new(tiles, from->live, &view->live, err);
    if (status == AKIN_OK)
        status = reserve_pages(view, from->page_count, err);
    if (status != AKIN_OK) {
        akin_view_release(view);
        return status;
    }
    for (; view->page_count < from->page_count; view->page_count++)
        (view->pages[view->page_count] = from->pages[view->page_count])->references++;
    *out = view;
    return AKIN_OK;
}

void akin_view_release(akin_view *view) {
    if (!view || --view->references)
        return;
    for (size_t i = 0; i < view->page_count; i++)
        akin_page_release(view->pool, view->pages[i]);
    for (size_t i = 0; i < view->column_count; i++)
        akin_column_release(view->columns[i]);
    TAILQ_REMOVE(&view->pool->views, view, link);
    akin_mask_release(view->live);
    free(view->pages);
    free(view);
}

static void drop_column(akin_view *view, size_t index) {
    akin_column_release(view->columns[index]);
    view->columns[index] = view->columns[--view->column_count];
}

/* A running request may keep the column for a while, and it counts until then. */
static void evict_column(akin_cache *cache, akin_cached *item) {
    akin_column *column = AKIN_CONTAINER(item, akin_column, cached);
    akin_cache_remove(cache, item);
    column->is_cached = false;
    akin_column_state *last = NULL; /* It keeps the column alive until the loop has ended. */
    for (akin_view *view = TAILQ_FIRST(&column->pool->views); view; view = TAILQ_NEXT(view, link)) {
        for (size_t i = view->column_count; i--;) {
            if (view->columns[i]->column != column)
                continue;
            last = last ? last : akin_column_hold(view->columns[i]);
            drop_column(view, i);
        }
    }
    akin_column_release(last);
}

static void mark_as_used(akin_page_pool *pool, akin_column *column) {
    static uint64_t uses;
    if (column->is_cached)
        akin_cache_remove(&pool->budget->columns, &column->cached);
    akin_cache_add(&pool->budget->columns, &column->cached);
    column->cached.evict = evict_column;
    column->is_cached = true;
    column->pool = pool;
    column->last_used = ++uses;
}

static size_t index_of_column(const akin_view *view, const akin_datum *path) {
    size_t i = 0;
    while (i < view->column_count && akin_datum_compare(&view->columns[i]->column->path, path) != 0)
        i++;
    return i;
}

akin_column_state *akin_view_use_column(const akin_view *view, const akin_datum *path) {
    size_t index = index_of_column(view, path);
    if (index == view->column_count)
        return NULL;
    mark_as_used(view->pool, view->columns[index]->column);
    return view->columns[index];
}

void akin_view_add_column(akin_view *view, akin_column_state *state) {
    size_t index = index_of_column(view, &state->column->path);
    if (index == AKIN_VIEW_COLUMNS) {
        index = 0;
        for (size_t i = 1; i < AKIN_VIEW_COLUMNS; i++)
            if (view->columns[i]->column->last_used < view->columns[index]->column->last_used)
                index = i;
    }
    if (index < view->column_count)
        drop_column(view, index);
    view->columns[view->column_count++] = akin_column_hold(state);
    mark_as_used(view->pool, state->column);
}

static void change_columns(akin_view *draft, const akin_row *old, const akin_row *row) {
    akin_quota quota = AKIN_COLUMN_ROW_QUOTA;
    for (size_t i = draft->column_count; i--;)
        if (!akin_column_change(&draft->columns[i], akin_view_slots(draft), old, row, &quota))
            drop_column(draft, i);
}

/* Returns the index of the page for that ordinal, or page_count if there is none. */
static size_t page_of(const akin_view *view, uint32_t ordinal) {
    size_t number = ordinal / AKIN_PAGE_ORDINALS, low = 0, high = view->page_count;
    if (number < high && view->pages[number]->number == number)
        return number;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (view->pages[middle]->number < number)
            low = middle + 1;
        else
            high = middle;
    }
    return low < view->page_count && view->pages[low]->number == number ? low : view->page_count;
}

const akin_row *akin_view_find(const akin_view *view, uint32_t ordinal) {
    size_t index = page_of(view, ordinal);
    if (index == view->page_count)
        return NULL;
    const akin_page *page = view->pages[index];
    uint32_t at = akin_page_position(page, ordinal);
    return at < page->count && page->rows[at].ordinal == ordinal ? &page->rows[at] : NULL;
}

/* It misses if whole pages have been removed. */
static void prefetch_row(const akin_view *view, uint32_t ordinal) {
    if (ordinal / AKIN_PAGE_ORDINALS >= view->page_count)
        return;
    const akin_page *page = view->pages[ordinal / AKIN_PAGE_ORDINALS];
    const size_t guess = akin_page_guess(page, ordinal);
    const size_t margin = page->count < AKIN_PAGE_ORDINALS ? 2 : 0,
                 first = guess - akin_min(guess, margin);
    const char *start = (const char *)&page->rows[first];
    const char *end = (const char *)&page->rows[akin_min(guess + margin + 1, page->count)];
    for (const char *line = start - (uintptr_t)start % AKIN_CACHE_LINE; line < end;
         line += AKIN_CACHE_LINE)
        akin_prefetch_line(line);
}

void akin_view_find_many(const akin_view *view, const uint32_t *ordinals, size_t count,
                         bool prefetches_records, const akin_row **out) {
    enum { UUID_BYTES = 36 };
    for (size_t i = 0; i < count; i++)
        if (ordinals[i] / AKIN_PAGE_ORDINALS < view->page_count)
            akin_prefetch_line(view->pages[ordinals[i] / AKIN_PAGE_ORDINALS]);
    for (size_t i = 0; i < count; i++)
        prefetch_row(view, ordinals[i]);
    for (size_t i = 0; i < count; i++)
        out[i] = akin_view_find(view, ordinals[i]);
    /* Straight after the first line, the second would wait for their address to be translated. */
    for (int is_second = 0; prefetches_records && is_second < 2; is_second++)
        for (size_t i = 0; i < count; i++)
            if (out[i] && out[i]->record)
                akin_prefetch_line(is_second ? out[i]->record->bytes + UUID_BYTES - 1
                                             : (const void *)out[i]->record);
}

/* Only the last page can gain rows. The first grows by doubling, to keep small collections small.
 */
static uint32_t capacity_for(const akin_view *draft, size_t index) {
    uint32_t count = index < draft->page_count ? draft->pages[index]->count : 0;
    if (index + 1 < draft->page_count)
        return count;
    uint32_t capacity = index ? AKIN_PAGE_ORDINALS : 16;
    while (capacity <= count && capacity < AKIN_PAGE_ORDINALS)
        capacity *= 2;
    return capacity;
}

/* Returns the page for that ordinal, first copying it if another view shares it, or it must grow.
 */
static akin_status own_page(akin_view *draft, uint32_t ordinal, akin_page **out, akin_error *err) {
    size_t index = page_of(draft, ordinal);
    akin_page *page = index < draft->page_count ? draft->pages[index] : NULL;
    if (!page || page->version != draft->version ||
        (page->count == page->capacity && capacity_for(draft, index) > page->count)) {
        akin_page *shared = page;
        AKIN_TRY(reserve_pages(draft, index + 1, err));
        AKIN_TRY(akin_page_new(draft->pool, shared, capacity_for(draft, index), &page, err));
        page->number = ordinal / AKIN_PAGE_ORDINALS;
        page->version = draft->version;
        draft->pages[index] = page;
        if (shared)
            akin_page_release(draft->pool, shared);
        else
            draft->page_count++;
    }
    *out = page;
    return AKIN_OK;
}

akin_status akin_view_put(akin_view *draft, const akin_row *row, akin_error *err) {
    akin_page *page;
    AKIN_TRY(own_page(draft, row->ordinal, &page, err));
    akin_row *place = &page->rows[page->count];
    if (page->count && place[-1].ordinal >= row->ordinal)
        place = &page->rows[akin_page_position(page, row->ordinal)];
    akin_row_hold(draft->pool, row);
    draft->pool->slots.ordinals[row->slot] = row->ordinal;
    change_columns(draft, place == &page->rows[page->count] ? NULL : place, row);
    if (place == &page->rows[page->count]) {
        page->count++;
    } else {
        akin_mask_set(draft->live, place->slot, false);
        akin_row_release(draft->pool, place);
    }
    *place = *row;
    akin_mask_set(draft->live, row->slot, true);
    draft->ids_are_ordinals &= draft->ids == AKIN_IDS_INTEGER && row->id == row->ordinal;
    draft->slots_are_ordinals &= row->slot == row->ordinal;
    return AKIN_OK;
}

akin_status akin_view_remove(akin_view *draft, uint32_t ordinal, akin_error *err) {
    akin_page *page;
    AKIN_TRY(own_page(draft, ordinal, &page, err));
    uint32_t at = akin_page_position(page, ordinal);
    change_columns(draft, &page->rows[at], NULL);
    akin_mask_set(draft->live, page->rows[at].slot, false);
    akin_row_release(draft->pool, &page->rows[at]);
    memmove(&page->rows[at], &page->rows[at + 1], (--page->count - at) * sizeof *page->rows);
    return AKIN_OK;
}

void akin_view_seal(akin_view *draft) {
    size_t kept = 0;
    for (size_t i = 0; i < draft->page_count; i++) {
        if (draft->pages[i]->count)
            draft->pages[kept++] = draft->pages[i];
        else
            akin_page_release(draft->pool, draft->pages[i]);
    }
    draft->page_count = kept;

    /* A scan must stop at the last live row, since the segments beyond it may be freed. */
    akin_mask *live = draft->live;
    size_t words = akin_mask_words(live);
    while (words && !live->words[words - 1])
        words--;
    live->tiles = (uint32_t)akin_ceil_div(words, AKIN_TILE_GROUPS);
    akin_mask_seal(live);
    draft->is_sealed = true;

    /* A column never shrinks, so it is dropped once most of its rows have gone. */
    for (size_t i = draft->column_count; i--;)
        if (live->rows < draft->columns[i]->column->built_rows / 4)
            drop_column(draft, i);
}

static const akin_page *page_at(const akin_view *view, size_t index) {
    return index < view->page_count ? view->pages[index] : NULL;
}

size_t akin_view_rows_replaced(const akin_view *old, const akin_view *new) {
    size_t rows = 0;
    for (size_t i = 0; old != new &&i < old->page_count; i++) {
        const akin_page *page = old->pages[i];
        rows +=
            page_at(new, page_of(new, page->number * AKIN_PAGE_ORDINALS)) == page ? 0 : page->count;
    }
    return rows;
}

static void pass_row(const akin_page *page, size_t *page_index, uint32_t *row_index) {
    if (++*row_index == page->count) {
        ++*page_index;
        *row_index = 0;
    }
}

void akin_view_diff_step(akin_view_diff *d, const akin_row **put, const akin_row **gone) {
    const akin_page *old_page = page_at(d->old, d->old_page);
    const akin_page *new_page = page_at(d->new, d->new_page);
    *put = *gone = NULL;
    if (old_page == new_page) {
        d->old_page++;
        d->new_page++;
        return;
    }
    const akin_row *old = old_page ? &old_page->rows[d->old_row] : NULL;
    const akin_row *new = new_page ? &new_page->rows[d->new_row] : NULL;
    uint64_t old_ordinal = old ? old->ordinal : UINT64_MAX,
             new_ordinal = new ? new->ordinal : UINT64_MAX;
    if (old && old_ordinal <= new_ordinal)
        pass_row(old_page, &d->old_page, &d->old_row);
    if (new &&new_ordinal <= old_ordinal)
        pass_row(new_page, &d->new_page, &d->new_row);
    if (old_ordinal < new_ordinal)
        *gone = old;
    else if (!old || !new || old_ordinal > new_ordinal || old->slot != new->slot ||
             old->record != new->record)
        *put = new;
}
