/* Finding the ids and the vectors among named columns, keys or arrays. */
#pragma once

#include "protocol/error.h"

/* Whether the text is one of the words between commas, in any letter case. `list` may be NULL. */
bool cli_is_listed(const char *text, const char *list);
/* How usual a name is for that, in any letter case: the higher the more, and 0 for not at all. */
size_t cli_rank_as_id(const char *name);
size_t cli_rank_as_vector(const char *name);
/* The length of "emb_" in emb_7, or SIZE_MAX if the name does not end in a number. */
size_t cli_stem_of(const char *name);
/* Whether it is a usual name of vectors and then a number, as emb_7 is. */
bool cli_is_component_name(const char *name);
/* Whether numbers under that name tell rows apart or group them, and so are no part of a vector. */
bool cli_is_label_name(const char *name);

/* Start it at zero, but for the first two. Offer it every candidate, and then settle it. */
typedef struct {
    const char *wanted; /* Or NULL. */
    size_t (*rank)(const char *name);

    size_t index; /* The best so far. */
    size_t merit, ties;
    char names[256];
} cli_pick;

/* One that does not `suit` is picked only if it is wanted. */
void cli_pick_offer(cli_pick *pick, size_t index, const char *name, bool suits);
/* Whether one has the wanted name or a usual one. */
bool cli_pick_is_named(const cli_pick *pick);
/* Fails unless there is such a one, or only one that suits. `noun` is "column" or the like. */
akin_status cli_pick_settle(const cli_pick *pick, const char *file, const char *noun,
                            akin_error *err);

/* The offer for a kernel's input. Any array of an archive could be that, so no name is usual and
 * `rank` is NULL. `sizes` has the first of them, up to AKIN_MAX_RANK. */
void cli_pick_offer_tensor(cli_pick *pick, size_t index, const char *name, size_t rank,
                           const size_t *sizes);
