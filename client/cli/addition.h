/* A feed becomes one write, sent in batches, so it is stored whole or not at all. */
#pragma once

#include "client/cli/feed.h"

/* Ends the message about a --meta file that has too few rows. */
#define CLI_HEADER_OR_ROW "; if line 1 of that CSV is a row, give --meta-no-header"

typedef struct {
    const char *name;
    const akin_value *existing; /* The collection's description, unless it is new. */
    akin_create_options create; /* But for what the options give. */
    const char *model;          /* If the feed is a model's inputs. */
    const char *field;          /* That a model or a chain fills. */
    akin_field_options new_field;
} cli_destination;

/* For the rows of a model or a chain: sets `field` from --field, which for a new collection may
 * have any name. */
akin_status cli_destination_choose_field(cli_destination *to, const cli_args *args,
                                         akin_error *err);
/* Then shapes a new collection for those rows. `to` may now point into itself. */
void cli_destination_fit(cli_destination *to, const cli_args *args, size_t dim, akin_type type);

/* Refuses --replace-where without rows, since a step that failed may have left the file empty. */
akin_status cli_check_replacement(const cli_args *args, const char *file, size_t rows,
                                  akin_error *err);

/* Follows --meta, --replace-where, --metric, --type and the flags of a new collection, and reports
 * what it did. */
akin_status cli_add_feed(akin_client *client, const cli_args *args, cli_feed *feed,
                         const cli_destination *to, akin_error *err);

/* The next three are its steps, for rows that come from elsewhere. This one adds what the options
 * ask of a new collection to to->create, at which its result points. */
akin_write_options cli_write_options(const cli_args *args, cli_destination *to);
void cli_report_addition(const cli_args *args, const cli_destination *to, bool has_ids,
                         const akin_write_result *result);
/* The file of --meta, with the options about ids. */
akin_status cli_open_meta(const cli_args *args, const akin_value *existing, cli_reader **out,
                          akin_error *err);

/* Leaves *out alone if there is no such collection. */
akin_status cli_info_if_any(akin_client *client, const char *name, akin_value **out,
                            akin_error *err);
/* Adds that to the message of a failure, and returns its status. */
akin_status cli_note_nothing_stored(akin_error *err);
