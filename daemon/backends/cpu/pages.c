#include "daemon/backends/cpu/pages.h"

#include "protocol/common.h"

#include <sys/mman.h>
#include <unistd.h>

#define HUGE_PAGE (2 * AKIN_MIB)

/* A segment begins with its codes, so it should begin with a whole huge page. */
void *akin_pages_map(size_t bytes) {
    size_t kept = akin_round_up(bytes, (size_t)sysconf(_SC_PAGESIZE));
    size_t spare = bytes < HUGE_PAGE ? 0 : HUGE_PAGE;
    char *all =
        mmap(NULL, kept + spare, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (all == MAP_FAILED)
        return NULL;
    size_t before = spare ? -(uintptr_t)all % HUGE_PAGE : 0;
    if (before)
        munmap(all, before);
    if (spare)
        munmap(all + before + kept, spare - before);
    return all + before;
}

/* Rows that arrive in bulk get huge pages at once. If rows trickle in, the system merges the pages
 * of a full segment later. It may also refuse, which costs only speed. */
void akin_pages_expect_rows(const akin_store_args *rows) {
    const akin_layout *layout = &rows->layout;
    bool in_bulk = (size_t)rows->count * layout->row_bytes >= HUGE_PAGE / 2;
    size_t core_bytes = layout->ordinals_at + (sizeof(uint32_t) << layout->segment_shift);
    const char *advised = NULL;
    for (const akin_place *place = rows->places; place < rows->places + rows->count; place++) {
        bool is_last = place->index + 1 == 1u << layout->segment_shift;
        if ((in_bulk || is_last) && place->segment != advised) {
            bool is_whole = place->rows == place->segment + core_bytes;
            madvise(place->segment, is_whole ? layout->segment_bytes : core_bytes, MADV_HUGEPAGE);
            advised = place->segment;
        }
    }
}
