/* Generates random filters. Each is evaluated on every row while its text is generated, so the
 * model needs no parser. */
#include "tests/model/model.h"

#include <stdlib.h>

typedef enum { EQ, NE, IN, NIN, GT, GTE, LT, LTE, EXISTS, BARE, OPERATORS } operator;

static bool holds(operator op, int value, int a, int b) {
    switch (op) {
    case IN:
    case NIN:
        return value == a || value == b;
    case GT:
        return value > a;
    case GTE:
        return value >= a;
    case LT:
        return value < a;
    case LTE:
        return value <= a;
    default:
        return value == a;
    }
}

static bool row_passes(int value, model_attribute attribute, operator op, int a, int b) {
    if (op == EXISTS)
        return (value != MISSING) == a % 2;
    bool any = value != MISSING && attribute != TAGS && holds(op, value, a, b);
    for (int bit = 0; value != MISSING && attribute == TAGS && bit < 4; bit++)
        any |= value >> bit & 1 && holds(op, bit, a, b);
    return any != (op == NE || op == NIN);
}

static void add_test(model *m, FILE *json, bool *passes) {
    static const char *const paths[] = {"colour", "size", "tags", "doc.n", "when"};
    static const char *const names[] = {"eq",  "ne", "in",  "nin",   "gt",
                                        "gte", "lt", "lte", "exists"};
    static const size_t ranges[] = {6, 400, 5, 300, 100};
    model_attribute attribute = model_below(m, ATTRIBUTES);
    operator op = model_below(m, OPERATORS);
    int a = (int)model_below(m, ranges[attribute]), b = (int)model_below(m, ranges[attribute]);
    bool list = op == IN || op == NIN;
    fprintf(json, "{\"%s\": ", paths[attribute]);
    if (op != BARE)
        fprintf(json, "{\"$%s\": %s", names[op], list ? "[" : "");
    if (op == EXISTS)
        fputs(a % 2 ? "true" : "false", json);
    else
        model_print_value(json, attribute, a, (int)model_below(m, 10));
    if (list) {
        fputc(',', json);
        model_print_value(json, attribute, b, (int)model_below(m, 10));
    }
    fputs(list ? "]}}" : op == BARE ? "}" : "}}", json);
    for (size_t i = 0; i < m->count; i++)
        passes[i] = row_passes(m->rows[i].values[attribute], attribute, op, a, b);
}

/* Adds an operator on the list of tags, or a pattern for the colour. */
static void add_special_test(model *m, FILE *json, bool *passes) {
    enum { ALL, SIZE_IS, BETWEEN, PATTERN, KINDS };
    size_t kind = model_below(m, KINDS);
    int a = (int)model_below(m, 4), b = (int)model_below(m, 5);
    if (kind == ALL)
        fprintf(json, "{\"tags\": {\"$all\": [%d, %d]}}", a, b);
    else if (kind == SIZE_IS)
        fprintf(json, "{\"tags\": {\"$size\": %d}}", b);
    else if (kind == BETWEEN)
        fprintf(json, "{\"tags\": {\"$elemMatch\": {\"$gte\": %d, \"$lt\": %d}}}", a, b);
    else
        fprintf(json, "{\"colour\": {\"$regex\": \"^C[%d%d]$\", \"$options\": \"i\"}}", a, b);
    for (size_t i = 0; i < m->count; i++) {
        int value = m->rows[i].values[kind == PATTERN ? COLOUR : TAGS];
        passes[i] = value != MISSING && (kind == ALL       ? value >> a & value >> b & 1
                                         : kind == SIZE_IS ? __builtin_popcount(value) == b
                                         : kind == BETWEEN ? (value % (1 << b)) >> a != 0
                                                           : value == a || value == b);
    }
}

static void add_filter(model *m, FILE *json, bool *passes, int depth) {
    enum { AND, OR, NOR, NOT };
    static const char *const openings[] = {"$and\": [", "$or\": [", "$nor\": [", "$not\": "};
    size_t choice = depth < 3 ? model_below(m, 10) : SIZE_MAX;
    if (choice > NOT) {
        (model_below(m, 5) ? add_test : add_special_test)(m, json, passes);
        return;
    }
    bool *other = calloc(m->count + 1, sizeof *other);
    fprintf(json, "{\"%s", openings[choice]);
    add_filter(m, json, passes, depth + 1);
    if (choice != NOT) {
        fputc(',', json);
        add_filter(m, json, other, depth + 1);
    }
    fputs(choice == NOT ? "}" : "]}", json);
    for (size_t i = 0; i < m->count; i++)
        passes[i] = choice == AND  ? passes[i] && other[i]
                    : choice == OR ? passes[i] || other[i]
                                   : !passes[i] && !other[i];
    free(other);
}

char *model_random_where(model *m, bool *passes) {
    char *text;
    size_t size;
    FILE *json = open_memstream(&text, &size);
    /* Half of the filters come from a few seeds, so that cached masks are reused and updated. */
    test_random outer = m->random;
    bool recurs = random_below(&outer, 2);
    m->random = (test_random){recurs ? random_below(&outer, 6) : random_bits(&outer)};
    add_filter(m, json, passes, 0);
    m->random = outer;
    fclose(json);
    return text;
}

static int ascending(const void *left, const void *right) {
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

static const akin_ids *add_list(model *m, model_ids *list, bool keeps, bool *passes) {
    if (model_below(m, 4))
        return NULL;
    size_t count = model_below(m, model_below(m, 2) ? 8 : 600);
    *list = model_random_ids(m, count);
    qsort(list->integers, count, sizeof(int64_t), ascending);
    for (size_t i = 0; i < m->count; i++)
        passes[i] &=
            keeps == !!bsearch(&m->rows[i].id, list->integers, count, sizeof(int64_t), ascending);
    return &list->ids;
}

void model_random_filter(model *m, model_filter *out) {
    *out = (model_filter){.filter.size = sizeof out->filter, .passes = malloc(m->count + 1)};
    for (size_t i = 0; i < m->count; i++)
        out->passes[i] = true;
    if (model_below(m, 3))
        out->filter.where = out->where = model_random_where(m, out->passes);
    out->filter.only = add_list(m, &out->only, true, out->passes);
    out->filter.exclude = add_list(m, &out->exclude, false, out->passes);
}

void model_filter_free(model_filter *filter) {
    free(filter->where);
    free(filter->passes);
    model_ids_free(&filter->only);
    model_ids_free(&filter->exclude);
}
