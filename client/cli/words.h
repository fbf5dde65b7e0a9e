/* Lists as a user gives them: operands, or values between commas, where @FILE stands for that
 * file's lines and @@ for a leading @. */
#pragma once

#include "client/cli/options.h"

/* Start it at zero, and free it after a failure too. */
typedef struct {
    size_t count, capacity;
    char **texts; /* Ends at NULL, once anything has been added. */
    int64_t *integers;
    akin_ids ids;
} cli_words;

/* As it stands, even with an @. */
akin_status cli_words_append(cli_words *words, const char *text, akin_error *err);
akin_status cli_words_add(cli_words *words, const char *text, akin_error *err);
akin_status cli_words_add_lists(cli_words *words, const cli_text_list *lists, akin_error *err);
/* Sets `ids`, taking the words for ids of the kind that a described collection has. */
akin_status cli_words_as_ids(cli_words *words, const akin_value *collection, akin_error *err);
/* Both, for the operands after the collection's name. */
akin_status cli_words_of_operands(cli_words *words, const cli_args *args,
                                  const akin_value *collection, akin_error *err);
/* Up to `most` of its ids. */
akin_ids cli_words_slice(const cli_words *words, size_t first, size_t most);
void cli_words_free(cli_words *words);

akin_status cli_integer_id(const akin_value *collection, const char *text, int64_t *out,
                           akin_error *err);
