#include "kernels/tensor/bench.h"

#include "protocol/common.h"

enum { TASK_WORK = 1 << 15, LEAST_GPU_THREADS = 1 << 12, STEPS_IN_A_SLICE = 1 << 14 };

bool akin_bench_has(akin_bench *bench, akin_vendor_role vendor) {
    return bench->vendors[vendor] && akin_vendor_load(bench->vendors[vendor]);
}

akin_status akin_bench_pace(akin_bench *bench, size_t work, akin_error *err) {
    bench->allowance -= bench->allowance == SIZE_MAX ? 0 : akin_min(work, bench->allowance);
    if (!bench->allowance)
        return akin_fail(err, AKIN_LIMIT, "the chain is not a quick one");
    if (bench->unpaced >= bench->slice) {
        bench->unpaced = bench->modules = 0;
        bench->pauses++;
        AKIN_TRY(bench->ops->finish(bench, err));
        AKIN_TRY(bench->may_go_on(bench->context, err));
    }
    bench->unpaced += work;
    return AKIN_OK;
}

akin_status akin_bench_pace_serial(akin_bench *bench, size_t work, size_t steps, akin_error *err) {
    return akin_bench_pace(bench, akin_max(work, steps * (bench->slice / STEPS_IN_A_SLICE)), err);
}

akin_status akin_bench_pace_module(akin_bench *bench, size_t work, akin_error *err) {
    bench->unpaced = bench->modules ? bench->slice : bench->unpaced;
    AKIN_TRY(akin_bench_pace(bench, work, err));
    bench->modules++;
    return AKIN_OK;
}

typedef struct {
    akin_range_fn *range;
    char *base;
    const void *args;
    size_t first, end, step;
} stretch;

static void run_task(const void *context, size_t task) {
    const stretch *s = context;
    size_t first = s->first + task * s->step;
    s->range(s->base, s->args, first, akin_min(first + s->step, s->end));
}

akin_status akin_bench_spread(akin_bench *bench, akin_range_fn *range, const void *args,
                              size_t count, size_t work, akin_error *err) {
    work = akin_max(work, 1);
    size_t step = akin_ceil_div(TASK_WORK, work);
    size_t at_once = akin_max(bench->slice / work, bench->threads);
    bench->kernels++;
    for (size_t first = 0; first < count; first += at_once) {
        stretch s = {range, bench->base, args, first, akin_min(first + at_once, count), step};
        AKIN_TRY(akin_bench_pace(bench, (s.end - first) * work, err));
        bench->ops->share_out(bench, akin_ceil_div(s.end - first, step), run_task, &s);
    }
    return AKIN_OK;
}

akin_status akin_bench_each(akin_bench *bench, const akin_each *each, const void *args,
                            size_t count, size_t work, akin_error *err) {
    if (!bench->is_gpu)
        return akin_bench_spread(bench, each->range, args, count, work, err);
    if (work > AKIN_MOST_WORK_FOR_ONE)
        return akin_fail(err, AKIN_LIMIT,
                         "each value of the result is made of %zu others, but the limit is %zu "
                         "where no library does the work",
                         work, AKIN_MOST_WORK_FOR_ONE);
    size_t at_once = akin_max(bench->slice / akin_max(work, 1), LEAST_GPU_THREADS);
    for (size_t first = 0; first < count; first += at_once) {
        size_t end = akin_min(first + at_once, count);
        AKIN_TRY(akin_bench_pace_serial(bench, (end - first) * work, work, err));
        AKIN_TRY(bench->ops->launch(bench, each->entry, args, first, end, 0, err));
    }
    return AKIN_OK;
}
