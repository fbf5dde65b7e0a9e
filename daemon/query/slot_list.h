/* The rows of a view that a mask shows, listed in turns. */
#pragma once

#include "daemon/store/filter/selection.h"

typedef enum { AKIN_NO_SLOT_LIST, AKIN_BY_ORDINAL, AKIN_BY_SLOT } akin_slot_list_order;

/* The caller sets the first five, and leaves the rest at zero. */
typedef struct akin_slot_list {
    akin_slot_list_order order;
    akin_snapshot snapshot; /* Lent. */
    const akin_mask *mask;
    const akin_requester *requester; /* If it withdraws, `done` comes early. */
    void (*done)(struct akin_slot_list *slot_list);

    akin_row_list list;
    uint32_t *slots; /* By ordinal: those of the list. By slot: how many precede each mask word. */
    bool is_run;     /* Each row's slot is its place in the list. */
    size_t page;
    akin_loop_task loop_task;
} akin_slot_list;

static inline size_t akin_slot_list_bytes(const akin_mask *mask) {
    return mask->rows * (sizeof(akin_row *) + sizeof(uint32_t)) + akin_mask_bytes(mask);
}

/* After a success `done` follows, perhaps at once. Destroy it after a failure too. */
akin_status akin_slot_list_start(akin_slot_list *slot_list, akin_error *err);
/* In a slot list by slot. */
size_t akin_slot_list_place(const akin_slot_list *slot_list, uint32_t slot);
void akin_slot_list_destroy(akin_slot_list *slot_list);
