#include "daemon/store/write/change.h"

#include "protocol/text.h"

static size_t bytes_for(size_t count) {
    return sizeof(akin_change) + count * sizeof(akin_row);
}

akin_status akin_change_new(akin_change_kind kind, size_t count, akin_budget *budget,
                            akin_change **out, akin_error *err) {
    void *memory;
    AKIN_TRY(
        akin_budget_take(budget, akin_change_budget_use(kind), bytes_for(count), &memory, err));
    akin_change *change = *out = memory;
    change->kind = kind;
    change->count = change->capacity = count;
    return AKIN_OK;
}

akin_status akin_change_set_predicate(akin_change *change, akin_predicate *where,
                                      akin_budget *budget, akin_error *err) {
    akin_status status =
        akin_budget_count(budget, AKIN_TO_RECOVER, akin_predicate_bytes(where), err);
    if (status == AKIN_OK)
        change->where = where;
    else
        akin_predicate_free(where);
    return status;
}

akin_status akin_change_borrow(akin_change *change, const akin_budget *budget,
                               const akin_account *connection, akin_error *err) {
    size_t used = akin_budget_spent(budget);
    if (!change)
        return AKIN_OK;
    change->lender = connection->parent;
    change->bytes = change->where ? akin_predicate_bytes(change->where) : 0;
    for (size_t i = 0; i < change->count; i++)
        change->bytes += sizeof(akin_row) + akin_row_record_bytes(&change->rows[i]);
    if (used <= budget->limit || akin_change_budget_use(change->kind) != AKIN_TO_RECOVER)
        return AKIN_OK;
    size_t bytes = akin_min(change->bytes, used - budget->limit);
    AKIN_TRY(akin_account_check(connection, bytes, bytes, err));
    change->borrowed = bytes;
    akin_account_add(change->lender, bytes);
    return AKIN_OK;
}

akin_status akin_change_borrow_to_merge(akin_change *change, const akin_budget *budget,
                                        size_t bytes, akin_error *err) {
    if (akin_budget_spent(budget) <= budget->limit)
        return AKIN_OK;
    /* Half of request memory is left to others. One row always fits, so that a full store can
     * shrink. */
    if (change->borrowed_to_merge &&
        akin_account_used(change->lender) + bytes > change->lender->limit / 2)
        return akin_fail(err, AKIN_EXHAUSTED,
                         "out of memory for ids and attributes: the updated rows do not fit in %s "
                         "beside the old ones; update fewer rows at once, or raise "
                         "memory.attributes",
                         akin_text_bytes(budget->limit).text);
    change->borrowed_to_merge += bytes;
    akin_account_add(change->lender, bytes);
    return AKIN_OK;
}

void akin_change_return_merge_loan(akin_change *change) {
    akin_account_release(change->lender, change->borrowed_to_merge);
    change->borrowed_to_merge = 0;
}

void akin_change_free(akin_change *change, akin_budget *budget) {
    if (!change)
        return;
    for (size_t i = 0; i < change->count; i++)
        akin_record_release(change->rows[i].record, budget);
    if (change->where)
        budget->used -= akin_predicate_bytes(change->where);
    akin_predicate_free(change->where);
    akin_account_release(change->lender, change->borrowed + change->borrowed_to_merge);
    akin_budget_give_back(budget, change, bytes_for(change->capacity));
}

void akin_changes_free_some(akin_change **list, akin_page_pool *pool) {
    akin_change *change = *list;
    for (size_t bytes = 0; change->count && bytes < AKIN_FREED_AT_ONCE;) {
        const akin_row *row = &change->rows[--change->count];
        bytes += akin_row_freeing_cost(row);
        if (change->count < change->stored)
            akin_slots_release(&pool->slots, row->slot);
        akin_record_release(row->record, pool->budget);
    }
    if (change->count)
        return;
    *list = change->next;
    akin_change_free(change, pool->budget);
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
