/* The records at the start of a CSV file, under the delimiter that suits them best. */
#pragma once

#include "client/cli/formats/csv_records.h"

/* How many records settle a question of layout. */
enum { CLI_CSV_VOTERS = 200 };

typedef struct {
    bool may_lack_numbers; /* The caller sets it. Else records without any do not count. */
    char delimiter;
    size_t columns; /* Of most records; 0 if there are none. */
    size_t count;
    cli_csv_record *records;
    bool is_all; /* Of the file. */
} cli_csv_sample;

/* Reads nothing from the source. Start the rest at zero, and free it after a failure too. */
akin_status cli_csv_take_sample(cli_source *source, cli_csv_sample *sample, akin_error *err);
void cli_csv_sample_free(cli_csv_sample *sample);
