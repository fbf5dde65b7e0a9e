#include "client/cli/formats/json_row.h"
#include "client/cli/formats/names.h"
#include "client/json/scan.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const cli_json_keys plain_keys = {"id", .vector = "vector"};

/* What the keys of the first row offer. */
typedef struct {
    cli_pick ids, vectors;
    cli_json_keys best;
    char table[sizeof plain_keys.id]; /* A key that holds many vectors or rows. */
    bool has_id, has_vector;
    bool has_a_column; /* An object under a usual name of vectors, as pandas writes by default. */
    bool has_axes;     /* A list "columns" or "index", as with its orient="split". */
    size_t members, objects; /* With orient="index", all are objects. */
} candidates;

static void offer(cli_pick *pick, const char *name, bool suits, char *best, size_t capacity) {
    size_t merit = pick->merit;
    cli_pick_offer(pick, 0, name, suits);
    if (pick->merit > merit)
        snprintf(best, capacity, "%s", name);
}

static void offer_member(candidates *all, const char *name, akin_json value) {
    const char first = akin_json_peek(&value),
               second = (char)(first ? akin_json_peek(&(akin_json){value.at + 1}) : 0);
    const bool is_table = first == '[' && (second == '[' || second == '{');
    /* Under a usual name, a list that is flawed counts too, so that its flaw is reported. */
    const bool is_list = cli_rank_as_vector(name)
                             ? !is_table && (first == '[' || (first == '"' && second == '['))
                             : first == '[' && second && strchr("-0123456789", second);
    all->has_id |= strcmp(name, "id") == 0;
    all->has_vector |= strcmp(name, "vector") == 0;
    all->has_a_column |= first == '{' && cli_rank_as_vector(name);
    all->has_axes |= first == '[' && (strcmp(name, "columns") == 0 || strcmp(name, "index") == 0);
    all->members++;
    all->objects += first == '{';
    if (is_table)
        snprintf(all->table, sizeof all->table, "%s", name);
    offer(&all->ids, name, first != '[' && first != '{', all->best.id, sizeof all->best.id);
    offer(&all->vectors, name, is_list || (strcmp(name, "vector") == 0 && first != '{'),
          all->best.vector, sizeof all->best.vector);
}

/* Returns whether the row is whole. One that is broken is left for cli_json_row to explain. */
static bool offer_members(candidates *all, akin_json json) {
    akin_json_string key;
    akin_error flaw;
    char name[sizeof all->table];
    bool more = akin_json_peek(&json) != '[';
    for (size_t i = 0; more && akin_json_next(&json, "{}", i, &more, &flaw) == AKIN_OK && more &&
                       akin_json_read_key(&json, &key, &flaw) == AKIN_OK;
         i++) {
        snprintf(name, sizeof name, "%.*s", (int)akin_min(key.size, sizeof name), key.bytes);
        free(key.decoded);
        offer_member(all, name, json);
        if (akin_json_copy(&json, NULL, NULL, &flaw) != AKIN_OK)
            return false;
    }
    return !more;
}

static bool is_a_whole_frame(const candidates *all) {
    return (all->objects && all->objects == all->members) ||
           (all->has_axes && strcmp(all->table, "data") == 0 && !cli_pick_is_named(&all->vectors));
}

/* Any list of numbers may be an attribute, so none is taken for the vector without a usual name. */
static akin_status check_vector(const candidates *all, const cli_lines *lines, akin_error *err) {
    const cli_pick *pick = &all->vectors;
    const char *file = lines->source->name;
    if (all->has_a_column && !pick->merit)
        return akin_fail(err, AKIN_INVALID,
                         "%s has an object where a vector should be; from pandas, write it with "
                         "to_json(orient=\"records\")",
                         file);
    if (is_a_whole_frame(all))
        return akin_fail(err, AKIN_INVALID,
                         "%s has a whole table in one object; from pandas, write it with "
                         "to_json(orient=\"records\")",
                         file);
    if (pick->wanted ? !pick->merit : cli_pick_is_named(pick) && !all->has_vector)
        return cli_pick_settle(pick, file, "key", err);
    if (cli_pick_is_named(pick) || (!*all->table && !pick->merit))
        return AKIN_OK;
    if (*all->table)
        return akin_fail(err, AKIN_INVALID,
                         "%s has its rows within an object; take them out, as in jq '.[\"%s\"]' "
                         "FILE | akin add NAME -",
                         file, all->table);
    return akin_fail(err, AKIN_INVALID,
                     "%s, line %zu: it has no key \"vector\"; name one of its lists (%s) with "
                     "--vector-column, or make them fields with --field. If those are ids, pipe it "
                     "through jq 'to_entries[] | {id: .key, vector: .value}'",
                     file, lines->number, pick->names);
}

akin_status cli_json_find_keys(const cli_lines *lines, const cli_reader_options *options,
                               bool with_vector, cli_json_keys *out, akin_error *err) {
    candidates all = {.ids = {options->id_name, .rank = cli_rank_as_id},
                      .vectors = {options->vector_name, .rank = cli_rank_as_vector}};
    bool is_whole = offer_members(&all, (akin_json){lines->text});
    if (is_whole && options->id_name && !all.ids.merit)
        return cli_pick_settle(&all.ids, lines->source->name, "key", err);
    if (is_whole && with_vector)
        AKIN_TRY(check_vector(&all, lines, err));

    *out = plain_keys;
    out->no_ids = options->no_ids;
    out->string_ids = options->string_ids;
    if (with_vector && cli_pick_is_named(&all.vectors))
        memcpy(out->vector, all.best.vector, sizeof out->vector);
    if (cli_pick_is_named(&all.ids) && !options->no_ids && (options->id_name || !all.has_id))
        memcpy(out->id, all.best.id, sizeof out->id);
    out->drops_id = all.has_id && strcmp(out->id, "id") != 0;
    out->drops_vector = all.has_vector && strcmp(out->vector, "vector") != 0;
    return AKIN_OK;
}
