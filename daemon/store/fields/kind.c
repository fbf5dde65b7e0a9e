#include "daemon/store/fields/kind.h"

extern const akin_field_kind akin_dense_field_kind;

const akin_field_kind *const akin_field_kinds[AKIN_FIELD_KINDS] = {
    [AKIN_DENSE_FIELD] = &akin_dense_field_kind,
};

static void run_next_kind(akin_field_work *work) {
    const akin_field_kind *kind = akin_next_kind(&work->kinds_left);
    if (kind)
        kind->stages[work->stage](work);
    else
        work->done(work, NULL);
}

void akin_field_work_start(akin_field_work *work, unsigned kinds,
                           void (*done)(akin_field_work *work, const akin_error *error)) {
    work->done = done;
    work->kinds_left = kinds;
    run_next_kind(work);
}

void akin_field_work_continue(akin_field_work *work, const akin_error *outcome) {
    if (outcome->status == AKIN_OK)
        run_next_kind(work);
    else
        work->done(work, outcome);
}
