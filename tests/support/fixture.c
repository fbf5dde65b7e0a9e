#include "tests/support/fixture.h"

#include "daemon/config.h"
#include "tests/support/test.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

static void ignore_wake(void *context) {
    (void)context;
}

void fixture_open(fixture *f) {
    static akin_config config;
    akin_error err;
    akin_config_defaults(&config);
    for (const char *const *setting = test_current_backend()->settings; *setting; setting++) {
        char key[64];
        snprintf(key, sizeof key, "%.*s", (int)strcspn(*setting, "="), *setting);
        ASSERT_OK(akin_config_set(&config, key, *setting + strlen(key) + 1, &err));
    }
    *f = (fixture){.catalog = {&f->resources, .limit = 1}};
    if (test_current_backend()->gpu)
        ASSERT_OK(akin_cuda_open(&config.cuda, &f->backend, &err));
    else
        ASSERT_OK(akin_cpu_type.open(&config.cpu, 0, &f->backend, &err));
    akin_resource_options options = {.attribute_bytes = AKIN_GIB, .wake = ignore_wake};
    ASSERT_OK(akin_resources_open(&f->resources, f->backend, &options, &err));
}

void fixture_finish_jobs(fixture *f) {
    for (; akin_engine_outstanding(f->resources.engine) || f->resources.loop_tasks.first ||
           f->resources.reencoding;
         sched_yield())
        akin_resources_serve(&f->resources);
}

void fixture_empty(fixture *f) {
    akin_catalog_clear(&f->catalog);
    fixture_finish_jobs(f);
}

void fixture_close(fixture *f) {
    akin_resources_close(&f->resources);
    f->backend->ops->close(f->backend);
}

static void expect_step(akin_step *step, const akin_error *error) {
    (void)step;
    ck_assert_msg(!error, "%s", error ? error->message : "");
}

void fixture_expect_job(akin_job *job) {
    if (job->error.status != AKIN_OK)
        ck_abort_msg("%s", job->error.message);
}

void fixture_load(fixture *f, const hard_data *data) {
    akin_error err;
    akin_transaction *write;
    const oracle *reference = &data->reference;
    akin_spec spec = {akin_plain_fields((uint32_t)reference->dim, reference->metric, data->type),
                      .durability = AKIN_EPHEMERAL};
    akin_step step = {.commits = true, .done = expect_step};
    step.vectors = akin_vectors_of((akin_input){AKIN_F64, reference->row_count, reference->dim,
                                                akin_on_host(data->unrounded)});
    ASSERT_OK(akin_change_new(AKIN_UPSERT, reference->row_count, &f->resources.budget, &step.change,
                              &err));
    ASSERT_OK(akin_transaction_begin(&f->catalog, "c", &spec, &write, &err));
    akin_transaction_run(write, &step);
    fixture_finish_jobs(f);
    ASSERT_OK(akin_catalog_find(&f->catalog, "c", &f->collection, &err));
}

void fixture_check_hits(akin_search_job *search, const oracle *reference, size_t first) {
    int64_t *ids = calloc(search->k, sizeof *ids);
    float *scores = calloc(search->k, sizeof *scores);
    ck_assert_uint_eq(search->answered, search->queries.rows);
    for (size_t query = 0; query < search->answered; query++) {
        for (size_t i = 0; i < search->states[query].hits; i++) {
            ids[i] = akin_hit_ordinal(search->hits[query * search->k + i]);
            scores[i] = akin_hit_score(reference->metric, search->hits[query * search->k + i]);
        }
        oracle_check(reference, first + query, search->k, search->states[query].hits, ids, scores);
    }
    free(search->states);
    free(ids);
    free(scores);
}
