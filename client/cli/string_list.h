/* Lists as a user gives them: operands, or values between commas, where @FILE stands for that
 * file's lines and @@ for a leading @. */
#pragma once

#include "client/cli/options.h"

/* Zero this struct first, and free it after a failure too. */
typedef struct {
    size_t count, capacity;
    char **texts; /* Ends at NULL, once anything has been added. */
    int64_t *integers;
    akin_ids ids;
} cli_string_list;

/* Appends the text as it stands, even if it starts with an @. */
akin_status cli_string_list_append(cli_string_list *words, const char *text, akin_error *err);
akin_status cli_string_list_add_lists(cli_string_list *words, const cli_text_list *lists,
                                      akin_error *err);
/* Sets `ids` from the strings, as ids of the kind that the described collection has. */
akin_status cli_string_list_as_ids(cli_string_list *words, const akin_value *collection,
                                   akin_error *err);
/* Adds the operands after the collection's name, and sets `ids` from them. */
akin_status cli_string_list_of_operands(cli_string_list *words, const cli_args *args,
                                        const akin_value *collection, akin_error *err);
/* Returns up to `most` of the ids. */
akin_ids cli_string_list_slice(const cli_string_list *words, size_t first, size_t most);
void cli_string_list_free(cli_string_list *words);

akin_status cli_integer_id(const akin_value *collection, const char *text, int64_t *out,
                           akin_error *err);
