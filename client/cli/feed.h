/* The vectors that a command's operands name, a batch at a time: one file; a file for each field,
 * or for each input of a model, read side by side; or JSON or CSV that names the fields. */
#pragma once

#include "client/cli/batch.h"
#include "client/cli/options.h"
#include "client/cli/write/print.h"

/* Start it at zero, and close it after a failure too. It stays where it was opened. */
typedef struct {
    akin_field_list fields; /* The caller sets these first, if the rows have any; */
    bool has_string_ids;    /* this if they go to such a collection; */
    bool announces;         /* and this to say what each file is, even where that is plain. */

    const cli_contents *contents; /* Of the first file, whose labels are the rows'. */
    size_t capacity;
    size_t rows, rows_before; /* In the batch, and before it. */
    size_t count;             /* Of matrices in a batch. */
    akin_matrix matrices[AKIN_MAX_FIELDS];
    akin_field_vectors named[AKIN_MAX_FIELDS]; /* The same, if there are fields. */

    size_t files;
    cli_reader *readers[AKIN_MAX_FIELDS];
    cli_batch batches[AKIN_MAX_FIELDS];
    double *apart; /* For JSON Lines with fields. */
    uint8_t *present;
} cli_feed;

/* Whether operands of that form should define the fields of a collection that is new. */
bool cli_operands_name_fields(char *const *operands, size_t count);

/* Each operand is a FILE, or with fields FIELD=FILE. Without fields, `dim` is for a raw array. */
akin_status cli_feed_open(cli_feed *feed, const cli_args *args, char *const *operands, size_t count,
                          size_t dim, akin_error *err);
/* The same for FIELD=FILE, each of which adds a field of its file's dimension and type. */
akin_status cli_feed_open_new_fields(cli_feed *feed, const cli_args *args, char *const *operands,
                                     size_t count, akin_error *err);
akin_status cli_feed_make_room(cli_feed *feed, akin_client *client, size_t max_rows,
                               akin_error *err);
/* At the end, the batch has no rows. */
akin_status cli_feed_read(cli_feed *feed, size_t max_rows, akin_error *err);
/* A row of the batch: its own id if it has one, and else its position in the file. */
cli_id cli_feed_label(const cli_feed *feed, size_t row);
void cli_feed_close(cli_feed *feed);

akin_status cli_unmatched(const char *shorter, const char *longer, size_t rows, akin_error *err);
/* For a message in *err about a row of the batch, which the daemon counts from 0 as `noun`: names
 * the file, and counts from its start. */
akin_status cli_feed_blame(const cli_feed *feed, const char *noun, akin_error *err);
/* The file of the field or input that the message in *err is about, or else the first. */
const cli_contents *cli_feed_at_fault(const cli_feed *feed, const akin_error *err);
