/* Splits JSON into rows, which may be the items of one array, values one after another as in JSON
 * Lines, or the members of one object whose keys are the ids. */
#pragma once

#include "client/cli/read/lines.h"

#define CLI_JSON_SPACE " \t\r\n\xEF\xBB\xBF" /* The bytes of a byte-order mark count too. */

/* Zero this struct first. */
typedef struct {
    enum {
        CLI_BEFORE_ITEMS,
        CLI_LOOSE_ITEMS,
        CLI_AT_FIRST_ITEM,
        CLI_AFTER_AN_ITEM,
        CLI_AFTER_ITEMS
    } place;
    bool is_a_map; /* The caller sets this. */
    size_t newlines;
} cli_json_items;

/* Makes the next row the current line, with the number of the line that it starts on. */
akin_status cli_json_next_item(cli_json_items *items, cli_lines *lines, bool *got, akin_error *err);
