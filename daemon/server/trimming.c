#include "daemon/server/trimming.h"

#include <malloc.h>

void akin_configure_malloc(size_t request_memory) {
    size_t large = akin_min(akin_max(request_memory / 64, 256 * AKIN_KIB), 32 * AKIN_MIB);
    mallopt(M_MMAP_THRESHOLD, (int)large);
    mallopt(M_TRIM_THRESHOLD, (int)(2 * large));
}

static akin_status trim(akin_task *task, akin_error *err) {
    (void)task, (void)err;
    malloc_trim(0);
    return AKIN_OK;
}

static void trimmed(akin_task *task) {
    AKIN_CONTAINER(task, akin_trimmer, trim)->is_trimming = false;
}

void akin_trimmer_check(akin_trimmer *trimmer) {
    akin_service *service = trimmer->service;
    const akin_budget *budget = &service->resources.budget;
    size_t counted = akin_account_used(&service->request_memory) + budget->used +
                     budget->columns.bytes + budget->masks.bytes;
    size_t slack = akin_max((service->limits.request_memory + budget->limit) / 16, 2 * AKIN_MIB);
    trimmer->peak = akin_max(trimmer->peak, counted);
    if (trimmer->peak - counted < slack || trimmer->is_trimming)
        return;
    trimmer->peak = counted;
    trimmer->is_trimming = true;
    akin_workers_submit(service->resources.workers, AKIN_FREEING, &trimmer->trim, trim, trimmed);
}
