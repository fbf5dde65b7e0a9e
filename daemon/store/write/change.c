#include "daemon/store/write/change.h"

static size_t bytes_for(size_t count) {
    return sizeof(akin_change) + count * sizeof(akin_row);
}

akin_status akin_change_new(akin_change_kind kind, size_t count, akin_budget *budget,
                            akin_change **out, akin_error *err) {
    void *memory;
    AKIN_TRY(akin_budget_take(budget, akin_use_of(kind), bytes_for(count), &memory, err));
    akin_change *change = *out = memory;
    change->kind = kind;
    change->count = change->capacity = count;
    return AKIN_OK;
}

void akin_change_set_condition(akin_change *change, akin_condition *where, akin_budget *budget) {
    change->where = where;
    budget->used += akin_condition_bytes(where);
}

void akin_changes_free(akin_change *changes, akin_budget *budget, akin_heap *heap) {
    for (akin_change *change = changes, *next; change; change = next) {
        next = change->next;
        for (size_t i = 0; i < change->stored; i++)
            akin_slots_release(&heap->slots, change->rows[i].slot);
        for (size_t i = 0; i < change->count; i++)
            akin_record_release(change->rows[i].record, budget);
        if (change->where)
            budget->used -= akin_condition_bytes(change->where);
        akin_condition_free(change->where);
        akin_budget_give_back(budget, change, bytes_for(change->capacity));
    }
}

akin_status akin_check_id_kind(const char *name, const akin_view *view, akin_id_kind ids,
                               akin_error *err) {
    if (view->ids == AKIN_IDS_UNDECIDED || view->ids == (ids ? ids : AKIN_IDS_INTEGER))
        return AKIN_OK;
    if (ids == AKIN_IDS_UNDECIDED)
        return akin_fail(err, AKIN_INVALID, "\"%s\" has string ids, so give every row an id", name);
    return akin_fail(err, AKIN_INVALID, "\"%s\" has %s ids, but these are %ss; send them as %ss",
                     name, akin_id_kind_name(view->ids), akin_id_kind_name(ids),
                     akin_id_kind_name(view->ids));
}
