#include "daemon/store/filter/deferral.h"

#include "daemon/util/free_list.h"
#include "protocol/common.h"

#include <stdlib.h>
#include <string.h>

static akin_status no_memory(akin_error *err) {
    return akin_fail(err, AKIN_EXHAUSTED, "no memory for a filter");
}

static size_t own_bytes(size_t steps, size_t columns) {
    return sizeof(akin_deferral) + steps * sizeof(akin_filter_step) + columns * sizeof(void *);
}

akin_status akin_deferral_new_program(const akin_column_program *program, akin_deferral **out,
                                      akin_error *err) {
    const size_t steps = program ? program->step_count : 0,
                 columns = program ? program->column_count : 0;
    akin_deferral *self = akin_free_list_take(own_bytes(steps, columns));
    if (!self)
        return no_memory(err);
    akin_filter_step *own_steps = (akin_filter_step *)(self + 1);
    const akin_key_column **own_columns = (const akin_key_column **)(own_steps + steps);
    for (size_t i = 0; i < steps; i++)
        own_steps[i] = program->steps[i];
    for (size_t i = 0; i < columns; i++)
        own_columns[i] = &akin_column_hold(program->columns[i])->keys;
    *self = (akin_deferral){
        {.steps = own_steps, .step_count = steps, .columns = own_columns, .column_count = columns},
        .references = 1,
        .list = &self->filter.exclude};
    *out = self;
    return AKIN_OK;
}

akin_status akin_deferral_new_list(size_t capacity, akin_deferral **out, akin_error *err) {
    akin_deferral *self;
    AKIN_TRY(akin_deferral_new_program(NULL, &self, err));
    self->list = &self->filter.only;
    akin_status status = akin_deferral_reserve(self, capacity + 1, err);
    if (status == AKIN_OK)
        *out = self;
    else
        akin_deferral_release(self);
    return status;
}

akin_status akin_deferral_reserve(akin_deferral *deferral, size_t more, akin_error *err) {
    const size_t count = deferral->list->count;
    if (count + more <= deferral->capacity)
        return AKIN_OK;
    const size_t capacity = count + akin_max(more, count / 2);
    uint32_t *slots = deferral->slots ? reallocarray(deferral->slots, capacity, sizeof *slots)
                                      : akin_free_list_take(capacity * sizeof *slots);
    if (!slots)
        return no_memory(err);
    deferral->list->slots = deferral->slots = slots;
    deferral->capacity = capacity;
    return AKIN_OK;
}

void akin_deferral_keep(akin_deferral *deferral, const akin_mask *mask) {
    size_t kept = 0;
    for (size_t i = 0; i < deferral->list->count; i++)
        if (akin_mask_has(mask, deferral->slots[i]))
            deferral->slots[kept++] = deferral->slots[i];
    deferral->list->count = kept;
}

void akin_deferral_release(akin_deferral *deferral) {
    if (!deferral || --deferral->references)
        return;
    for (size_t i = 0; i < deferral->filter.column_count; i++)
        akin_column_release(AKIN_CONTAINER(deferral->filter.columns[i], akin_column_state, keys));
    if (deferral->slots)
        akin_free_list_give(deferral->slots);
    akin_free_list_give_sized(
        deferral, own_bytes(deferral->filter.step_count, deferral->filter.column_count));
}
