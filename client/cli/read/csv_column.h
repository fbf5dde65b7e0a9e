/* A column of a CSV file: counts of what its cells are, and the type that follows from them. Counts
 * are the same in any order of rows, and so is the type. */
#pragma once

#include "client/cli/read/text_options.h"
#include "protocol/error.h"

#include <stdio.h>

typedef enum {
    CLI_CSV_ATTRIBUTE,
    CLI_CSV_UNUSED,
    CLI_CSV_ID,
    CLI_CSV_COMPONENT,
    CLI_CSV_VECTOR,
    CLI_CSV_FIELD,
} cli_csv_role;

/* Serials are a spreadsheet's counts of days, which it saves for dates that have no format. */
typedef enum { CLI_CSV_TEXT, CLI_CSV_VALUES, CLI_CSV_DATES, CLI_CSV_SERIALS } cli_csv_type;

typedef struct {
    const char *name; /* The name is such as "column3" if the file gives none. */
    char own_name[32];
    bool has_name;
    /* A cell that is not missing is filled, and counts as one of the others too. */
    size_t filled, numbers, booleans, dates, lists, texts;
    /* These count the numbers such as 7; 7.0 and 7 too; 7.0 and 7.5; 007; and 0 or 1. */
    size_t integers, wholes, fractions, codes, bits;
    size_t padded;           /* Numbers such as 1.10, whose decimals end in a needless zero. */
    size_t serials;          /* Numbers from 10000 to 59999, the serials of 1927 to 2064. */
    size_t nonfinite, words; /* NaN and infinity; and the texts that have letters. */
    size_t amounts;          /* Texts such as $5 and 5%, which a filter by number would not find. */
    uint64_t word_hash;
    bool words_vary, has_comma;
    bool needs_point, needs_comma; /* Some number needs that as its decimal mark. */
    unsigned wrong_orders;         /* The orders of day, month and year that some date rules out. */
    size_t dim;                    /* The length of the first list. */

    cli_csv_role role;
    size_t place; /* Which component, or which field. */
    cli_csv_type type;
    bool has_given_type; /* An option has chosen the type. */
    char decimal_mark;   /* 0 if the mark is in doubt. */
} cli_csv_column;

bool cli_csv_is_missing(const char *text, const cli_text_options *options);
void cli_csv_count_cell(cli_csv_column *column, const char *text, const cli_text_options *options);
/* Sets the type and the decimal mark of each column, once every cell has been counted. */
void cli_csv_choose_types(cli_csv_column *columns, size_t count, const cli_text_options *options);

/* Both refuse a cell that does not fit its column, or that could be read in two ways. */
akin_status cli_csv_read_component(const cli_csv_column *column, const char *text, double *out,
                                   akin_error *err);
/* Writes `,"name":value`, or nothing for a missing value. */
akin_status cli_csv_put_attribute(const cli_csv_column *column, const char *text,
                                  const cli_text_options *options, FILE *json, akin_error *err);
