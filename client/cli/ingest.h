/* Stores a command's input as one write, sent in batches, so that it is stored whole or not at
 * all. */
#pragma once

#include "client/cli/input.h"

typedef struct {
    const char *name;
    const akin_value *existing; /* The collection's description, unless it is new. */
    /* The options of a new collection, other than those on the command line. */
    akin_create_options create;
    const char *model; /* The model whose inputs the files are, if any. */
    const char *field; /* The field that a model or a chain fills. */
    akin_field_options new_field;
    bool updates; /* The rows exist, and take only their vectors from the input. */
} cli_destination;

/* Sets `field` from --field, for the rows of a model or a chain. In a new collection the field may
 * have any name. */
akin_status cli_destination_choose_field(cli_destination *to, const cli_args *args,
                                         akin_error *err);
/* Describes a new collection that fits those rows. `to` may point into itself afterwards. */
void cli_destination_fit(cli_destination *to, const cli_args *args, size_t dim, akin_type type);

/* Stores the input as --meta, --replace-where, --metric, --type and the flags of a new collection
 * ask, and reports what it did. */
akin_status cli_ingest(akin_client *client, const cli_args *args, cli_input *input,
                       const cli_destination *to, akin_error *err);

/* The next three functions are steps of cli_ingest, for rows that come from elsewhere. This one
 * adds what the options ask of a new collection to to->create, at which its result points. */
akin_write_options cli_write_options(const cli_args *args, cli_destination *to);
void cli_report_ingest(const cli_args *args, const cli_destination *to, bool has_ids,
                       const akin_write_result *result);
/* Opens a file of ids and attributes alone, with the options about ids. */
akin_status cli_open_meta(akin_client *client, const cli_args *args, const char *path,
                          const akin_value *existing, cli_reader **out, akin_error *err);

void cli_report_update(const cli_args *args, const char *name, const akin_write_result *result);

/* Describes the collection. Leaves *out alone if there is none of that name. */
akin_status cli_info_if_any(akin_client *client, const char *name, akin_value **out,
                            akin_error *err);
akin_status cli_note_nothing_stored(akin_error *err);
