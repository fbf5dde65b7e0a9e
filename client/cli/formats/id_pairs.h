/* A line with two ids and a comma between them. As in CSV, an id may be in double quotes. */
#pragma once

#include "protocol/error.h"

/* Takes the line apart in place. */
akin_status cli_split_pair(char *line, char *ids[2], akin_error *err);
