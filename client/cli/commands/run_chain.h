/* The chain that the operands of akin run, its --then and its --param spell out. */
#pragma once

#include "client/cli/options.h"
#include "client/cli/read/reader.h"

/* Zero this struct first, and free it after a failure too. It must not be moved. */
typedef struct {
    akin_chain chain;
    akin_chain_step steps[AKIN_MAX_CHAIN_STEPS];
    int sources[AKIN_MAX_CHAIN_STEPS][AKIN_MAX_CHAIN_INPUTS];
    char *params[AKIN_MAX_CHAIN_STEPS];
    const char *operands[AKIN_MAX_CHAIN_INPUTS]; /* An operand that is given twice is one input. */
    char *paths[AKIN_MAX_CHAIN_INPUTS];          /* The operands without any :NAME. */
    cli_whole files[AKIN_MAX_CHAIN_INPUTS];
    akin_array inputs[AKIN_MAX_CHAIN_INPUTS];
} cli_chain;

/* Parses the command line without opening a file. A failure is wrong usage. */
akin_status cli_chain_parse(cli_chain *chain, const cli_args *args, akin_error *err);
/* Reads the files; for --search, or --into without --meta, with the labels of the first.
 * `existing` is the description of the collection that takes those, or NULL. */
akin_status cli_chain_read(cli_chain *chain, const cli_args *args, const akin_value *existing,
                           akin_error *err);
/* Like cli_chain_read, but also asks for the shape of the result, which must be one vector or a
 * matrix. out->data is NULL. */
akin_status cli_chain_read_as_vectors(cli_chain *chain, akin_client *client, const cli_args *args,
                                      const akin_value *existing, akin_matrix *out,
                                      akin_error *err);
void cli_chain_free(cli_chain *chain);
