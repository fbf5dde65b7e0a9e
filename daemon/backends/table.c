#include "daemon/backends/table.h"

#include "daemon/util/log.h"

#define ROW(name, NAME) [AKIN_BACKEND_##NAME] = &akin_##name##_type,
const akin_backend_type *const akin_backend_types[AKIN_BACKEND_END] = {AKIN_BACKENDS(ROW)};

enum { FIRST = AKIN_BACKEND_AUTO + 1 };
_Static_assert(AKIN_BACKEND_CPU + 1 == AKIN_BACKEND_END, "the CPU is the last resort");

void akin_backends_prepare(void) {
    for (size_t i = FIRST; i < AKIN_BACKEND_END; i++)
        if (akin_backend_types[i]->prepare)
            akin_backend_types[i]->prepare();
}

/* A back end that lacks some kernels gets the CPU as its fallback. */
static akin_status open_one(size_t index, const void *const options[], size_t memory_limit,
                            akin_backend **out, akin_error *err) {
    akin_backend *backend;
    AKIN_TRY(akin_backend_types[index]->open(options[index], memory_limit, &backend, err));
    if (backend->supported_kernels != AKIN_ALL_KERNELS &&
        akin_cpu_type.open(options[AKIN_BACKEND_CPU], 0, &backend->fallback, err) != AKIN_OK) {
        akin_backend_close(backend);
        return err->status;
    }
    *out = backend;
    return AKIN_OK;
}

akin_status akin_backends_open(akin_backend_choice choice,
                               const void *const options[AKIN_BACKEND_END], size_t memory_limit,
                               akin_backend **out, akin_error *no_gpu, akin_error *err) {
    akin_error first = {0}, reason; /* Users are told why the most preferred one failed. */
    for (size_t i = FIRST; i < AKIN_BACKEND_CPU; i++) {
        if (choice != AKIN_BACKEND_AUTO && choice != i)
            continue;
        if (open_one(i, options, memory_limit, out, &reason) == AKIN_OK)
            return AKIN_OK;
        if (choice == i)
            return akin_fail(err, reason.status,
                             "cannot use the GPU: %s (--backend cpu needs none)", reason.message);
        if (first.status == AKIN_OK)
            first = reason;
    }
    *no_gpu = first;
    if (first.status != AKIN_OK)
        akin_log_event(AKIN_LOG_WARNING, (akin_event){"fallback", .error = first.status},
                       "falling back to the CPU: %s", first.message);
    return open_one(AKIN_BACKEND_CPU, options, memory_limit, out, err);
}

akin_status akin_backends_check_module(akin_blob code, const akin_signature *signature,
                                       akin_error *err) {
    for (size_t i = FIRST; i < AKIN_BACKEND_END; i++)
        if (akin_backend_types[i]->check_module)
            AKIN_TRY(akin_backend_types[i]->check_module(code, signature, err));
    return AKIN_OK;
}
