/* The oracle of the model test: a collection as a plain array, in the order of insertion. It shares
 * no code with akin. */
#pragma once

#include "akin.h"
#include "tests/support/random.h"

#include <stdio.h>

/* Each attribute is a number here, or MISSING. As JSON they are
 *   {"colour": "c3", "size": 7.5, "tags": [0, 2], "doc": {"n": 4}, "when": "2024-05-02T07:00+03"}
 * where the size is half its number, the tags are its bits, and the time is that many hours on. */
typedef enum { COLOUR, SIZE, TAGS, DOC, WHEN, ATTRIBUTES } model_attribute;
enum { MISSING = -1, REMOVED = -2, MODEL_ROWS = 1 << 16 };

typedef struct {
    int64_t id;    /* With string ids, it is written "row 17". */
    uint64_t seed; /* Generates the row's vector. */
    int values[ATTRIBUTES];
    bool has_path; /* An update writes DOC as the path "doc.n": 4. */
} model_row;

typedef struct {
    size_t dim, id_range;
    akin_metric metric;
    akin_type type;
    bool string_ids;
} model_shape;

typedef struct {
    model_shape shape;
    test_random random;
    int64_t next_id;
    size_t count;
    model_row rows[MODEL_ROWS];
} model;

static inline size_t model_below(model *m, size_t end) {
    return random_below(&m->random, end);
}

model_row model_random_row(model *m);
/* Returns an id that may or may not exist. */
int64_t model_random_id(model *m);
/* Generates a vector of small whole numbers, which every type holds and whose scores often tie. */
void model_vector(const model *m, uint64_t seed, float *out);
/* Returns a row's attributes as JSON, which the caller frees. REMOVED is written as null. */
char *model_json(const model_row *row);
/* Prints one attribute as JSON. A time is written in the given zone, 0 to 9 hours east of UTC. */
void model_print_value(FILE *json, model_attribute attribute, int value, int zone);

model_row *model_find(model *m, int64_t id);
/* Returns whether the row is new. */
bool model_upsert(model *m, const model_row *row);
size_t model_delete(model *m, const bool *doomed);

/* Ids as libakin takes them. */
typedef struct {
    akin_ids ids;
    int64_t *integers;
    char **strings;
} model_ids;

/* Takes ownership of `integers`. */
model_ids model_ids_of(const model *m, int64_t *integers, size_t count);
model_ids model_random_ids(model *m, size_t count);
void model_ids_free(model_ids *ids);
int64_t model_read_id(const model *m, const int64_t *integers, size_t index, const char *string);

/* Returns a random filter, which the caller frees. Sets passes[i] to whether row i passes it. */
char *model_random_where(model *m, bool *passes);

typedef struct {
    akin_filter filter;
    char *where;
    model_ids only, exclude;
    bool *passes;
} model_filter;

void model_random_filter(model *m, model_filter *out);
void model_filter_free(model_filter *filter);

/* Each of these applies a random operation to the collection "c" and to the model, and compares the
 * results. */
void model_check_write(model *m, akin_client *client);
void model_check_search(model *m, akin_client *client);
void model_check_reads(model *m, akin_client *client);
void model_check_everything(model *m, akin_client *client);
