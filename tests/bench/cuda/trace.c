#include "tests/bench/cuda/trace.h"

#include "protocol/common.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SPANS = 1 << 14 };

typedef struct {
    double seconds[MOST_SPANS];
    size_t count;
} timings;

static akin_driver real;
static atomic_bool tracing;
static timings launches, allocations;
static struct {
    CUevent begun, ended;
    bool is_copy;
    const char *name;
} spans[MOST_SPANS];
static size_t span_count;
static struct {
    CUfunction function;
    const char *name;
} entries[64];

static CUresult find_entry(CUfunction *out, CUmodule module, const char *name) {
    static size_t count;
    AKIN_CUDA_TRY(real.ModuleGetFunction(out, module, name));
    entries[count].function = *out;
    entries[count++].name = name;
    return CUDA_SUCCESS;
}

static const char *name_of(CUfunction function) {
    size_t i = 0;
    while (entries[i].function != function)
        i++;
    return entries[i].name;
}

static void open_span(CUstream stream, bool is_copy, const char *name) {
    if (span_count == MOST_SPANS)
        abort();
    spans[span_count].is_copy = is_copy;
    spans[span_count].name = name;
    real.EventRecord(spans[span_count].begun, stream);
}

static void note(timings *to, double began) {
    if (to->count < MOST_SPANS)
        to->seconds[to->count++] = akin_now() - began;
}

#define TRACED(stream, is_copy, name, call)              \
    if (!tracing)                                        \
        return call;                                     \
    open_span(stream, is_copy, name);                    \
    double began = akin_now();                           \
    CUresult result = call;                              \
    if (!(is_copy))                                      \
        note(&launches, began);                          \
    real.EventRecord(spans[span_count++].ended, stream); \
    return result

static CUresult launch(const CUlaunchConfig *config, CUfunction function, void **parameters,
                       void **extra) {
    TRACED(config->hStream, false, name_of(function),
           real.LaunchKernelEx(config, function, parameters, extra));
}

static CUresult copy_in(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
    TRACED(stream, true, "copies in", real.MemcpyHtoDAsync(to, from, bytes, stream));
}

static CUresult copy_out(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
    TRACED(stream, true, "copies out", real.MemcpyDtoHAsync(to, from, bytes, stream));
}

static CUresult allocate(CUdeviceptr *out, size_t bytes, CUmemoryPool pool, CUstream stream) {
    double began = akin_now();
    CUresult result = real.MemAllocFromPoolAsync(out, bytes, pool, stream);
    if (tracing)
        note(&allocations, began);
    return result;
}

akin_status trace_driver(akin_driver *out, akin_error *err) {
    AKIN_TRY(akin_driver_load(&real, err));
    *out = real;
    out->ModuleGetFunction = find_entry;
    out->LaunchKernelEx = launch;
    out->MemcpyHtoDAsync = copy_in;
    out->MemcpyDtoHAsync = copy_out;
    out->MemAllocFromPoolAsync = allocate;
    return AKIN_OK;
}

void trace_begin(void) {
    for (size_t i = 0; i < MOST_SPANS && !spans[i].begun; i++) {
        real.EventCreate(&spans[i].begun, 0);
        real.EventCreate(&spans[i].ended, 0);
    }
    span_count = launches.count = allocations.count = 0;
    tracing = true;
}

typedef struct {
    double time; /* The time comes first, so that edges sort as numbers do. */
    int copies, kernels;
} edge;

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static double median(timings *of) {
    qsort(of->seconds, of->count, sizeof *of->seconds, ascending);
    return of->count ? of->seconds[of->count / 2] : 0;
}

static edge edge_at(CUevent event, bool is_copy, int step) {
    float milliseconds = 0;
    if (real.EventElapsedTime(&milliseconds, spans[0].begun, event) != CUDA_SUCCESS)
        abort();
    return (edge){1e-3 * milliseconds, is_copy ? step : 0, is_copy ? 0 : step};
}

trace_summary trace_end(void) {
    static edge edges[2 * MOST_SPANS];
    tracing = false;
    for (size_t i = 0; i < span_count; i++) {
        edges[2 * i] = edge_at(spans[i].begun, spans[i].is_copy, 1);
        edges[2 * i + 1] = edge_at(spans[i].ended, spans[i].is_copy, -1);
    }
    qsort(edges, 2 * span_count, sizeof *edges, ascending);
    trace_summary sum = {.launch = median(&launches), .allocation = median(&allocations)};
    int copies = 0, kernels = 0;
    for (size_t i = 0; i + 1 < 2 * span_count; i++) {
        double seconds = edges[i + 1].time - edges[i].time;
        copies += edges[i].copies;
        kernels += edges[i].kernels;
        sum.copying += copies > 0 ? seconds : 0;
        sum.computing += kernels > 0 ? seconds : 0;
        sum.both += copies > 0 && kernels > 0 ? seconds : 0;
        sum.two_streams += copies + kernels > 1 ? seconds : 0;
    }
    return sum;
}

double trace_seconds_of(const char *name) {
    double seconds = 0;
    for (size_t i = 0; i < span_count; i++)
        if (strcmp(spans[i].name, name) == 0)
            seconds +=
                edge_at(spans[i].ended, false, 0).time - edge_at(spans[i].begun, false, 0).time;
    return seconds;
}

const char *trace_name(size_t nth) {
    for (size_t i = 0; i < span_count; i++) {
        size_t first = 0;
        while (strcmp(spans[first].name, spans[i].name) != 0)
            first++;
        if (first == i && nth-- == 0)
            return spans[i].name;
    }
    return NULL;
}
