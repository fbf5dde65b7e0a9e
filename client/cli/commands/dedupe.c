#include "client/cli/command.h"
#include "client/cli/searcher.h"
#include "protocol/text.h"

#include <inttypes.h>
#include <math.h>

typedef struct {
    const cli_args *args;
    cli_results *results;
    size_t clusters, members;
} dedupe_state;

static void end_cluster(const dedupe_state *self) {
    if (self->clusters && self->results->format != CLI_AS_CSV)
        fputs(self->results->format == CLI_AS_JSON ? "]}\n" : "\n", self->results->output.stream);
}

/* CSV has a line for each member. The other formats have one for each cluster. */
static void write_member(dedupe_state *self, cli_id id, int64_t cluster) {
    cli_line line = {self->results->output.stream, .format = self->results->format};
    const bool is_first = (size_t)cluster == self->clusters;
    if (is_first)
        end_cluster(self);
    self->clusters += is_first;
    self->members++;
    if (line.format == CLI_AS_CSV) {
        cli_line_id(&line, "cluster", (cli_id){.integer = cluster}, 0);
        cli_line_id(&line, "id", id, 0);
        cli_line_end(&line);
    } else if (line.format == CLI_AS_TABLE) {
        fprintf(line.stream, "%s%s", is_first ? "" : "  ", cli_id_text(id).text);
    } else {
        if (is_first)
            fprintf(line.stream, "{\"cluster\": %" PRId64 ", \"ids\": [", cluster);
        cli_json_id(line.stream, is_first ? "" : ", ", id);
    }
}

/* Returns whether @FILE would read the id back unchanged. If not, some other row might be
 * deleted. */
static bool fits_a_line(const char *id) {
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    char safe[AKIN_MAX_ID_BYTES + 1];
    snprintf(safe, sizeof safe, "%s", id);
    akin_text_defuse(safe);
    return strcmp(safe, id) == 0 && id[strspn(id, " ")] &&
           strncmp(id, byte_order_mark, strlen(byte_order_mark)) != 0;
}

static akin_status write_dropped(cli_results *results, cli_id id, cli_id kept, float score,
                                 akin_error *err) {
    cli_line line = {results->output.stream, .format = results->format};
    results->hits++;
    if (line.format == CLI_AS_JSON) {
        cli_line_id(&line, "id", id, 0);
        cli_line_id(&line, "kept", kept, 0);
        cli_line_score(&line, score, 0);
        cli_line_end(&line);
    } else if (!id.string || fits_a_line(id.string)) {
        /* Unlike a table's cell, this is never cut. */
        fprintf(line.stream, "%s\n", id.string ? id.string : cli_id_text(id).text);
    } else {
        return akin_fail(err, AKIN_INVALID,
                         "the id \"%s\" cannot stand on a line by itself, so akin delete could not "
                         "read this list; --json lists it, for a program of your own",
                         cli_id_text(id).text);
    }
    return AKIN_OK;
}

static akin_status write_part(void *context, const akin_part *part, akin_error *err) {
    dedupe_state *self = context;
    cli_results *results = self->results;
    if (part->ids.count)
        cli_results_hide_progress(results);
    for (size_t i = 0; i < part->ids.count; i++) {
        cli_id id = cli_id_at(&part->ids, i);
        if (part->clusters)
            write_member(self, id, part->clusters[i]);
        else if (self->args->given[CLI_DROP_LIST])
            AKIN_TRY(write_dropped(results, cli_id_at(&part->others, i), id, part->scores[i], err));
        else
            cli_results_write_pair(results, id, cli_id_at(&part->others, i), part->scores[i], NULL);
    }
    AKIN_TRY(cli_flush(results->output.stream, results->output.name, err));
    results->progress.total = part->total;
    if (part->done < part->total)
        cli_progress_update(&results->progress, part->done);
    return AKIN_OK;
}

static double best_score(const cli_searcher *searcher) {
    if (searcher->fields.count == 0)
        return strcmp(cli_text_of(searcher->selection.collection, "metric").text, "cosine") == 0
                   ? 1
                   : INFINITY;
    double best = 0;
    for (size_t f = 0; f < searcher->fields.count; f++) {
        const akin_field *field = &searcher->fields.of[f];
        double weight = 1;
        for (size_t i = 0; i < searcher->options.weight_count; i++)
            weight =
                searcher->weights[i].name == field->name ? searcher->weights[i].weight : weight;
        if (weight > 0 && field->metric != AKIN_L2)
            best += field->metric == AKIN_DOT ? INFINITY : weight;
    }
    return best;
}

static void report(const dedupe_state *self, double best) {
    bool groups = self->args->given[CLI_CLUSTERS], drops = self->args->given[CLI_DROP_LIST];
    size_t count = groups ? self->clusters : self->results->hits;
    size_t later = self->members - self->clusters;
    fprintf(stderr, "Found %s %s%s%s", cli_count(count).text,
            groups  ? "group"
            : drops ? "row"
                    : "pair",
            cli_plural(count), drops ? " to drop" : "");
    if (self->clusters)
        fprintf(stderr, ", with %s row%s beside the earliest of each", cli_count(later).text,
                cli_plural(later));
    fputs(".\n", stderr);
    if (count == 0 && self->args->threshold > best)
        fprintf(stderr, "akin: no pair of these can score above %g\n", best);
}

static akin_status run(akin_client *client, const cli_args *args, akin_error *err) {
    CLI_SCOPED(cli_searcher_close) cli_searcher searcher = {0};
    dedupe_state self = {args, .results = &searcher.results};
    akin_stream *stream;
    AKIN_TRY(cli_searcher_open(&searcher, client, args->operands[0], args, err));
    self.results->progress = cli_progress_start("Comparing", "rows", SIZE_MAX);
    const akin_dedupe_options options = AKIN_INIT(
        akin_dedupe_options, .filter = &searcher.selection.filter, .weights = searcher.weights,
        .weight_count = searcher.options.weight_count, .flags = args->flags);
    AKIN_TRY(akin_dedupe_begin(client, searcher.name, args->threshold, &options, &stream, err));
    cli_results_csv_header(self.results, args->given[CLI_CLUSTERS] ? "cluster,id" : "a,b,score");
    AKIN_TRY(cli_for_each_stream_part(stream, write_part, &self, err));
    end_cluster(&self);
    cli_progress_clear(&self.results->progress);
    AKIN_TRY(cli_output_commit(&self.results->output, err));
    if (!args->given[CLI_JSON])
        report(&self, best_score(&searcher));
    return AKIN_OK;
}

static akin_status check(const cli_args *args, akin_error *err) {
    if (!args->given[CLI_THRESHOLD])
        return akin_fail(err, AKIN_INVALID, "dedupe needs --threshold, such as 0.95 for cosine");
    AKIN_TRY(cli_check_text_output(args, err));
    if (cli_results_format_of(args->output, false) == CLI_AS_CSV && args->given[CLI_DROP_LIST])
        return akin_fail(err, AKIN_INVALID,
                         "akin delete reads no CSV, so give --drop-list a .txt; or use --clusters");
    return AKIN_OK;
}

static const cli_option_use options[] = {
    {CLI_THRESHOLD, "the least score, or with l2 the greatest distance, of a pair"},
    {CLI_CLUSTERS, "list the groups that those pairs connect, one a line"},
    {CLI_DROP_LIST, "list the rows that copy an earlier one that stays, for akin delete"},
    CLI_FILTER_OPTIONS,
    CLI_WEIGHT_OPTION,
    CLI_TEXT_OUTPUT_OPTION,
    {0},
};

const cli_command cli_dedupe = {
    .name = "dedupe",
    .synopsis = "NAME --threshold X",
    .summary = "Find all pairs of rows that are alike, exactly",
    .details = "Each pair comes once, with the earlier row as a, in no set order. A group is\n"
               "connected by pairs, so two of its rows may be less alike than the threshold.\n"
               "--drop-list names a row only if it is that like an earlier row that stays.\n"
               "With fields, the threshold is for their weighted sum, where l2 counts as minus.\n",
    .examples = "  akin dedupe docs --threshold 0.95 --json\n"
                "  akin dedupe docs --threshold 0.95 --drop-list -o copies.txt\n"
                "  akin delete docs @copies.txt\n",
    .options = options,
    .min_operands = 1,
    .max_operands = 1,
    .check = check,
    .run = run,
};
