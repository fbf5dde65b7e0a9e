#include "daemon/store/filter/sieve.h"

#include "protocol/common.h"

#include <stdlib.h>

enum { MASKS_KEPT = 64 };
#define LONGEST_KEPT_FILTER AKIN_MIB

typedef struct akin_sieved {
    struct akin_sieved *next;
    akin_mask *mask;
    uint64_t version;
    size_t source_size;
    uint8_t source[];
} kept;

/* Moves what it finds to the front. */
static kept *look_up(akin_sieve *sieve, const akin_condition *filter) {
    for (kept **link = &sieve->first, *entry; (entry = *link); link = &entry->next) {
        if (entry->source_size != filter->source_size ||
            memcmp(entry->source, filter->source, filter->source_size) != 0)
            continue;
        *link = entry->next;
        entry->next = sieve->first;
        return sieve->first = entry;
    }
    return NULL;
}

static void forget_from(kept **link) {
    for (kept *entry; (entry = *link); free(entry)) {
        *link = entry->next;
        akin_mask_release(entry->mask);
    }
}

void akin_sieve_clear(akin_sieve *sieve) {
    forget_from(&sieve->first);
}

akin_mask *akin_sieve_find(akin_sieve *sieve, const akin_condition *filter, const akin_view *view) {
    const kept *entry = look_up(sieve, filter);
    return entry && entry->version == view->version ? akin_mask_hold(entry->mask) : NULL;
}

bool akin_sieve_knows(akin_sieve *sieve, const akin_condition *filter) {
    return look_up(sieve, filter) != NULL;
}

static kept *add_entry(akin_sieve *sieve, const akin_condition *filter) {
    kept *entry = filter->source_size <= LONGEST_KEPT_FILTER
                      ? malloc(sizeof *entry + filter->source_size)
                      : NULL;
    if (!entry)
        return NULL;
    *entry = (kept){.next = sieve->first, .source_size = filter->source_size};
    memcpy(entry->source, filter->source, filter->source_size);
    kept **link = &entry->next;
    for (size_t count = 1; *link && count < MASKS_KEPT; count++)
        link = &(*link)->next;
    forget_from(link);
    return sieve->first = entry;
}

static void keep(const akin_sifting *self) {
    kept *entry = look_up(self->sieve, self->filter);
    entry = entry ? entry : add_entry(self->sieve, self->filter);
    if (!entry || entry->version >= self->view->version)
        return;
    akin_mask_release(entry->mask);
    entry->mask = akin_mask_hold(self->mask);
    entry->version = self->view->version;
}

static akin_status begin(akin_sifting *self, akin_error *err) {
    const kept *entry = look_up(self->sieve, self->filter);
    bool helps = entry && entry->version <= self->view->version;
    self->known_version = helps ? entry->version : 0;
    AKIN_TRY(akin_mask_new(self->view->live->tiles, helps ? entry->mask : NULL, &self->mask, err));
    akin_mask_intersect(self->mask, self->view->live);
    return akin_matcher_new(self->filter, self->view->heap->budget, &self->matcher, err);
}

akin_status akin_sifting_step(akin_sifting *sifting, akin_error *err) {
    const akin_view *view = sifting->view;
    if (!sifting->mask)
        AKIN_TRY(begin(sifting, err));
    while (sifting->page < view->page_count &&
           view->pages[sifting->page]->version <= sifting->known_version)
        sifting->page++;
    if (sifting->page == view->page_count) {
        akin_mask_seal(sifting->mask);
        keep(sifting);
        sifting->done = true;
        return AKIN_OK;
    }
    akin_page *page = view->pages[sifting->page];
    const akin_page_bits *bits = akin_matcher_step(sifting->matcher, page);
    for (uint32_t row = 0; bits && row < page->count; row++)
        akin_mask_set(sifting->mask, page->rows[row].slot, akin_page_bit(bits, row));
    sifting->page += bits != NULL;
    return AKIN_OK;
}

void akin_sifting_destroy(akin_sifting *sifting) {
    akin_mask_release(sifting->mask);
    free(sifting->matcher);
    *sifting = (akin_sifting){0};
}
