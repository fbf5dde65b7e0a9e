#include "daemon/query/paging.h"

enum { LEAST_PAGE = 32, FIRST_HITS = 1024, GROWTH = 8 };

akin_paging akin_paging_begin(size_t queries) {
    return (akin_paging){akin_max(FIRST_HITS / akin_max(queries, 1), LEAST_PAGE), UINT64_MAX};
}

size_t akin_paging_turn(akin_paging *paging, const akin_search_job *pass) {
    size_t most = 0;
    for (size_t query = 0; query < pass->answered; query++) {
        size_t hits = pass->states[query].hits, rows = pass->masks[pass->mask_of[query]]->rows;
        most = akin_max(most, hits);
        if (hits < pass->k || hits == rows || hits == 0)
            continue;
        paging->ceiling = pass->hits[query * pass->k + hits - 1];
        paging->page = akin_min(GROWTH * paging->page, AKIN_MAX_K);
        return query + 1;
    }
    paging->ceiling = UINT64_MAX;
    if (4 * most < paging->page)
        paging->page = akin_max(paging->page / 2, LEAST_PAGE);
    return pass->answered;
}
