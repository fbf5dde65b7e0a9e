#include "daemon/query/field_masks.h"

#include <stdlib.h>

enum { MOST_CACHED_MASKS = 64 };

static size_t cache_capacity(const akin_mask *rows) {
    size_t fitting = AKIN_PASS_MASK_BYTES / akin_max(akin_mask_bytes(rows), 1);
    return akin_min(akin_max(fitting, 1), MOST_CACHED_MASKS);
}

size_t akin_field_masks_bytes(const akin_collection *collection, const akin_mask *rows,
                              size_t queries) {
    const akin_spec *spec = &collection->spec;
    size_t rules = akin_spec_is_plain(spec) ? 0 : (size_t)1 << spec->fields.count;
    return akin_min(akin_min(queries, rules), cache_capacity(rows)) * akin_mask_bytes(rows);
}

/* Returns those of the fields that every row has. */
static unsigned find_universal(const akin_field_masks *self, unsigned fields) {
    for (size_t word = 0;
         (fields & self->slots->ever_missing) && word < akin_mask_words(self->rows); word++) {
        uint64_t rows = self->rows->words[word];
        for (unsigned rest = rows ? fields : 0; rest; rest &= rest - 1)
            if (rows & ~akin_slots_with_field(self->slots, word, akin_lowest_bit(rest)))
                fields &= ~(1u << akin_lowest_bit(rest));
    }
    return fields;
}

void akin_field_masks_init(akin_field_masks *masks, const akin_collection *collection,
                           akin_mask *rows, const double *weights, bool is_mutual) {
    const akin_field_list *fields = &collection->spec.fields;
    *masks = (akin_field_masks){&collection->pool.slots, rows, .is_mutual = is_mutual};
    for (unsigned field = 0; field < fields->count; field++) {
        unsigned bit = weights[field] > 0 ? 1u << field : 0;
        masks->weighted |= bit;
        masks->l2 |= fields->of[field].metric == AKIN_L2 ? bit : 0;
    }
    masks->universal = find_universal(masks, is_mutual ? masks->weighted : masks->l2);
}

/* The rule leaves out what all rows satisfy, so that more queries share a rule. A query with no
 * weighted field would score 0 with every row, which beats any distance, so it then has no hits. */
static akin_field_rule rule_for(const akin_field_masks *self, unsigned query_fields) {
    unsigned queried = query_fields & self->weighted;
    bool must_share = self->is_mutual || self->l2;
    bool all_share = self->is_mutual ? queried & (self->l2 | self->universal) : queried;
    bool needs_any = must_share && !all_share;
    return (akin_field_rule){.all = queried & self->l2 & ~self->universal,
                             .none = self->is_mutual ? self->l2 & ~queried : 0,
                             .any = needs_any ? queried : 0,
                             .needs_any = needs_any};
}

static bool are_equal(akin_field_rule a, akin_field_rule b) {
    return a.all == b.all && a.none == b.none && a.any == b.any && a.needs_any == b.needs_any;
}

/* Returns a bit for each of a mask word's 64 slots, set if its row passes the rule. */
static uint64_t apply_rule(akin_field_rule rule, const akin_slots *slots, size_t word) {
    uint64_t passing = UINT64_MAX, sharing = rule.needs_any ? 0 : UINT64_MAX;
    for (unsigned rest = rule.all; rest; rest &= rest - 1)
        passing &= akin_slots_with_field(slots, word, akin_lowest_bit(rest));
    for (unsigned rest = rule.none; rest; rest &= rest - 1)
        passing &= ~akin_slots_with_field(slots, word, akin_lowest_bit(rest));
    for (unsigned rest = rule.any; rest; rest &= rest - 1)
        sharing |= akin_slots_with_field(slots, word, akin_lowest_bit(rest));
    return passing & sharing;
}

static akin_status make_mask(const akin_field_masks *self, akin_field_rule rule, akin_mask **out,
                             akin_error *err) {
    AKIN_TRY(akin_mask_new(self->rows->tiles, self->rows, out, err));
    uint64_t *words = (*out)->words;
    for (size_t word = 0; word < akin_mask_words(self->rows); word++)
        if (words[word])
            words[word] &= apply_rule(rule, self->slots, word);
    akin_mask_seal(*out);
    return AKIN_OK;
}

akin_status akin_field_masks_get(akin_field_masks *masks, unsigned query_fields, akin_mask **out,
                                 akin_error *err) {
    akin_field_rule rule = rule_for(masks, query_fields);
    if (are_equal(rule, (akin_field_rule){0})) {
        *out = akin_mask_hold(masks->rows);
        return AKIN_OK;
    }
    size_t capacity = masks->capacity = cache_capacity(masks->rows);
    for (size_t i = 0; i < akin_min(masks->made, capacity); i++) {
        if (are_equal(rule, masks->cache[i].rule)) {
            *out = akin_mask_hold(masks->cache[i].mask);
            return AKIN_OK;
        }
    }
    if (!masks->cache && !(masks->cache = calloc(capacity, sizeof *masks->cache)))
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for the masks of missing fields");
    AKIN_TRY(make_mask(masks, rule, out, err));
    size_t oldest = masks->made++ % capacity;
    akin_mask_release(masks->cache[oldest].mask);
    masks->cache[oldest].rule = rule;
    masks->cache[oldest].mask = akin_mask_hold(*out);
    return AKIN_OK;
}

void akin_field_masks_destroy(akin_field_masks *masks) {
    for (size_t i = 0; masks->cache && i < masks->capacity; i++)
        akin_mask_release(masks->cache[i].mask);
    free(masks->cache);
    *masks = (akin_field_masks){0};
}
