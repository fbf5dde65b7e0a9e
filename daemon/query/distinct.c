#include "daemon/query/distinct.h"

#include "daemon/store/data/path.h"

#include <stdlib.h>

enum { STEP_QUOTA = 8192, HIT_COST = 16 };

/* The tree is a treap: ordered by value, and kept shallow by a heap order on random priorities. */
typedef struct node {
    akin_datum value;
    struct node *parent, *children[2];
    uint32_t priority;
} node;

struct akin_distinct {
    const akin_view *view;
    akin_datum path;
    akin_groups_found *found;
    akin_hit_list hits;
    size_t k, per_group;
    size_t known; /* The groups that `found` had at first. Each one's best hit is read again. */
    size_t next;  /* The index of the next hit, counting those best hits and then `hits`. */
    akin_quota quota;

    /* Where the work on the next hit resumes, if the quota has run out in the middle of it. */
    enum { BEFORE_ROW, READING_ROW, DESCENDING } stage;
    akin_walk walk;
    akin_datum value;
    node *parent, **place;
    akin_comparison comparison;

    uint32_t random;
    node *root;
    size_t count, full_groups;
    node nodes[]; /* One for each group of `found`, in its order. */
};

size_t akin_distinct_bytes(size_t k) {
    return sizeof(akin_distinct) + k * (sizeof(node) + sizeof(akin_datum)) +
           akin_min(k * AKIN_KIB, 2 * AKIN_OTHERS_SOURCE_BYTES);
}

static akin_status no_memory(akin_error *err) {
    return akin_fail(err, AKIN_EXHAUSTED, "no memory to group hits");
}

akin_status akin_distinct_new(const akin_view *view, akin_datum path, size_t k, size_t per_group,
                              akin_distinct **out, akin_error *err) {
    akin_distinct *self = *out = malloc(sizeof *self + k * sizeof(node));
    if (!self)
        return no_memory(err);
    self->view = view;
    self->path = path;
    self->random = 1;
    self->root = NULL;
    self->count = 0;
    self->k = k;
    self->per_group = per_group;
    return AKIN_OK;
}

void akin_distinct_begin(akin_distinct *distinct, akin_groups_found *found, size_t k,
                         akin_hit_list hits) {
    distinct->found = found;
    distinct->hits = hits;
    distinct->k = k;
    distinct->known = found->count;
    distinct->next = distinct->count = distinct->full_groups = 0;
    distinct->stage = BEFORE_ROW;
    distinct->root = NULL;
}

static akin_hit next_hit(const akin_distinct *self) {
    return self->next < self->known ? self->found->hits[self->next * self->per_group]
                                    : self->hits.hits[self->next - self->known];
}

static void rotate_up(akin_distinct *self, node *child) {
    node *parent = child->parent, *above = parent->parent;
    bool side = parent->children[1] == child;
    node *inner = parent->children[side] = child->children[!side];
    if (inner)
        inner->parent = parent;
    child->children[!side] = parent;
    parent->parent = child;
    child->parent = above;
    *(above ? &above->children[above->children[1] == parent] : &self->root) = child;
}

static bool is_full(const akin_distinct *self, const node *group) {
    return self->found->sizes[group - self->nodes] == self->per_group;
}

/* Adds the next hit to a group, unless an earlier round has. */
static void add_hit(akin_distinct *self, const node *group) {
    size_t index = (size_t)(group - self->nodes);
    akin_hit *hits = self->found->hits + index * self->per_group;
    uint32_t *size = &self->found->sizes[index];
    if (is_full(self, group) || (*size && next_hit(self) >= hits[*size - 1]))
        return;
    hits[(*size)++] = next_hit(self);
    self->full_groups += is_full(self, group);
}

static void add_value(akin_distinct *self) {
    self->random ^= self->random << 13;
    self->random ^= self->random >> 17;
    self->random ^= self->random << 5;
    node *added = *self->place = &self->nodes[self->count];
    *added = (node){self->value, self->parent, .priority = self->random};
    while (added->parent && added->parent->priority < added->priority)
        rotate_up(self, added);
    if (self->count++ < self->known) {
        self->full_groups += is_full(self, added);
        return;
    }
    self->found->sizes[self->found->count++] = 0;
    add_hit(self, added);
}

/* Reads the row's first value that is not null. Returns false if the quota runs out. */
static bool read_value(akin_distinct *self) {
    akin_walk_outcome outcome;
    do
        outcome = akin_walk_next(&self->walk, &self->quota, &self->value);
    while (outcome == AKIN_WALK_VALUE && self->value.kind == AKIN_NULL);
    if (outcome == AKIN_WALK_ENDED)
        self->value = (akin_datum){0};
    return outcome != AKIN_WALK_PAUSED;
}

/* Adds the hit to the group of its value, which may be new. Returns false if the quota runs out. */
static bool place_value(akin_distinct *self) {
    for (node *at; (at = *self->place);) {
        int order;
        if (self->quota <= 0 || !akin_compare_in_steps(&self->comparison, &self->value, &at->value,
                                                       true, &self->quota, &order))
            return false;
        if (order == 0) {
            add_hit(self, at);
            return true;
        }
        self->parent = at;
        self->place = &at->children[order > 0];
    }
    if (self->count < self->k)
        add_value(self);
    return true;
}

/* Returns whether the next hit has been dealt with. */
static bool take_hit(akin_distinct *self) {
    if (self->stage == BEFORE_ROW) {
        akin_walk_row(&self->walk, akin_view_find(self->view, akin_hit_ordinal(next_hit(self))),
                      &self->path);
        self->quota -= HIT_COST;
        self->stage = READING_ROW;
    }
    if (self->stage == READING_ROW) {
        if (!read_value(self))
            return false;
        self->value = akin_comparable_at(&self->path, &self->value);
        self->comparison.depth = 0;
        self->parent = NULL;
        self->place = &self->root;
        self->stage = DESCENDING;
    }
    return place_value(self);
}

bool akin_distinct_is_full(const akin_distinct *distinct) {
    return distinct->full_groups == distinct->k;
}

bool akin_distinct_step(akin_distinct *distinct) {
    distinct->quota = STEP_QUOTA;
    for (; !akin_distinct_is_full(distinct) &&
           distinct->next < distinct->known + distinct->hits.count;
         distinct->next++) {
        if (distinct->quota <= 0 || !take_hit(distinct))
            return true;
        distinct->stage = BEFORE_ROW;
    }
    return false;
}

/* Lists the values of the groups that are full, or of those that are not. */
static akin_datum *list_in_order(const akin_distinct *self, const node *at, bool full,
                                 akin_datum *to) {
    for (; at; at = at->children[1]) {
        to = list_in_order(self, at->children[0], full, to);
        if (is_full(self, at) == full)
            *to++ = at->value;
    }
    return to;
}

akin_status akin_distinct_addable_rows(const akin_distinct *distinct, akin_predicate **out,
                                       akin_error *err) {
    akin_datum *values = calloc(distinct->count + 1, sizeof *values);
    if (!values)
        return no_memory(err);
    bool has_k_groups = distinct->count && distinct->count == distinct->k;
    size_t count =
        (size_t)(list_in_order(distinct, distinct->root, !has_k_groups, values) - values);
    return akin_predicate_new_groups(&distinct->path, values, count, has_k_groups, out, err);
}
