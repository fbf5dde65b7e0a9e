#include "daemon/store/filter/column_scan.h"

#include "daemon/util/free_list.h"

enum { STEP_QUOTA = 1 << 15, BLOCK_MASK_WORDS = AKIN_BLOCK_KEYS / 64 };

enum { TRANSLATING, LISTING, COMPILING, READING_POSTINGS, READING_KEYS, EXCEPTING, RUNNING };

size_t akin_column_scan_bytes(const akin_column_scan *scan) {
    return scan->plan->bytes + sizeof(akin_column_program) + 2 * akin_mask_bytes(scan->view->live);
}

static const akin_mask *rows_left(const akin_column_scan *self) {
    return self->mask ? self->mask : self->view->live;
}

/* Postings also have the slots of later views, whose masks may be longer. */
static bool has_slot(const akin_mask *mask, uint32_t slot) {
    return slot / 64 < akin_mask_words(mask) && akin_mask_has(mask, slot);
}

static void begin_cover(akin_column_scan *self, size_t node) {
    self->cover = (akin_cover){node, node, 0};
    self->postings = (akin_posting_list){0};
}

/* Returns whether a slot from the cover of a node passes that, including its negation. */
static inline bool covered_slot_passes(const akin_column_scan *self, uint32_t slot,
                                       bool is_certain) {
    const akin_column_test *test = &self->plan->tests[self->cover.root];
    return is_certain && test->is_exact
               ? !test->negated
               : akin_column_plan_passes(self->plan, self->cover.root, slot,
                                         is_certain ? self->cover.node : SIZE_MAX);
}

static akin_status add_slot(akin_deferral *deferred, uint32_t slot, akin_error *err) {
    if (deferred->list->count == deferred->capacity)
        AKIN_TRY(akin_deferral_reserve(deferred, 1, err));
    deferred->slots[deferred->list->count++] = slot;
    return AKIN_OK;
}

static akin_status translate(akin_column_scan *self, akin_error *err) {
    AKIN_TRY(akin_column_plan_translate(self->plan, err));
    if (self->plan->nodes_left)
        return AKIN_OK;
    const akin_column_test *root = self->plan->tests;
    if (self->among || (!root->negated && root->cover <= self->longest_list)) {
        self->stage = LISTING;
        const akin_slots_given *given = self->among ? self->among->list : NULL;
        if (given) {
            self->postings = (akin_posting_list){.at = given->slots, given->slots + given->count};
            self->cover.node = self->plan->predicate->node_count;
        }
        return akin_deferral_new_list(given ? given->count : root->cover, &self->deferred, err);
    }
    self->done = root->is_opaque;
    self->stage = COMPILING;
    if (!(self->program = akin_free_list_take_without_prefetch(sizeof *self->program)))
        return akin_fail(err, AKIN_EXHAUSTED, "no memory to run a filter");
    self->program->step_count = self->program->column_count = 0;
    return AKIN_OK;
}

/* The quick way for a lone test of a column with one key to a row. Its postings need no test until
 * a slot has changed, and give no slot twice. `place` counts the slots that this has listed. */
static void list_certain_postings(akin_column_scan *self) {
    const akin_column_test *root = self->plan->tests;
    if (!self->postings.is_pure || !root->state || root->state->column->longest_list > 1)
        return;
    akin_deferral *list = self->deferred;
    const uint64_t *live = self->view->live->words, *changed = self->postings.postings->changed;
    const bool has_changes = self->postings.postings->has_changes;
    const bool keeps_dead = self->defers; /* The pass tests each slot against the mask anyway. */
    const size_t words = akin_mask_words(self->view->live);
    const size_t room = akin_min(list->capacity - list->list->count, STEP_QUOTA);
    const uint32_t *at = self->postings.at;
    const uint32_t *end = at + akin_min((size_t)(self->postings.end - at), room);
    uint32_t *out = list->slots + list->list->count;
    size_t count = 0;
    for (; at < end; at++) {
        const uint32_t slot = *at;
        if (slot / 64 >= words || (has_changes && changed[slot / 64] >> slot % 64 & 1))
            break;
        out[count] = slot;
        count += keeps_dead || live[slot / 64] >> slot % 64 & 1;
    }
    self->plan->quota -= at - self->postings.at;
    self->postings.at = at;
    list->list->count += count;
    self->place += count;
}

static akin_status list_slots(akin_column_scan *self, akin_error *err) {
    akin_deferral *list = self->deferred;
    uint32_t slot;
    for (bool is_certain; !self->done && self->plan->quota-- > 0;) {
        list_certain_postings(self);
        if (!akin_posting_next(&self->postings, &slot, &is_certain))
            self->done = !akin_cover_next(self->plan, &self->cover, &self->postings);
        else if (has_slot(self->view->live, slot) && covered_slot_passes(self, slot, is_certain))
            AKIN_TRY(add_slot(list, slot, err));
    }
    if (self->done && self->place < list->list->count)
        list->list->count =
            akin_slots_distinct(&self->view->pool->slots, list->slots, list->list->count, NULL, 0);
    return AKIN_OK;
}

static akin_status begin_narrowing(akin_column_scan *self, int stage, bool starts_empty,
                                   akin_error *err) {
    const akin_mask *rows = rows_left(self);
    self->stage = stage;
    self->place = 0;
    self->plan->quota -= (akin_quota)akin_mask_words(rows) / 8;
    return akin_mask_new(rows->tiles, starts_empty ? NULL : rows, &self->narrowed, err);
}

static void end_narrowing(akin_column_scan *self) {
    akin_mask_release(self->mask);
    self->mask = self->narrowed;
    self->narrowed = NULL;
    self->stage = COMPILING;
}

/* Goes through the conjuncts, and stops at one that must narrow the mask. */
static akin_status compile(akin_column_scan *self, akin_error *err) {
    const akin_predicate *predicate = self->plan->predicate;
    for (size_t node; (node = akin_next_conjunct(predicate, self->node)) < predicate->node_count;) {
        const akin_column_test *test = &self->plan->tests[node];
        self->node = predicate->nodes[node].end;
        if ((self->defers || test->cover > self->rows / 8) &&
            akin_column_program_add(self->program, self->plan, node))
            continue;
        begin_cover(self, node);
        return test->cover == AKIN_NO_COVER
                   ? begin_narrowing(self, READING_KEYS, false, err)
                   : begin_narrowing(self, READING_POSTINGS, !test->negated, err);
    }
    self->done = !self->program->step_count;
    if (self->done)
        return AKIN_OK;
    akin_column_program_end(self->program);
    self->stage = EXCEPTING;
    self->place = 0;
    self->postings = (akin_posting_list){0};
    return akin_deferral_new_program(self->program, &self->deferred, err);
}

/* Postings of one key need no test until a slot has changed, and this is their quick way. */
static void read_certain_postings(akin_column_scan *self) {
    const akin_column_test *test = &self->plan->tests[self->cover.root];
    if (!self->postings.is_pure || !test->is_exact)
        return;
    const uint64_t *rows = rows_left(self)->words, *changed = self->postings.postings->changed;
    const uint32_t *at = self->postings.at, *first = at;
    const uint32_t *end = at + akin_min((size_t)(self->postings.end - at), STEP_QUOTA);
    const size_t words = akin_mask_words(self->narrowed);
    const bool negated = test->negated;
    uint64_t *out = self->narrowed->words;
    for (; at < end && *at / 64 < words; at++) {
        const uint64_t bit = (uint64_t)1 << *at % 64;
        const size_t word = *at / 64;
        if (changed[word] & bit)
            break;
        out[word] = negated ? out[word] & ~bit : out[word] | (rows[word] & bit);
    }
    self->postings.at = at;
    self->plan->quota -= at - first;
}

/* The same for a common key, a word at a time. */
static void read_bitmap(akin_column_scan *self) {
    enum { WORDS_AT_ONCE = 64 };
    const akin_column_test *test = &self->plan->tests[self->cover.root];
    const akin_postings *postings = self->postings.postings;
    const uint64_t *rows = rows_left(self)->words, *bitmap = self->postings.bitmap;
    const uint64_t *changed = postings->changed;
    const uint64_t doubted = test->is_exact ? 0 : UINT64_MAX,
                   certain = test->negated ? 0 : ~doubted;
    const size_t words = akin_min(akin_mask_words(self->narrowed), postings->slot_end / 64);
    const size_t end = akin_min(
        self->place + (self->plan->row_keys < STEP_QUOTA / 1024 ? WORDS_AT_ONCE : 1), words);
    uint64_t *out = self->narrowed->words;
    for (size_t i = self->place; i < end; i++) {
        const uint64_t slots = bitmap[i] & rows[i], unsure = slots & (changed[i] | doubted);
        out[i] = (out[i] & ~slots) | ((slots ^ unsure) & certain);
        if (unsure)
            out[i] |= akin_column_plan_test(self->plan, self->cover.root, i, unsure, SIZE_MAX);
    }
    self->plan->quota -= (akin_quota)(end - self->place);
    self->place = end;
    if (end < words)
        return;
    self->place = 0;
    self->postings.at = self->postings.end;
    self->postings.bitmap = NULL;
}

static void read_postings(akin_column_scan *self) {
    const akin_mask *rows = rows_left(self);
    uint32_t slot;
    for (bool is_certain; self->plan->quota-- > 0;) {
        if (self->postings.bitmap && self->plan->row_keys < STEP_QUOTA / 64) {
            read_bitmap(self);
            continue;
        }
        read_certain_postings(self);
        if (akin_posting_next(&self->postings, &slot, &is_certain)) {
            if (has_slot(rows, slot))
                akin_mask_set(self->narrowed, slot, covered_slot_passes(self, slot, is_certain));
        } else if (!akin_cover_next(self->plan, &self->cover, &self->postings)) {
            end_narrowing(self);
            return;
        }
    }
}

/* Tests a word of the mask at a time, unless long lists could make that take too long. */
static void read_keys(akin_column_scan *self) {
    const size_t end = akin_view_slots(self->view);
    const size_t width = self->plan->row_keys < STEP_QUOTA / 64 ? 64 : 1;
    for (; self->place < end && self->plan->quota-- > 0; self->place += width) {
        uint64_t *word = &self->narrowed->words[self->place / 64];
        const uint64_t slots = *word & UINT64_MAX >> (64 - width) << self->place % 64;
        if (slots)
            *word ^= slots ^ akin_column_plan_test(self->plan, self->cover.root, self->place / 64,
                                                   slots, SIZE_MAX);
    }
    if (self->place == end)
        end_narrowing(self);
}

/* Excludes the rows that the program passes only because it cannot read them. */
static akin_status test_exceptions(akin_column_scan *self, akin_error *err) {
    uint32_t slot;
    for (bool is_certain; self->plan->quota-- > 0;) {
        if (akin_posting_next(&self->postings, &slot, &is_certain)) {
            if (has_slot(rows_left(self), slot) &&
                !akin_column_plan_passes(self->plan, 0, slot, SIZE_MAX))
                AKIN_TRY(add_slot(self->deferred, slot, err));
        } else if (self->place < self->program->column_count) {
            if (self->program->has_exceptions[self->place])
                self->postings = akin_column_exceptions(self->program->columns[self->place]);
            self->place++;
        } else {
            self->done = self->defers;
            return self->done ? AKIN_OK : begin_narrowing(self, RUNNING, false, err);
        }
    }
    return AKIN_OK;
}

static void run_program(akin_column_scan *self) {
    const akin_deferred_filter *filter = &self->deferred->filter;
    akin_key_blocks columns[AKIN_PROGRAM_COLUMNS];
    for (size_t i = 0; i < filter->column_count; i++)
        columns[i] = filter->columns[i]->blocks;
    const size_t end = akin_mask_words(self->narrowed);
    for (; self->place < end && self->plan->quota > 0; self->place += BLOCK_MASK_WORDS) {
        uint64_t *words = self->narrowed->words + self->place, any = 0;
        const size_t count = akin_min(BLOCK_MASK_WORDS, end - self->place);
        for (size_t i = 0; i < count; i++)
            any |= words[i];
        self->plan->quota -= any ? (akin_quota)filter->step_count * AKIN_BLOCK_KEYS / 4 : 16;
        if (!any) /* A draft's columns may have no block here. */
            continue;
        uint32_t halves[AKIN_BLOCK_WORDS];
        akin_run_program(filter->steps, (uint32_t)filter->step_count, columns,
                         (uint32_t)(2 * self->place), halves);
        for (size_t i = 0; i < count; i++)
            words[i] &= halves[2 * i] | (uint64_t)halves[2 * i + 1] << 32;
    }
    if (self->place < end)
        return;
    for (size_t i = 0; i < filter->exclude.count; i++)
        akin_mask_set(self->narrowed, filter->exclude.slots[i], false);
    end_narrowing(self);
    akin_deferral_release(self->deferred);
    self->deferred = NULL;
    self->done = true;
}

akin_status akin_column_scan_step(akin_column_scan *scan, akin_error *err) {
    for (scan->plan->quota = STEP_QUOTA; !scan->done && scan->plan->quota > 0;) {
        switch (scan->stage) {
        case TRANSLATING:
            AKIN_TRY(translate(scan, err));
            break;
        case LISTING:
            AKIN_TRY(list_slots(scan, err));
            break;
        case COMPILING:
            AKIN_TRY(compile(scan, err));
            break;
        case READING_POSTINGS:
            read_postings(scan);
            break;
        case READING_KEYS:
            read_keys(scan);
            break;
        case EXCEPTING:
            AKIN_TRY(test_exceptions(scan, err));
            break;
        default:
            run_program(scan);
        }
    }
    if (scan->done && scan->mask)
        akin_mask_seal(scan->mask);
    return AKIN_OK;
}

void akin_column_scan_destroy(akin_column_scan *scan) {
    if (!scan->plan)
        return;
    akin_column_plan_free(scan->plan);
    akin_mask_release(scan->mask);
    akin_mask_release(scan->narrowed);
    akin_deferral_release(scan->deferred);
    akin_free_list_give_sized(scan->program, sizeof *scan->program);
    *scan = (akin_column_scan){0};
}
