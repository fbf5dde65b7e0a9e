#include "daemon/query/clusters.h"

#include <stdlib.h>

enum { PAGES_IN_A_STEP = 8 };

akin_status akin_clusters_init(akin_clusters *clusters, const akin_slot_list *slot_list,
                               akin_error *err) {
    size_t rows = slot_list->list.count;
    *clusters = (akin_clusters){slot_list, .parent = calloc(rows + 1, sizeof(uint32_t)),
                                .first = calloc(rows + 1, sizeof(uint32_t)),
                                .next = calloc(rows + 1, sizeof(uint32_t))};
    if (!clusters->parent || !clusters->first || !clusters->next)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for the clusters of %zu rows", rows);
    return AKIN_OK;
}

void akin_clusters_destroy(akin_clusters *clusters) {
    free(clusters->parent);
    free(clusters->first);
    free(clusters->next);
}

static uint32_t node_of(const akin_clusters *self, const akin_row *row) {
    return (uint32_t)akin_slot_list_index(self->slot_list, row->slot) + 1;
}

static const akin_row *row_of(const akin_clusters *self, uint32_t node) {
    return self->slot_list->list.rows[node - 1];
}

/* Halving the path on the way keeps later lookups short. */
static uint32_t root_of(const akin_clusters *self, uint32_t node) {
    for (uint32_t *parent = self->parent; parent[node]; node = parent[node])
        if (parent[parent[node]])
            parent[node] = parent[parent[node]];
    return node;
}

void akin_clusters_join(akin_clusters *clusters, const akin_row *a, const akin_row *b) {
    uint32_t one = root_of(clusters, node_of(clusters, a)),
             other = root_of(clusters, node_of(clusters, b));
    if (one == other)
        return;
    uint32_t *descendants = clusters->descendants;
    uint32_t larger = descendants[one] < descendants[other] ? other : one;
    uint32_t smaller = larger == one ? other : one;
    clusters->parent[smaller] = larger;
    descendants[larger] += descendants[smaller] + 1;
}

/* Rows go to the front of their cluster's list, last row first, so each list ends up in order. */
bool akin_clusters_chain(akin_clusters *clusters) {
    const akin_view *view = clusters->slot_list->snapshot.view;
    for (int i = 0; i < PAGES_IN_A_STEP && clusters->chained_pages < view->page_count; i++) {
        const akin_page *page = view->pages[view->page_count - ++clusters->chained_pages];
        for (const akin_row *row = page->rows + page->count; row-- > page->rows;) {
            if (!akin_mask_has(clusters->slot_list->mask, row->slot))
                continue;
            uint32_t node = node_of(clusters, row), root = root_of(clusters, node);
            clusters->next[node] = clusters->first[root];
            clusters->first[root] = node;
        }
    }
    return clusters->chained_pages < view->page_count;
}

const akin_row *akin_clusters_next(akin_clusters *clusters) {
    uint32_t node = clusters->member;
    if (!node) {
        const akin_page *page = clusters->slot_list->snapshot.view->pages[clusters->page];
        const akin_row *row = &page->rows[clusters->row++];
        clusters->page += clusters->row == page->count;
        clusters->row %= page->count;
        node = akin_mask_has(clusters->slot_list->mask, row->slot) ? node_of(clusters, row) : 0;
        if (!clusters->next[node] || clusters->first[root_of(clusters, node)] != node)
            return NULL;
        clusters->begun++;
    }
    clusters->member = clusters->next[node];
    return row_of(clusters, node);
}

bool akin_clusters_have_ended(const akin_clusters *clusters) {
    return !clusters->member && clusters->page == clusters->slot_list->snapshot.view->page_count;
}
