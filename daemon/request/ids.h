/* Lists of ids in requests: reading them, and looking up their rows. */
#pragma once

#include "daemon/request/slot_finder.h"
#include "protocol/reader.h"

typedef struct {
    bool given;
    akin_id_kind kind; /* Undecided if there are none. */
    size_t count;
    const msgpack_object *items;
    /* Unaligned int64 values, in place of `items`. With neither, the ids are the next ones of the
     * request's "filter_ids". */
    const char *integers;
} akin_id_list;

/* Checks every id of `list`, which may be NULL. Messages call it `key`, and count from `first`. */
akin_status akin_read_ids(const msgpack_object *list, const char *key, size_t first,
                          akin_id_list *out, akin_error *err);

static inline akin_id_list akin_ids_of_tensor(const akin_input *ids) {
    return (akin_id_list){true, AKIN_IDS_INTEGER, ids->rows * ids->dim, NULL,
                          akin_address(ids->values)};
}

akin_datum akin_id_at(const akin_id_list *list, size_t index);

/* The rows that a read names by their ids. Its lists are gathered as its keys are read, and looked
 * up afterwards, in turns if they are long. */
typedef struct {
    struct akin_wanted_rows *first, *last; /* The lists that have yet to be looked up. */
    /* What those have left of "filter_ids". It may be in a shared buffer, and so may change. */
    akin_id_kind packed_kind;
    const char *packed;
    size_t packed_bytes;
    size_t slots_wanted;
    akin_slot_finder *finder; /* Only if those are very many. */
} akin_lookup;

/* Asks for the rows that the ids name, in their order, if ids were given. An unknown id fails the
 * lookup if `needed`, and is otherwise left out. Free out->rows, after a failure too. */
akin_status akin_lookup_add_ids(akin_lookup *lookup, akin_id_list ids, bool needed,
                                akin_row_list *out, akin_error *err);
/* The same for just their slots, in any order, of which none is needed. */
akin_status akin_lookup_add_slots(akin_lookup *lookup, akin_id_list ids, akin_row_slots *out,
                                  akin_error *err);
/* Gives the lookup its "filter_ids". */
akin_status akin_lookup_set_packed(akin_lookup *lookup, const akin_input *ids, akin_error *err);

/* Has the list that was added last note, for each row that it finds, the place of its id. */
void akin_lookup_note_places(akin_lookup *lookup, uint32_t *places);

akin_status akin_unknown_id(const akin_collection *collection, const akin_datum *id,
                            akin_error *err);

/* Does a short step. The snapshot's view must be a reader of the collection's index. */
akin_status akin_look_up_some(akin_lookup *lookup, const akin_snapshot *snapshot, akin_error *err);
/* Call this after the last step, with its error or NULL. It passes that on to `done`, at once or
 * when the workers have ended their part. */
void akin_lookup_finish(akin_lookup *lookup, const akin_error *error, akin_found_fn *done,
                        void *context);
/* Frees a lookup that has not run, or has failed. */
void akin_lookup_destroy(akin_lookup *lookup);
