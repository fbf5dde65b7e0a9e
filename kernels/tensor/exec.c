#include "kernels/tensor/exec.h"

#include "protocol/common.h"

enum { TASK_WORK = 1 << 15, LEAST_GPU_THREADS = 1 << 12, STEPS_IN_A_SLICE = 1 << 14 };

bool akin_exec_has(akin_exec *exec, akin_vendor_role vendor) {
    return exec->vendors[vendor] && akin_vendor_load(exec->vendors[vendor]);
}

akin_status akin_exec_pace(akin_exec *exec, size_t work, akin_error *err) {
    exec->allowance -= exec->allowance == SIZE_MAX ? 0 : akin_min(work, exec->allowance);
    if (!exec->allowance)
        return akin_fail(err, AKIN_LIMIT, "the chain is not a quick one");
    if (exec->unpaced >= exec->slice) {
        exec->unpaced = exec->modules = 0;
        exec->pauses++;
        AKIN_TRY(exec->ops->finish(exec, err));
        AKIN_TRY(exec->may_continue(exec->context, err));
    }
    exec->unpaced += work;
    return AKIN_OK;
}

akin_status akin_exec_pace_serial(akin_exec *exec, size_t work, size_t steps, akin_error *err) {
    return akin_exec_pace(exec, akin_max(work, steps * (exec->slice / STEPS_IN_A_SLICE)), err);
}

akin_status akin_exec_pace_module(akin_exec *exec, size_t work, akin_error *err) {
    exec->unpaced = exec->modules ? exec->slice : exec->unpaced;
    AKIN_TRY(akin_exec_pace(exec, work, err));
    exec->modules++;
    return AKIN_OK;
}

typedef struct {
    akin_range_fn *range;
    char *base;
    const void *args;
    size_t first, end, step;
} task_range;

static void run_task(const void *context, size_t task) {
    const task_range *s = context;
    size_t first = s->first + task * s->step;
    s->range(s->base, s->args, first, akin_min(first + s->step, s->end));
}

akin_status akin_exec_parallel(akin_exec *exec, akin_range_fn *range, const void *args,
                               size_t count, size_t work, akin_error *err) {
    work = akin_max(work, 1);
    size_t step = akin_ceil_div(TASK_WORK, work);
    size_t at_once = akin_max(exec->slice / work, exec->threads);
    exec->kernels++;
    for (size_t first = 0; first < count; first += at_once) {
        task_range s = {range, exec->base, args, first, akin_min(first + at_once, count), step};
        AKIN_TRY(akin_exec_pace(exec, (s.end - first) * work, err));
        exec->ops->parallel_for(exec, akin_ceil_div(s.end - first, step), run_task, &s);
    }
    return AKIN_OK;
}

akin_status akin_exec_each(akin_exec *exec, const akin_each *each, const void *args, size_t count,
                           size_t work, akin_error *err) {
    if (!exec->is_gpu)
        return akin_exec_parallel(exec, each->range, args, count, work, err);
    if (work > AKIN_MOST_WORK_FOR_ONE)
        return akin_fail(err, AKIN_LIMIT,
                         "each value of the result is made of %zu others, but the limit is %zu "
                         "where no library does the work",
                         work, AKIN_MOST_WORK_FOR_ONE);
    size_t at_once = akin_max(exec->slice / akin_max(work, 1), LEAST_GPU_THREADS);
    for (size_t first = 0; first < count; first += at_once) {
        size_t end = akin_min(first + at_once, count);
        AKIN_TRY(akin_exec_pace_serial(exec, (end - first) * work, work, err));
        AKIN_TRY(exec->ops->launch(exec, each->entry, args, first, end, 0, err));
    }
    return AKIN_OK;
}
