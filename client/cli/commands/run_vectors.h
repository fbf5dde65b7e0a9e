/* The forms of akin run whose result stays in the daemon, as rows of a collection or as queries. */
#pragma once

#include "client/cli/commands/run_chain.h"

/* Each takes a chain whose files have yet to be read. */
akin_status cli_run_into(akin_client *client, const cli_args *args, cli_chain *chain,
                         akin_error *err);
akin_status cli_run_search(akin_client *client, const cli_args *args, cli_chain *chain,
                           akin_error *err);
