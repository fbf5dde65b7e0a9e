#include "client/cli/formats/csv_sample.h"

#include "client/cli/formats/csv_cells.h"

#include <stdlib.h>

enum { MOST_RECORDS = 20000 };

/* For a delimiter: the records that agree on their number of cells, and their numbers' bytes. */
typedef struct {
    size_t records, bytes;
} support;

/* A record that is broken ends the sample, and so does one that the bytes end within. */
static akin_status read_records(cli_csv_sample *self, cli_source *memory, size_t most,
                                akin_error *err) {
    cli_csv_records records = {memory, .delimiter = self->delimiter};
    for (self->count = 0; self->count < most; self->count++) {
        AKIN_TRY(cli_csv_next(&records, &self->records[self->count], err));
        if (!self->records[self->count].count || (!self->is_all && memory->start == memory->end))
            break;
    }
    return AKIN_OK;
}

/* Of equal counts the greater wins. */
static support count_columns(cli_csv_sample *self) {
    cli_csv_tally tallies[CLI_CSV_VOTERS];
    const size_t voters = akin_min(self->count, CLI_CSV_VOTERS);
    support best = {0};
    self->columns = 0;
    for (size_t i = 0; i < voters; i++)
        tallies[i] = cli_csv_tally_of(&self->records[i], self->delimiter);
    for (size_t i = 0; i < voters; i++) {
        size_t columns = self->records[i].count, rows = 0, bytes = 0;
        bool has_header = false;
        for (size_t other = 0; other < voters; other++) {
            if (self->records[other].count != columns)
                continue;
            rows += self->may_lack_numbers || tallies[other].numbers || tallies[other].lists;
            bytes += tallies[other].plain_bytes;
            has_header |= rows == 0;
        }
        size_t votes = rows ? rows + has_header : 0;
        if (votes > best.records || (votes && votes == best.records && columns > self->columns)) {
            best = (support){votes, bytes};
            self->columns = columns;
        }
    }
    return best;
}

/* Any of them may also stand in text, and a comma within numbers. */
static char choose_delimiter(cli_csv_sample *self, cli_source *memory, cli_head bytes) {
    support best = {0};
    char chosen = ',';
    akin_error flaw;
    for (const char *delimiter = "\t;|,"; *delimiter; delimiter++) {
        self->delimiter = *delimiter;
        cli_source_open_bytes(memory, "", bytes);
        read_records(self, memory, CLI_CSV_VOTERS, &flaw);
        support own = count_columns(self);
        if (self->count == 1 && self->records->count > 1 && !own.records && !best.records)
            chosen = *delimiter; /* A header alone. */
        if (self->columns > 1 && (own.records > best.records ||
                                  (own.records == best.records && own.bytes > best.bytes))) {
            best = own;
            chosen = *delimiter;
        }
    }
    return chosen;
}

akin_status cli_csv_take_sample(cli_source *source, cli_csv_sample *sample, akin_error *err) {
    cli_head bytes;
    AKIN_TRY(cli_source_sample(source, &bytes, &sample->is_all, err));
    sample->records = calloc(MOST_RECORDS, sizeof *sample->records);
    cli_source *memory = sample->records ? malloc(sizeof *memory) : NULL;
    if (!memory)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory to read %s", source->name);
    sample->delimiter = choose_delimiter(sample, memory, bytes);
    cli_source_open_bytes(memory, source->name, bytes);
    akin_status status = read_records(sample, memory, MOST_RECORDS, err);
    free(memory);
    count_columns(sample);
    /* After some rows, a flaw waits until reading gets there. */
    return sample->columns && status == AKIN_INVALID ? AKIN_OK : status;
}

void cli_csv_sample_free(cli_csv_sample *sample) {
    for (size_t i = 0; sample->records && i < MOST_RECORDS && sample->records[i].cells; i++)
        cli_csv_record_free(&sample->records[i]);
    free(sample->records);
}
