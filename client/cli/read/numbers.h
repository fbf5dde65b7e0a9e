/* Parses numbers, lists of them and dates, as people and programs write them in text. */
#pragma once

#include "client/cli/read/text_options.h"
#include "protocol/error.h"

/* Reads a number from the start of `text`, and returns where it ends, or NULL if there is none. NaN
 * and infinity count, so that they are refused for what they are. */
const char *cli_scan_number(const char *text, bool decimal_comma, double *out);
/* Returns whether the whole text is a number, apart from spaces around it. */
bool cli_is_number(const char *text, bool decimal_comma, double *out);
/* Returns whether the text is a 64-bit integer that prints as that very text, unlike 007 and +7. */
bool cli_is_plain_integer(const char *text, int64_t *out);

/* A number in a table, where it may have marks for thousands too. */
typedef struct {
    char json[128];
    bool is_integer;             /* cli_is_plain_integer accepts it. */
    bool is_whole, has_fraction; /* 7.0 is both. An exponent counts as a fraction. */
    bool has_marks, has_comma;   /* It has a point or a comma; it has a comma. */
    /* Storing it as a number would lose something: 007, +4930123456, or over 64 bits. */
    bool is_code;
} cli_numeral;

/* Returns whether all of the text is a finite number with that decimal mark. It computes no value,
 * and so is quick. */
bool cli_read_numeral(const char *text, char decimal_mark, cli_numeral *out);

enum { CLI_LONGEST_DATE = 80 };

typedef struct {
    unsigned orders;     /* The orders in which the text is a date; 0 if it is none. */
    bool is_ambiguous;   /* Those orders give different dates. */
    bool has_short_year; /* A short year is taken to be from 1969 to 2068. */
    bool lacks_offset;   /* It names a zone, but does not say how far that is from UTC. */
    char iso[CLI_LONGEST_DATE + 16]; /* In ISO 8601, as the text itself if it is in that already. */
} cli_date;

cli_date cli_read_date(const char *text, unsigned orders);

/* How the lines of a file have ended so far. Zero this struct first. */
typedef struct {
    size_t lines, exponents, bare_points, decimals;
    bool decimals_vary, pads_exponents;
    char date_shape[CLI_LONGEST_DATE + 1]; /* How all the dates begin, such as 0000-00-00. */
} cli_line_ends;

#define CLI_CUT_SHORT \
    "the file seems cut short within \"%.40s\"; if it is whole, give --keep-last-row"

/* Call this for each line that ends in a number. It refuses a line without a break whose number
 * stops short of how all the others are written. */
akin_status cli_check_line_end(cli_line_ends *ends, const char *line, bool lacks_break,
                               akin_error *err);
/* Like cli_check_line_end, for the date that ends each line. */
akin_status cli_check_date_end(cli_line_ends *ends, const char *date, bool lacks_break,
                               akin_error *err);

/* Zero this struct, and set its first two members. */
typedef struct {
    size_t dim;
    bool is_a_table;
    /* The suspect is the first row with a label such as "Total", or else the very first. */
    unsigned suspect_hint;
    size_t rows, suspect_line;
    double sums[AKIN_MAX_DIM], suspect[AKIN_MAX_DIM];
} cli_totals;

bool cli_names_a_total(const char *text);
/* Call this for each row, with its line in *line. A refusal may be about an earlier row, whose line
 * *line then takes. */
akin_status cli_check_totals(cli_totals *self, const char *label, const double *values,
                             bool is_last, size_t *line, akin_error *err);

/* Returns whether the text starts as a list does, so that a list with a flaw further on counts
 * too. */
bool cli_looks_like_a_list(const char *text);
/* Reads a list as Python, NumPy, PyTorch, pgvector or PostgreSQL prints it, or bare numbers.
 * `values` takes the first `capacity`, and *count how many there are. */
akin_status cli_read_list(const char *text, double *values, size_t capacity, size_t *count,
                          akin_error *err);
/* Refuses NaN and infinity. The daemon would too, but it could not name the line. */
akin_status cli_check_finite(const double *values, size_t count, akin_error *err);
