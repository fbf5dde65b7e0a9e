/* Text in the CSV that akin writes. A spreadsheet runs a cell that starts like a formula, so such
 * text gets an apostrophe before it; and one more if it has some already, so that none is lost. */
#pragma once

#include <stdio.h>

/* Always in quotes, which tells the string "7" from the integer. */
void cli_csv_put_text(FILE *stream, const char *text);
/* What a cell that was written so stands for. */
const char *cli_csv_without_apostrophe(const char *text);
