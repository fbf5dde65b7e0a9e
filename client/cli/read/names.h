/* Finds the ids and the vectors among named columns, keys or arrays. */
#pragma once

#include "protocol/error.h"

/* Returns whether the text is one of the words between commas, in any letter case. `list` may be
 * NULL. */
bool cli_is_listed(const char *text, const char *list);
/* Each returns how usual the name is for ids or for vectors, in any letter case. Higher is more
 * usual, and 0 is not at all. */
size_t cli_id_name_priority(const char *name);
size_t cli_vector_name_priority(const char *name);
/* Returns the length of "emb_" in emb_7, or SIZE_MAX if the name does not end in a number. */
size_t cli_stem_of(const char *name);
/* Returns whether the name is a usual name of vectors and then a number, as emb_7 is. */
bool cli_is_component_name(const char *name);
/* Returns whether numbers under that name tell rows apart or group them, and so are no part of a
 * vector. */
bool cli_is_label_name(const char *name);
bool cli_is_date_name(const char *name);
bool cli_is_version_name(const char *name);
/* Returns whether two names are of one vector, as e0 and e1, v[0] and v[1], pos_x and pos_y, or lat
 * and lon are. */
bool cli_names_are_alike(const char *a, const char *b);

enum { CLI_NAME_BYTES = 128 };

/* Picks the best of several names. Set the first two members and zero the rest, offer every
 * candidate, and then settle it. */
typedef struct {
    const char *wanted; /* The name that the user gave, or NULL. */
    size_t (*priority)(const char *name);

    size_t index; /* The best so far. */
    size_t merit, ties;
    char best[CLI_NAME_BYTES], names[256];
} cli_pick;

/* A candidate for which `suits` is false is picked only if it is the wanted one. */
void cli_pick_offer(cli_pick *pick, size_t index, const char *name, bool suits);
bool cli_pick_is_named(const cli_pick *pick);
/* Fails unless a candidate is so named, or only one suits. `noun` is "column" or the like. */
akin_status cli_pick_settle(const cli_pick *pick, const char *file, const char *noun,
                            akin_error *err);

/* Offers an array as a kernel's input. Any array of an archive could be that, so no name is usual
 * and pick->priority is NULL. `sizes` has up to AKIN_MAX_RANK of its sizes. */
void cli_pick_offer_tensor(cli_pick *pick, size_t index, const char *name, size_t rank,
                           const size_t *sizes);
