#include "tests/support/rig.h"

#include "daemon/config.h"
#include "tests/support/test.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

static void ignore_wake(void *context) {
    (void)context;
}

void rig_open(rig *r) {
    static akin_config config;
    akin_error err;
    akin_config_defaults(&config);
    for (const char *const *setting = test_current_backend()->settings; *setting; setting++) {
        char key[64];
        snprintf(key, sizeof key, "%.*s", (int)strcspn(*setting, "="), *setting);
        ASSERT_OK(akin_config_set(&config, key, *setting + strlen(key) + 1, &err));
    }
    *r = (rig){.catalog = {&r->resources, .limit = 1}};
    if (test_current_backend()->gpu)
        ASSERT_OK(akin_cuda_open(&config.cuda, &r->backend, &err));
    else
        ASSERT_OK(akin_cpu_open(&config.cpu, &r->backend, &err));
    akin_resource_options options = {.attribute_bytes = AKIN_GIB, .wake = ignore_wake};
    ASSERT_OK(akin_resources_open(&r->resources, r->backend, &options, &err));
}

void rig_finish_jobs(rig *r) {
    for (; akin_engine_outstanding(r->resources.engine) || r->resources.loop_tasks.first;
         sched_yield())
        akin_resources_serve(&r->resources);
}

void rig_empty(rig *r) {
    akin_catalog_clear(&r->catalog);
    rig_finish_jobs(r);
}

void rig_close(rig *r) {
    akin_resources_close(&r->resources);
    r->backend->ops->close(r->backend);
}

static void expect_step(akin_step *step, const akin_error *error) {
    (void)step;
    ck_assert_msg(!error, "%s", error ? error->message : "");
}

void rig_expect_job(akin_job *job) {
    if (job->error.status != AKIN_OK)
        ck_abort_msg("%s", job->error.message);
}

void rig_load(rig *r, const hard_data *data) {
    akin_error err;
    akin_transaction *write;
    const oracle *truth = &data->truth;
    akin_spec spec = {akin_plain_fields((uint32_t)truth->dim, truth->metric, data->type),
                      .life = AKIN_EPHEMERAL};
    akin_step step = {.commits = true, .done = expect_step};
    step.vectors = akin_vectors_of(
        (akin_input){AKIN_F64, truth->row_count, truth->dim, data->unrounded, false});
    ASSERT_OK(
        akin_change_new(AKIN_UPSERT, truth->row_count, &r->resources.budget, &step.change, &err));
    ASSERT_OK(akin_transaction_begin(&r->catalog, "c", &spec, &write, &err));
    akin_transaction_run(write, &step);
    rig_finish_jobs(r);
    ASSERT_OK(akin_catalog_find(&r->catalog, "c", &r->collection, &err));
}

void rig_check_hits(akin_search_job *search, const oracle *truth, size_t first) {
    int64_t *ids = calloc(search->k, sizeof *ids);
    float *scores = calloc(search->k, sizeof *scores);
    ck_assert_uint_eq(search->answered, search->queries.rows);
    for (size_t query = 0; query < search->answered; query++) {
        for (size_t i = 0; i < search->states[query].hits; i++) {
            ids[i] = akin_hit_ordinal(search->hits[query * search->k + i]);
            scores[i] = akin_hit_score(truth->metric, search->hits[query * search->k + i]);
        }
        oracle_check(truth, first + query, search->k, search->states[query].hits, ids, scores);
    }
    free(search->states);
    free(ids);
    free(scores);
}
