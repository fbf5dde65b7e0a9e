/* The vectors that a command's operands name, a batch at a time: one file; a file for each field,
 * or for each input of a model, read side by side; or JSON or CSV that names the fields. */
#pragma once

#include "client/cli/options.h"
#include "client/cli/write/print.h"

/* Room for the rows of one request, shared with the daemon so that they are not copied again. */
typedef struct {
    akin_buffer *shared; /* NULL if the daemon refused one, and `data` is plain memory. */
    void *data;
} cli_batch;

/* Zero the batch first. */
akin_status cli_batch_new(akin_client *client, size_t bytes, cli_batch *out, akin_error *err);
void cli_batch_free(cli_batch *batch);
/* Returns how many rows to send in one batch. */
size_t cli_streaming_rows(size_t row_bytes);

/* Zero this struct first, and close it after a failure too. It must not be moved. */
typedef struct {
    akin_field_list fields; /* The caller sets the first three members. */
    bool has_string_ids;    /* The rows go to a collection with string ids. */
    bool announces;         /* Say what each file is, even where that is obvious. */

    const cli_contents *contents; /* The first file, whose labels are the rows'. */
    size_t capacity;
    size_t rows, rows_before; /* The rows in the batch, and those before it. */
    size_t count;             /* The number of matrices in a batch. */
    akin_matrix matrices[AKIN_MAX_FIELDS];
    akin_field_vectors named[AKIN_MAX_FIELDS]; /* The same matrices, if there are fields. */

    size_t files;
    cli_reader *readers[AKIN_MAX_FIELDS];
    cli_batch batches[AKIN_MAX_FIELDS];
    double *by_field; /* The values of JSON Lines with fields, sorted by field. */
    uint8_t *present;
} cli_input;

/* Returns whether operands of that form should define the fields of a collection that is new. */
bool cli_operands_name_fields(char *const *operands, size_t count);

/* Each operand is a FILE, or with fields FIELD=FILE. Without fields, `dim` is for a raw array. */
akin_status cli_input_open(cli_input *input, const cli_args *args, char *const *operands,
                           size_t count, size_t dim, akin_error *err);
/* Like cli_input_open, where each FIELD=FILE adds a field of its file's dimension and type. */
akin_status cli_input_open_new_fields(cli_input *input, const cli_args *args, char *const *operands,
                                      size_t count, akin_error *err);
akin_status cli_input_make_room(cli_input *input, akin_client *client, size_t max_rows,
                                akin_error *err);
/* Reads the next batch, which has no rows at the end. */
akin_status cli_input_read(cli_input *input, size_t max_rows, akin_error *err);
/* Names a row of the batch: by its id if it has one, and else by its position in the file. */
cli_id cli_input_label(const cli_input *input, size_t row);
void cli_input_close(cli_input *input);

akin_status cli_refuse_query_filters(const cli_labels *labels, akin_error *err);
akin_status cli_unmatched(const char *shorter, const char *longer, size_t rows, akin_error *err);
/* Rewrites the message in *err to name the file and count rows from its start. The daemon counts
 * them from the start of the batch, and calls them `noun`. */
akin_status cli_input_locate_error(const cli_input *input, const char *noun, akin_error *err);
/* Returns the file of the field or input that the message in *err is about, or else the first. */
const cli_contents *cli_input_failed_file(const cli_input *input, const akin_error *err);
