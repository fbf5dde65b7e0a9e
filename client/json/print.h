/* Writes JSON on one line, whatever the locale. Jansson 2.14 cannot do this job: it prints 0.1 as
 * 0.10000000000000001, refuses text that is not UTF-8, and passes on the C1 controls, with which a
 * stored string could drive a terminal. */
#pragma once

#include "akin.h"

#include <stdio.h>

void akin_json_print_text(FILE *stream, const char *text, size_t size);
/* Prints the shortest text that reads back as the same double, and not as an integer. A value that
 * is not finite becomes null. */
void akin_json_print_real(FILE *stream, double value);
void akin_json_print(FILE *stream, const akin_value *value);
/* Prints the items of a list or a map, without its brackets. */
void akin_json_print_items(FILE *stream, const akin_value *value);
