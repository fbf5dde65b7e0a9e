#include "client/cli/read/format.h"
#include "client/cli/read/json_row.h"

#include <stdlib.h>

enum { DEEPEST_VECTOR = 6 };

/* The keys of the first row that could hold the id or the vector. */
typedef struct {
    cli_pick ids, vectors;
    char table[CLI_NAME_BYTES]; /* A key that holds many vectors or rows. */
    bool has_vector, has_scalar;
    /* The row is a whole table, as pandas writes it by default or with orient="split". */
    bool is_a_frame;
} candidates;

static bool offer_members(candidates *all, akin_json json, const char *parent, size_t depth);

static bool has_one_item(akin_json list) {
    list.at++;
    return akin_json_copy(&list, NULL, NULL, NULL) == AKIN_OK && akin_json_peek(&list) == ']';
}

/* A list within an object is offered under its path, which is no usual name. */
static void offer_member(candidates *all, const char *name, akin_json value, size_t depth) {
    const char first = akin_json_peek(&value),
               second = (char)(first ? akin_json_peek(&(akin_json){value.at + 1}) : 0);
    const bool is_canonical = first == '[' && cli_is_mongo_number((akin_json){value.at + 1});
    const bool is_table = first == '[' && (second == '[' || second == '{') && !is_canonical;
    const bool is_usual = !depth && cli_vector_name_priority(name);
    /* Under a usual name, a list that is flawed counts too, so that its flaw is reported. */
    const bool is_list =
        is_usual ? !is_table && (first == '[' || (first == '"' && second == '['))
                 : first == '[' && second && (is_canonical || strchr("-0123456789", second));
    const bool is_plain = strcmp(name, "vector") == 0 && first != '{';
    all->has_vector |= is_plain;
    all->has_scalar |= !depth && first != '[' && first != '{';
    all->is_a_frame |= (is_usual && strncmp(value.at, "{\"0\":", 5) == 0) ||
                       (first == '[' && strcmp(name, "columns") == 0);
    if (!depth)
        cli_pick_offer(&all->ids, 0, name, first != '[');
    if (is_list || is_plain || !depth)
        cli_pick_offer(&all->vectors, 0, name, is_list || is_plain);
    if (depth < DEEPEST_VECTOR && (first == '{' || (is_table && has_one_item(value))))
        offer_members(all, value, name, depth + 1);
    else if (is_table && !depth)
        snprintf(all->table, sizeof all->table, "%s", name);
}

/* Returns whether the value is whole. One that is broken is left for cli_json_row to explain. */
static bool offer_members(candidates *all, akin_json json, const char *parent, size_t depth) {
    const bool is_list = akin_json_peek(&json) == '[';
    akin_json_string key = {"0", 1, NULL};
    char name[sizeof all->table];
    bool more = depth || !is_list;
    for (size_t i = 0;
         more && akin_json_next(&json, is_list ? "[]" : "{}", i, &more, NULL) == AKIN_OK && more &&
         (is_list || akin_json_read_key(&json, &key, NULL) == AKIN_OK);
         i++) {
        snprintf(name, sizeof name, "%s%s%.*s", parent, depth ? "." : "",
                 (int)akin_min(key.size, sizeof name), key.bytes);
        free(key.decoded);
        offer_member(all, name, json, depth);
        if (akin_json_copy(&json, NULL, NULL, NULL) != AKIN_OK)
            return false;
    }
    return !more;
}

/* Any list of numbers may be an attribute, so none is taken for the vector without a usual name. */
static akin_status check_vector(const candidates *all, const cli_lines *lines, akin_error *err) {
    const cli_pick *pick = &all->vectors;
    const char *file = lines->source->name;
    if (pick->wanted ? !pick->merit : cli_pick_is_named(pick) && !all->has_vector)
        return cli_pick_settle(pick, file, "key", err);
    if (cli_pick_is_named(pick) || (!*all->table && !pick->merit))
        return AKIN_OK;
    if (all->is_a_frame)
        return akin_fail(err, AKIN_INVALID,
                         "%s has a whole table in one object; from pandas, write it with "
                         "to_json(orient=\"records\")",
                         file);
    if (*all->table && !pick->merit)
        return akin_fail(err, AKIN_INVALID,
                         "%s has its rows within an object; take them out, as in jq '.[\"%s\"]' "
                         "FILE | akin add NAME -",
                         file, all->table);
    return akin_fail(err, AKIN_INVALID,
                     "%s, line %zu: it has no key \"vector\"; if its keys are ids, give --format "
                     "json-map. Else name one of its lists (%s) with --vector-column, or make them "
                     "fields with --field",
                     file, lines->number, pick->names);
}

static size_t priority_of_key(const char *path) {
    return strchr(path, '.') ? 0 : cli_vector_name_priority(path);
}

akin_status cli_json_find_keys(cli_reader *reader, const cli_lines *lines, cli_json_keys *out,
                               akin_error *err) {
    const cli_reader_options *options = &reader->options;
    const size_t fields = options->fields ? options->fields->count : 0;
    const bool with_vector =
        !options->no_vectors && (!fields || (fields == 1 && options->vector_name));
    candidates all = {.ids = {options->id_name, .priority = cli_id_name_priority},
                      .vectors = {options->vector_name, .priority = priority_of_key}};
    bool is_whole = offer_members(&all, (akin_json){lines->text}, "", 0);
    if (is_whole && options->id_name && !all.ids.merit)
        return cli_pick_settle(&all.ids, lines->source->name, "key", err);
    if (is_whole && with_vector)
        AKIN_TRY(check_vector(&all, lines, err));

    const bool has_ids = cli_pick_is_named(&all.ids) && !options->no_ids;
    *out = (cli_json_keys){"id", "vector", options->no_ids, .string_ids = options->string_ids};
    out->may_be_a_table = !all.has_scalar;
    out->has_map_key = reader->format == &cli_json_map && strcmp(all.ids.best, "id") == 0;
    if (with_vector && cli_pick_is_named(&all.vectors))
        memcpy(out->vector, all.vectors.best, sizeof out->vector);
    if (has_ids)
        memcpy(out->id, all.ids.best, sizeof out->id);
    if (strcmp(out->vector, "vector") != 0)
        cli_describe(reader, ", vectors in \"%s\"", out->vector);
    if (strcmp(out->id, "id") != 0)
        cli_describe(reader, ", ids in \"%s\"", out->id);
    reader->labels.ids_may_repeat = !options->no_vectors && strcasecmp(out->id, "id") == 0;
    reader->contents.is_guess = strchr(reader->contents.reading, ',') != NULL;
    bool is_settled = options->id_name || options->no_ids || strcmp(all.ids.best, "id") == 0;
    out->id_priority = is_settled ? SIZE_MAX : cli_id_name_priority(all.ids.best);
    is_settled = options->vector_name || !with_vector || all.has_vector;
    out->vector_priority = is_settled ? SIZE_MAX : cli_vector_name_priority(out->vector);
    return AKIN_OK;
}
