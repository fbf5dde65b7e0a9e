#include "daemon/engine/search/batch.h"

static uint32_t index_of(akin_batch *batch, const akin_mask *mask) {
    size_t index = batch->shape.masks;
    while (index && batch->masks[index - 1] != mask)
        index--;
    if (index)
        return (uint32_t)index - 1;
    batch->masks[batch->shape.masks] = mask;
    return (uint32_t)batch->shape.masks++;
}

size_t akin_batch_find_column(const akin_batch *batch, const akin_key_column *column) {
    size_t index = 0;
    while (index < batch->shape.columns && (batch->columns[index]->identity != column->identity ||
                                            batch->columns[index]->serial != column->serial))
        index++;
    return index;
}

static void add_filter(akin_batch *batch, size_t entry, const akin_deferred_filter *filter) {
    akin_batch_shape *shape = &batch->shape;
    shape->filtered_queries++;
    shape->list_queries += filter->only.slots != NULL;
    if (entry && akin_filter_of_entry(batch->entries[entry - 1]) == filter &&
        batch->mask_of[entry - 1] == batch->mask_of[entry]) {
        batch->filter_of[entry] = batch->filter_of[entry - 1];
        return;
    }
    batch->filter_of[entry] = (uint32_t)shape->filters;
    batch->first_with_filter[shape->filters++] = (uint32_t)entry;
    size_t slots = akin_deferred_slots(filter).count;
    shape->most_slots = akin_max(shape->most_slots, slots);
    shape->filter_bytes += akin_round_up(slots, 2) * sizeof(uint32_t) +
                           filter->step_count * sizeof *filter->steps +
                           filter->column_count * sizeof(akin_key_blocks);
    for (size_t i = 0; i < filter->column_count; i++) {
        if (akin_batch_find_column(batch, filter->columns[i]) < shape->columns)
            continue;
        batch->columns[shape->columns++] = filter->columns[i];
        shape->filter_bytes += filter->columns[i]->block_count * sizeof(uint64_t *);
    }
}

void akin_batch_add(akin_batch *batch, akin_search_job *job, size_t query, const akin_mask *mask,
                    const akin_attempt *attempt) {
    akin_batch_shape *shape = &batch->shape;
    size_t entry = shape->queries++;
    batch->entries[entry] = (akin_batch_entry){job, query};
    batch->mask_of[entry] = index_of(batch, mask);
    batch->hits_at[entry] = (uint32_t)shape->hits;
    batch->hits_at[entry + 1] = (uint32_t)(shape->hits += job->k);
    const akin_deferred_filter *filter = akin_filter_of_entry(batch->entries[entry]);
    if (filter)
        add_filter(batch, entry, filter);
    size_t rows = filter && filter->only.slots ? filter->only.count : mask->rows;
    shape->masked_rows += rows;
    shape->most_rows = akin_max(shape->most_rows, rows);
    shape->longest_list = akin_max(shape->longest_list, attempt->least_list_length);
    shape->least_k = entry ? akin_min(shape->least_k, job->k) : job->k;
    shape->k = akin_max(shape->k, job->k);
    shape->fields |= job->fields;
    shape->strategy = attempt->strategy;
    shape->has_retries |= attempt->has_given_up;

    akin_range range = job->ranges ? job->ranges[query] : (akin_range){.ceiling = UINT64_MAX};
    range.threshold = akin_max(range.threshold, attempt->proved);
    range.has_misguessed = attempt->has_misguessed;
    batch->ranges[entry] = range;
    shape->has_ranges |= job->ranges || attempt->proved || attempt->has_misguessed;
    shape->wants_best_k |= !range.wants_all;
    shape->first_slot =
        entry && shape->first_slot < range.first_slot ? shape->first_slot : range.first_slot;
    if (!shape->live || job->live->tiles > shape->live->tiles)
        shape->live = job->live;
}

bool akin_batch_is_one_run(const akin_batch *batch) {
    const akin_batch_entry *first = batch->entries, *last = first + batch->shape.queries - 1;
    return first->job == last->job && last->query - first->query == (size_t)(last - first);
}

void akin_batch_copy_queries(const akin_batch *batch, char *to) {
    for (const akin_batch_entry *entry = batch->entries;
         entry < batch->entries + batch->shape.queries; entry++) {
        akin_input query = akin_input_slice(&entry->job->queries, entry->query, 1);
        to = mempcpy(to, akin_address(query.values), akin_input_row_bytes(&query));
    }
}

void akin_batch_copy_masks(const akin_batch *batch, char *to) {
    size_t pitch = akin_mask_bytes(batch->shape.live);
    for (size_t i = 0; i < batch->shape.masks; i++, to += pitch) {
        size_t bytes = akin_mask_bytes(batch->masks[i]);
        memset(mempcpy(to, batch->masks[i]->words, bytes), 0, pitch - bytes);
    }
}
