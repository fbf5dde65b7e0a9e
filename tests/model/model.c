#include "tests/model/model.h"

#include "tests/support/test.h"

#include <inttypes.h>
#include <stdlib.h>

int64_t model_random_id(model *m) {
    if (m->count && model_below(m, 4) == 0)
        return m->rows[model_below(m, m->count)].id;
    return (int64_t)model_below(m, m->shape.id_range) - 20;
}

model_row model_random_row(model *m) {
    static const size_t ranges[ATTRIBUTES] = {5, 400, 16, 300, 100};
    model_row row = {.id = model_random_id(m)};
    row.seed = model_below(m, 5) ? random_bits(&m->random) : model_below(m, 8);
    for (int i = 0; i < ATTRIBUTES; i++)
        row.values[i] = model_below(m, 6) ? (int)model_below(m, ranges[i]) : MISSING;
    /* Most rows have the same colour, so a grouped search needs several rounds to find the
     * others. */
    if (model_below(m, 10))
        row.values[COLOUR] = 0;
    return row;
}

void model_vector(const model *m, uint64_t seed, float *out) {
    test_random random = {seed};
    uint64_t bits = 0;
    for (size_t i = 0; i < m->shape.dim; i++, bits >>= 4) {
        bits = i % 16 ? bits : random_bits(&random);
        out[i] = (float)(bits & 15) - (m->shape.type == AKIN_U8 ? 0 : 6);
    }
}

void model_print_value(FILE *json, model_attribute attribute, int value, int zone) {
    if (attribute == COLOUR)
        fprintf(json, "\"c%d\"", value);
    else if (attribute == SIZE)
        fprintf(json, "%g", value / 2.0);
    else if (attribute == WHEN)
        fprintf(json, "\"2024-05-%02dT%02d:00+%02d\"", 1 + (value + zone) / 24, (value + zone) % 24,
                zone);
    else
        fprintf(json, "%d", value);
}

static void print_tags(FILE *json, int bits) {
    fputc('[', json);
    for (int bit = 0; bits >> bit; bit++)
        if (bits >> bit & 1)
            fprintf(json, "%d%s", bit, bits >> bit > 1 ? ", " : "");
    fputc(']', json);
}

char *model_json(const model_row *row) {
    static const char *const keys[] = {"colour", "size", "tags", "doc", "when"};
    char *text;
    size_t size, printed = 0;
    FILE *json = open_memstream(&text, &size);
    fputc('{', json);
    for (model_attribute i = 0; i < ATTRIBUTES; i++) {
        if (row->values[i] == MISSING)
            continue;
        bool is_path = i == DOC && row->has_path && row->values[i] != REMOVED;
        fprintf(json, "%s\"%s\": ", printed++ ? ", " : "", is_path ? "doc.n" : keys[i]);
        if (row->values[i] == REMOVED)
            fputs("null", json);
        else if (i == TAGS)
            print_tags(json, row->values[i]);
        else if (i == DOC && !is_path)
            fprintf(json, "{\"n\": %d}", row->values[i]);
        else
            model_print_value(json, i, row->values[i], row->values[i] * 7 % 10);
    }
    fputc('}', json);
    fclose(json);
    return text;
}

model_row *model_find(model *m, int64_t id) {
    for (size_t i = 0; i < m->count; i++)
        if (m->rows[i].id == id)
            return &m->rows[i];
    return NULL;
}

bool model_upsert(model *m, const model_row *row) {
    model_row *old = model_find(m, row->id);
    if (!old && m->count == MODEL_ROWS)
        ck_abort_msg("the model is full");
    *(old ? old : &m->rows[m->count++]) = *row;
    if (row->id >= m->next_id)
        m->next_id = row->id + 1;
    return !old;
}

size_t model_delete(model *m, const bool *doomed) {
    size_t before = m->count;
    m->count = 0;
    for (size_t i = 0; i < before; i++)
        if (!doomed[i])
            m->rows[m->count++] = m->rows[i];
    return before - m->count;
}

model_ids model_ids_of(const model *m, int64_t *integers, size_t count) {
    if (!m->shape.string_ids)
        return (model_ids){{count, integers, NULL}, integers, NULL};
    char **strings = calloc(count + 1, sizeof *strings);
    for (size_t i = 0; i < count; i++)
        if (asprintf(&strings[i], "row %" PRId64, integers[i]) < 0)
            ck_abort();
    return (model_ids){{count, NULL, (const char *const *)strings}, integers, strings};
}

model_ids model_random_ids(model *m, size_t count) {
    int64_t *integers = calloc(count + 1, sizeof *integers);
    for (size_t i = 0; i < count; i++)
        integers[i] = model_random_id(m);
    return model_ids_of(m, integers, count);
}

void model_ids_free(model_ids *ids) {
    for (size_t i = 0; ids->strings && i < ids->ids.count; i++)
        free(ids->strings[i]);
    free(ids->strings);
    free(ids->integers);
}

int64_t model_read_id(const model *m, const int64_t *integers, size_t index, const char *string) {
    if (m->shape.string_ids && string && !integers)
        return strtoll(string + strlen("row "), NULL, 10);
    if (m->shape.string_ids || string || !integers)
        ck_abort_msg("an id is of the wrong kind");
    return integers ? integers[index] : 0;
}
