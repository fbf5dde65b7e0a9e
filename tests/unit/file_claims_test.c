/* Writes that wait for one of the few files that may be open. The test holds those itself. */
#include "tests/support/fixture.h"
#include "tests/support/test.h"

#include <sched.h>

static fixture f;
static akin_status outcome;

static void ignore_grant(akin_file_claim *claim) {
    (void)claim;
}

static void note_outcome(akin_step *step, const akin_error *error) {
    (void)step;
    outcome = error ? error->status : AKIN_OK;
}

static akin_transaction *create(akin_step *step) {
    akin_error err;
    akin_transaction *write;
    akin_spec spec = {.fields = akin_plain_fields(1, AKIN_L2, AKIN_F32)};
    ASSERT_OK(akin_transaction_begin(&f.catalog, "c", &spec, &write, &err));
    *step = (akin_step){.commits = true, .done = note_outcome};
    outcome = AKIN_INTERNAL;
    akin_transaction_run(write, step);
    return write;
}

static void finish_disk_jobs(void) {
    for (; akin_workers_outstanding(f.resources.disk) || f.resources.loop_tasks.first;
         sched_yield())
        akin_resources_serve(&f.resources);
}

/* In the second loop the write has a slot, but waits for another file to be closed. */
TEST(a_write_that_waits_for_a_file_can_be_cancelled, .on = ON_CPU, .loops = 2) {
    akin_error err;
    akin_step step;
    akin_file *other = NULL;
    fixture_open(&f);
    f.resources.folder = test_path(".");
    akin_open_files *files = &f.resources.open_files;
    files->limit = 1;
    akin_file_claim held = {&held, "other", .granted = ignore_grant};
    akin_open_files_claim(files, &held);
    akin_transaction *write = create(&step);
    fixture_finish_jobs(&f);
    ck_assert_int_eq(outcome, AKIN_INTERNAL);
    if (_i) {
        ASSERT_OK(akin_file_create(f.resources.folder, "other", &other, &err));
        akin_open_files_release(files, &held, other, false);
    }
    ck_assert(akin_transaction_cancel(write, &(akin_error){AKIN_TIMEOUT, true, "late"}));
    ck_assert_int_eq(outcome, AKIN_TIMEOUT);
    ck_assert_uint_eq(f.catalog.count, 0);

    create(&step);
    fixture_finish_jobs(&f);
    if (!_i)
        akin_open_files_release(files, &held, NULL, false);
    finish_disk_jobs();
    ck_assert_int_eq(outcome, AKIN_OK);
    ck_assert_uint_eq(files->claims, 0);
    fixture_empty(&f);
    finish_disk_jobs();
    akin_file_close(other);
    fixture_close(&f);
}
