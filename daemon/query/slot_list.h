/* Lists the rows of a view that are in a mask, in short steps on the loop. */
#pragma once

#include "daemon/store/filter/selection.h"

typedef enum { AKIN_NO_SLOT_LIST, AKIN_BY_ORDINAL, AKIN_BY_SLOT } akin_slot_list_order;

/* The caller sets the first three members, and leaves the rest at zero. */
typedef struct {
    akin_slot_list_order order;
    akin_snapshot snapshot; /* The caller holds it, and the mask. */
    const akin_mask *mask;

    akin_row_list list;
    /* In order of ordinal: each row's slot. In order of slot: the rows before each mask word. */
    uint32_t *slots;
    bool is_run; /* Each row's slot is its index in the list. */
    size_t page;
} akin_slot_list;

static inline size_t akin_slot_list_bytes(const akin_mask *mask) {
    return mask->rows * (sizeof(akin_row *) + sizeof(uint32_t)) + akin_mask_bytes(mask);
}

/* Destroy the list after a failure too. */
akin_status akin_slot_list_init(akin_slot_list *slot_list, akin_error *err);
/* Lists some more rows, and returns whether any are left. */
bool akin_slot_list_extend(akin_slot_list *slot_list);
/* Returns the index of a slot's row, in a list that is in order of slot. */
size_t akin_slot_list_index(const akin_slot_list *slot_list, uint32_t slot);
void akin_slot_list_destroy(akin_slot_list *slot_list);
