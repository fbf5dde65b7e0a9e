#include "daemon/store/fields/kind.h"

extern const akin_field_kind akin_dense_field_kind;

const akin_field_kind *const akin_field_kinds[AKIN_FIELD_KINDS] = {
    [AKIN_DENSE_FIELD] = &akin_dense_field_kind,
};

void akin_field_work_start(akin_field_work *work, unsigned kinds,
                           void (*done)(akin_field_work *work, const akin_error *error)) {
    work->done = done;
    work->kinds_left = kinds;
    akin_field_work_continue(work, NULL);
}

void akin_field_work_continue(akin_field_work *work, const akin_error *error) {
    if (error || !work->kinds_left)
        work->done(work, error);
    else
        akin_next_kind(&work->kinds_left)->stages[work->stage](work);
}
