/* The rows that a read names by their ids. Its lists are gathered as its keys are read, and looked
 * up afterwards, in turns if they are long. */
#pragma once

#include "daemon/request/ids.h"
#include "daemon/store/filter/selection.h"

typedef struct akin_lookup {
    /* Set these three before it runs. */
    const akin_snapshot *snapshot; /* It must have been taken in this turn of the loop. */
    const akin_requester *requester;
    /* Called once, perhaps at once. `error` is NULL on success. */
    void (*done)(struct akin_lookup *lookup, const akin_error *error);

    struct akin_wanted_rows *first, *last;
    akin_index_reader reader;
    akin_loop_task loop_task;
} akin_lookup;

/* Asks for the rows that the ids of `list` name, in their order. `list` may be NULL, and messages
 * call it `key`. An unknown id fails the lookup if `needed`, and is otherwise left out. Free
 * out->rows, after a failure too. */
akin_status akin_lookup_add(akin_lookup *lookup, const msgpack_object *list, const char *key,
                            bool needed, akin_row_list *out, akin_error *err);
/* The same for ids that have been read. */
akin_status akin_lookup_add_ids(akin_lookup *lookup, akin_id_list ids, bool needed,
                                akin_row_list *out, akin_error *err);

/* What a request ends with once its requester has been withdrawn. */
extern const akin_error akin_withdrawn;

/* Makes the error for a needed id that no row has. */
akin_status akin_unknown_id(const akin_collection *collection, const akin_datum *id,
                            akin_error *err);

void akin_lookup_run(akin_lookup *lookup);
/* Frees a lookup that has not run, or has failed. */
void akin_lookup_destroy(akin_lookup *lookup);
