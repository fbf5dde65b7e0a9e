#include "daemon/backends/cuda/tuner.h"

#include "daemon/util/log.h"
#include "protocol/common.h"

enum { FEW_QUERIES = 16 };
/* Times vary by about this much, so the first form yields only to one that is faster by more. */
#define NOISE 0.03f

CUresult akin_tuner_open(akin_tuner *tuner, const akin_driver *driver) {
    tuner->driver = driver;
    AKIN_CUDA_TRY(driver->EventCreate(&tuner->began, CU_EVENT_DEFAULT));
    return driver->EventCreate(&tuner->ended, CU_EVENT_DEFAULT);
}

void akin_tuner_close(akin_tuner *tuner) {
    if (tuner->began)
        tuner->driver->EventDestroy(tuner->began);
    if (tuner->ended)
        tuner->driver->EventDestroy(tuner->ended);
}

akin_tuned_size *akin_tuner_find(akin_tuner *tuner, const akin_search_args *args, size_t forms) {
    if (forms < 2 || !akin_screen_is_large(args))
        return NULL;
    size_t width = akin_screen_width(args);
    size_t class =
        args->queries > FEW_QUERIES ? akin_ceil_div(args->queries, AKIN_PANEL_QUERIES) : 0;
    akin_tuned_size *size = tuner->sizes;
    for (; size < tuner->sizes + tuner->size_count; size++)
        if (size->width == width && size->query_class == class && size->forms == forms)
            return size;
    if (tuner->size_count == AKIN_TUNED_SIZES)
        return NULL;
    tuner->size_count++;
    *size = (akin_tuned_size){width, class, .forms = forms};
    return size;
}

bool akin_tuner_wants_trial(const akin_tuned_size *size) {
    return size && size->trials < size->forms * AKIN_TRIAL_ROUNDS;
}

CUresult akin_tuner_begin_trial(akin_tuner *tuner, CUstream stream) {
    tuner->on_trial = NULL;
    return tuner->driver->EventRecord(tuner->began, stream);
}

CUresult akin_tuner_end_trial(akin_tuner *tuner, akin_tuned_size *size,
                              const akin_search_args *args, CUstream stream) {
    AKIN_CUDA_TRY(tuner->driver->EventRecord(tuner->ended, stream));
    tuner->on_trial = size;
    tuner->trial_tiles = args->scan.count;
    return CUDA_SUCCESS;
}

/* The median is compared, because the least time would favour the form that ran first, before the
 * card had to slow down. */
static float median(const float times[AKIN_TRIAL_ROUNDS]) {
    _Static_assert(AKIN_TRIAL_ROUNDS == 3, "the middle one of three");
    return fmaxf(fminf(times[0], times[1]), fminf(fmaxf(times[0], times[1]), times[2]));
}

static size_t fastest_form(const akin_tuned_size *size) {
    size_t fastest = 0;
    float least = (1 - NOISE) * median(size->per_tile[0]);
    for (size_t form = 1; form < size->forms; form++) {
        fastest = median(size->per_tile[form]) < least ? form : fastest;
        least = fminf(least, median(size->per_tile[form]));
    }
    return fastest;
}

CUresult akin_tuner_record_trial(akin_tuner *tuner) {
    akin_tuned_size *size = tuner->on_trial;
    if (!size)
        return CUDA_SUCCESS;
    float milliseconds = 0;
    tuner->on_trial = NULL;
    AKIN_CUDA_TRY(tuner->driver->EventElapsedTime(&milliseconds, tuner->began, tuner->ended));
    size->per_tile[size->chosen][size->trials / size->forms] =
        milliseconds / (float)tuner->trial_tiles;
    size->chosen = ++size->trials % size->forms;
    if (akin_tuner_wants_trial(size))
        return CUDA_SUCCESS;
    size->chosen = fastest_form(size);
    akin_log(AKIN_LOG_INFO, "screening %zu columns for up to %zu queries in form %zu of %zu",
             size->width, akin_max(size->query_class * AKIN_PANEL_QUERIES, FEW_QUERIES),
             size->chosen + 1, size->forms);
    return CUDA_SUCCESS;
}
