/* The rows of a view that a mask shows, listed in turns. */
#pragma once

#include "daemon/store/filter/selection.h"

typedef enum { AKIN_NO_ROSTER, AKIN_BY_RANK, AKIN_BY_SLOT } akin_roster_order;

/* The caller sets the first five, and leaves the rest at zero. */
typedef struct akin_roster {
    akin_roster_order order;
    akin_snapshot snapshot; /* Lent. */
    const akin_mask *mask;
    const akin_patron *patron; /* If it withdraws, `done` comes early. */
    void (*done)(struct akin_roster *roster);

    akin_row_list list;
    uint32_t *slots; /* By rank: those of the list. By slot: how many precede each mask word. */
    bool is_run;     /* Each row's slot is its place in the list. */
    size_t page;
    akin_chore chore;
} akin_roster;

static inline size_t akin_roster_bytes(const akin_mask *mask) {
    return mask->rows * (sizeof(akin_row *) + sizeof(uint32_t)) + akin_mask_bytes(mask);
}

/* After a success `done` follows, perhaps at once. Destroy it after a failure too. */
akin_status akin_roster_start(akin_roster *roster, akin_error *err);
/* In a roster by slot. */
size_t akin_roster_place(const akin_roster *roster, uint32_t slot);
void akin_roster_destroy(akin_roster *roster);
