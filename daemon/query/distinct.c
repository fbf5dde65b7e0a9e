#include "daemon/query/distinct.h"

#include "daemon/store/data/path.h"

#include <stdlib.h>

enum { STEP_FUEL = 8192, HIT_FUEL = 16 };

/* The tree is a treap: ordered by value, and kept shallow by a heap order on random priorities. */
typedef struct node {
    akin_datum value;
    struct node *parent, *children[2];
    uint32_t priority;
} node;

struct akin_distinct {
    const akin_view *view;
    akin_datum path;
    akin_hit_list *found, hits;
    size_t k, known; /* The first `known` of `found` come before `hits`. */
    size_t next;     /* The index of the next hit, counting those and then `hits`. */
    akin_quota fuel;

    /* Where the work on the next hit resumes, if the fuel has run out in the middle of it. */
    enum { BEFORE_ROW, READING_ROW, DESCENDING } stage;
    akin_walk walk;
    akin_datum value;
    node *parent, **place;
    akin_comparison comparison;

    uint32_t random;
    node *root;
    size_t count;
    node nodes[];
};

size_t akin_distinct_bytes(size_t k) {
    return sizeof(akin_distinct) + k * (sizeof(node) + sizeof(akin_datum)) +
           akin_min(k * AKIN_KIB, 2 * AKIN_OTHERS_SOURCE_BYTES);
}

static akin_status no_memory(akin_error *err) {
    return akin_fail(err, AKIN_EXHAUSTED, "no memory to group hits");
}

akin_status akin_distinct_new(const akin_view *view, akin_datum path, size_t k, akin_distinct **out,
                              akin_error *err) {
    akin_distinct *self = *out = malloc(sizeof *self + k * sizeof(node));
    if (!self)
        return no_memory(err);
    self->view = view;
    self->path = path;
    self->random = 1;
    self->root = NULL;
    self->count = 0;
    return AKIN_OK;
}

void akin_distinct_begin(akin_distinct *distinct, akin_hit_list *found, size_t k,
                         akin_hit_list hits) {
    distinct->found = found;
    distinct->hits = hits;
    distinct->k = k;
    distinct->known = found->count;
    distinct->next = distinct->count = 0;
    distinct->stage = BEFORE_ROW;
    distinct->root = NULL;
}

static akin_hit next_hit(const akin_distinct *self) {
    return self->next < self->known ? self->found->hits[self->next]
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

static void add_value(akin_distinct *self) {
    self->random ^= self->random << 13;
    self->random ^= self->random >> 17;
    self->random ^= self->random << 5;
    node *added = *self->place = &self->nodes[self->count];
    *added = (node){self->value, self->parent, .priority = self->random};
    while (added->parent && added->parent->priority < added->priority)
        rotate_up(self, added);
    self->found->hits[self->count++] = next_hit(self);
}

/* Reads the row's first value that is not null. Returns false if the fuel runs out. */
static bool read_value(akin_distinct *self) {
    akin_walk_outcome outcome;
    do
        outcome = akin_walk_next(&self->walk, &self->fuel, &self->value);
    while (outcome == AKIN_WALK_VALUE && self->value.kind == AKIN_NULL);
    if (outcome == AKIN_WALK_ENDED)
        self->value = (akin_datum){0};
    return outcome != AKIN_WALK_PAUSED;
}

/* Looks for the value in the tree, and adds it if it is new. Returns false if the fuel runs out. */
static bool place_value(akin_distinct *self) {
    for (node *at; (at = *self->place);) {
        int order;
        if (self->fuel <= 0 || !akin_compare_in_steps(&self->comparison, &self->value, &at->value,
                                                      true, &self->fuel, &order))
            return false;
        if (order == 0)
            return true;
        self->parent = at;
        self->place = &at->children[order > 0];
    }
    add_value(self);
    return true;
}

/* Returns whether the next hit has been dealt with. */
static bool take_hit(akin_distinct *self) {
    if (self->stage == BEFORE_ROW) {
        akin_walk_row(&self->walk, akin_view_find(self->view, akin_hit_ordinal(next_hit(self))),
                      &self->path);
        self->fuel -= HIT_FUEL;
        self->stage = READING_ROW;
    }
    if (self->stage == READING_ROW) {
        if (!read_value(self))
            return false;
        if (!akin_path_is_id(&self->path))
            self->value = akin_as_instant(&self->value);
        self->comparison.depth = 0;
        self->parent = NULL;
        self->place = &self->root;
        self->stage = DESCENDING;
    }
    return place_value(self);
}

bool akin_distinct_step(akin_distinct *distinct) {
    distinct->fuel = STEP_FUEL;
    for (; distinct->count < distinct->k && distinct->next < distinct->known + distinct->hits.count;
         distinct->next++) {
        if (distinct->fuel <= 0 || !take_hit(distinct))
            return true;
        distinct->stage = BEFORE_ROW;
    }
    distinct->found->count = distinct->count;
    return false;
}

static akin_datum *list_in_order(const node *at, akin_datum *to) {
    for (; at; at = at->children[1]) {
        to = list_in_order(at->children[0], to);
        *to++ = at->value;
    }
    return to;
}

akin_status akin_distinct_others(const akin_distinct *distinct, akin_predicate **out,
                                 akin_error *err) {
    akin_datum *values = calloc(distinct->count + 1, sizeof *values);
    if (!values)
        return no_memory(err);
    list_in_order(distinct->root, values);
    return akin_predicate_new_groups(&distinct->path, values, distinct->count, out, err);
}
