/* Random writes, of one change or several, which are committed, aborted or made to fail. */
#include "tests/model/model.h"
#include "tests/support/test.h"

#include <stdlib.h>

typedef struct {
    model *m;
    akin_client *client;
    akin_write *write; /* NULL for a write of one change. */
    akin_write_result expected, got;
    bool numbers_rows; /* New rows are sent without ids. */
} run;

typedef struct {
    size_t count;
    model_row *rows;
    int64_t *integers;
    char **attributes;
} batch;

static batch random_batch(model *m, size_t count) {
    batch b = {count, calloc(count + 1, sizeof *b.rows), calloc(count + 1, sizeof *b.integers),
               calloc(count + 1, sizeof *b.attributes)};
    for (size_t i = 0; i < count; i++)
        b.rows[i] = model_random_row(m);
    return b;
}

static model_ids label_batch(const model *m, batch *b) {
    for (size_t i = 0; i < b->count; i++) {
        b->integers[i] = b->rows[i].id;
        b->attributes[i] = model_json(&b->rows[i]);
    }
    return model_ids_of(m, b->integers, b->count);
}

static void free_batch(batch *b, model_ids *ids) {
    for (size_t i = 0; i < b->count; i++)
        free(b->attributes[i]);
    free(b->attributes);
    free(b->rows);
    model_ids_free(ids);
}

static size_t random_size(model *m) {
    return model_below(m, model_below(m, 4) ? 12 : m->shape.id_range / 4);
}

/* Deletes by a random filter, and returns the filter, which the caller frees. Few filters delete
 * many rows, so that the collection can grow. */
static char *delete_in_model(run *r) {
    static bool doomed[MODEL_ROWS];
    for (;;) {
        char *where = model_random_where(r->m, doomed);
        size_t count = 0;
        for (size_t i = 0; i < r->m->count; i++)
            count += doomed[i];
        if (count <= r->m->count / 5 || model_below(r->m, 8) == 0) {
            r->expected.deleted += model_delete(r->m, doomed);
            return where;
        }
        free(where);
    }
}

static void upsert(run *r) {
    model *m = r->m;
    akin_error err;
    char *replaced = !r->write && model_below(m, 5) == 0 ? delete_in_model(r) : NULL;
    size_t count = r->numbers_rows ? model_below(m, 300) : random_size(m);
    batch b = random_batch(m, replaced && !count ? 1 : count);
    float *vectors = calloc(b.count * m->shape.dim + 1, sizeof *vectors);
    for (size_t i = 0; i < b.count; i++) {
        b.rows[i].id = r->numbers_rows ? m->next_id : b.rows[i].id;
        model_vector(m, b.rows[i].seed, vectors + i * m->shape.dim);
        ++*(model_upsert(m, &b.rows[i]) ? &r->expected.added : &r->expected.replaced);
    }
    model_ids ids = label_batch(m, &b);
    akin_rows rows = AKIN_INIT(akin_rows, .vectors = {AKIN_F32, b.count, m->shape.dim, vectors},
                               .ids = r->numbers_rows ? NULL : &ids.ids,
                               .attributes = (const char *const *)b.attributes);
    akin_write_options options = AKIN_INIT(akin_write_options, .replace_where = replaced);
    ASSERT_OK(r->write ? akin_write_upsert(r->write, &rows, &err)
                       : akin_upsert(r->client, "c", &rows, &options, &r->got, &err));
    free_batch(&b, &ids);
    free(vectors);
    free(replaced);
}

static void update(run *r) {
    model *m = r->m;
    akin_error err;
    uint64_t flags = model_below(m, 3) ? 0 : AKIN_UPDATE_REPLACE;
    batch b = random_batch(m, m->count ? random_size(m) : 0);
    for (size_t i = 0; i < b.count; i++) {
        model_row *row = &m->rows[model_below(m, m->count)];
        int *given = b.rows[i].values;
        b.rows[i].id = row->id;
        b.rows[i].has_path = !flags && model_below(m, 2);
        for (int a = 0; a < ATTRIBUTES; a++) {
            given[a] = flags || model_below(m, 2) ? given[a]
                       : model_below(m, 3)        ? MISSING
                                                  : REMOVED;
            if (flags || given[a] != MISSING)
                row->values[a] = given[a] == REMOVED ? MISSING : given[a];
        }
    }
    r->expected.updated += b.count;
    model_ids ids = label_batch(m, &b);
    const char *const *attributes = (const char *const *)b.attributes;
    ASSERT_OK(r->write ? akin_write_update(r->write, &ids.ids, attributes, flags, &err)
                       : akin_update(r->client, "c", &ids.ids, attributes, flags, &r->got, &err));
    free_batch(&b, &ids);
}

static void delete_ids(run *r) {
    model *m = r->m;
    akin_error err;
    model_ids ids = model_random_ids(m, random_size(m));
    bool *doomed = calloc(m->count + 1, sizeof *doomed);
    for (size_t i = 0; i < ids.ids.count; i++) {
        const model_row *row = model_find(m, ids.integers[i]);
        doomed[row ? (size_t)(row - m->rows) : m->count] = true;
    }
    r->expected.deleted += model_delete(m, doomed);
    ASSERT_OK(r->write ? akin_write_delete(r->write, &ids.ids, &err)
                       : akin_delete(r->client, "c", &ids.ids, &r->got, &err));
    free(doomed);
    model_ids_free(&ids);
}

static void delete_where(run *r) {
    akin_error err;
    char *where = delete_in_model(r);
    ASSERT_OK(r->write ? akin_write_delete_where(r->write, where, &err)
                       : akin_delete_where(r->client, "c", where, &r->got, &err));
    free(where);
}

static void change(run *r) {
    static void (*const changes[])(run *) = {upsert, upsert,     upsert,
                                             update, delete_ids, delete_where};
    changes[model_below(r->m, sizeof changes / sizeof *changes)](r);
}

/* Adds a change that is refused only at the commit, after the earlier changes have been applied. */
static void spoil(run *r) {
    akin_error err;
    int64_t *unknown = malloc(sizeof *unknown);
    *unknown = -1000;
    model_ids ids = model_ids_of(r->m, unknown, 1);
    ASSERT_OK(akin_write_update(r->write, &ids.ids, (const char *[]){"{}"}, 0, &err));
    ASSERT_FAILS(akin_write_commit(r->write, NULL, &err), AKIN_NOT_FOUND, "-1000");
    model_ids_free(&ids);
}

/* Returns whether the write was committed. */
static bool change_several(run *r) {
    static model before;
    akin_error err;
    before = *r->m;
    ASSERT_OK(akin_write_begin(r->client, "c", NULL, &r->write, &err));
    for (size_t left = 1 + model_below(r->m, 4); left; left--)
        change(r);
    model_check_reads(&before, r->client);
    size_t ending = model_below(r->m, 5);
    if (ending > 1) {
        ASSERT_OK(akin_write_commit(r->write, &r->got, &err));
        return true;
    }
    if (ending)
        spoil(r);
    else
        akin_write_abort(r->write);
    before.random = r->m->random;
    *r->m = before;
    return false;
}

void model_check_write(model *m, akin_client *client) {
    run r = {m, client, .expected.first_id = m->next_id, .got.size = sizeof r.got,
             .numbers_rows = !m->shape.string_ids && model_below(m, 5) == 0};
    if (model_below(m, 4))
        change(&r);
    else if (!change_several(&r))
        return;
    ck_assert_uint_eq(r.got.rows, m->count);
    ck_assert_uint_eq(r.got.added, r.expected.added);
    ck_assert_uint_eq(r.got.replaced, r.expected.replaced);
    ck_assert_uint_eq(r.got.updated, r.expected.updated);
    ck_assert_uint_eq(r.got.deleted, r.expected.deleted);
    ck_assert(!r.numbers_rows || r.got.first_id == r.expected.first_id);
}
