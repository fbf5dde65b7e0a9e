#include "client/cli/command.h"
#include "client/cli/iterate.h"
#include "client/cli/pair_list.h"
#include "client/cli/selection.h"
#include "client/cli/write/print_csv.h"
#include "client/cli/write/progress.h"
#include "protocol/text.h"

#include <inttypes.h>
#include <math.h>
#include <unistd.h>

typedef struct {
    const cli_args *args;
    cli_selection selection;
    cli_weights weights;
    cli_pair_list list;
    cli_progress progress;
    size_t clusters, members, dropped;
} deduping;

static void end_cluster(const deduping *self) {
    if (self->clusters && self->list.form != CLI_AS_CSV)
        fputs(self->list.form == CLI_AS_JSON ? "]}\n" : "\n", self->list.output.stream);
}

static void write_member(const deduping *self, cli_id id, bool is_first) {
    FILE *stream = self->list.output.stream;
    if (self->list.form == CLI_AS_CSV) {
        fprintf(stream, "%zu,", self->clusters - 1);
        cli_csv_id(stream, id);
        putc('\n', stream);
        return;
    }
    if (self->list.form == CLI_AS_TABLE) {
        fprintf(stream, "%s%s", is_first ? "" : "  ", cli_id_text(id).text);
        return;
    }
    if (is_first)
        fprintf(stream, "{\"cluster\": %zu, \"ids\": [", self->clusters - 1);
    cli_json_id(stream, is_first ? "" : ", ", id);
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

static akin_status write_dropped(deduping *self, cli_id id, cli_id kept, float score,
                                 akin_error *err) {
    FILE *stream = self->list.output.stream;
    self->dropped++;
    if (self->list.form == CLI_AS_JSON) {
        cli_json_id(stream, "{\"id\": ", id);
        cli_json_id(stream, ", \"kept\": ", kept);
        fprintf(stream, ", \"score\": %s}\n", cli_score(score).text);
    } else if (!id.string) {
        fprintf(stream, "%" PRId64 "\n", id.integer);
    } else if (fits_a_line(id.string)) {
        fprintf(stream, "%s\n", id.string);
    } else {
        return akin_fail(err, AKIN_INVALID,
                         "the id \"%s\" cannot stand on a line by itself, so akin delete could not "
                         "read this list; --json lists it, for a program of your own",
                         cli_id_text(id).text);
    }
    return AKIN_OK;
}

static void write_members(deduping *self, const akin_part *part) {
    for (size_t i = 0; i < part->ids.count; i++, self->members++) {
        bool is_first = (size_t)part->clusters[i] == self->clusters;
        if (is_first)
            end_cluster(self);
        self->clusters += is_first;
        write_member(self, cli_id_at(&part->ids, i), is_first);
    }
}

static akin_status write_part(void *context, const akin_part *part, akin_error *err) {
    deduping *self = context;
    cli_output *output = &self->list.output;
    if (part->ids.count && output->stream == stdout && isatty(STDOUT_FILENO))
        cli_progress_clear(&self->progress);
    for (size_t i = 0; i < part->others.count; i++) {
        cli_id earlier = cli_id_at(&part->ids, i), later = cli_id_at(&part->others, i);
        if (self->args->given[CLI_DROP_LIST])
            AKIN_TRY(write_dropped(self, later, earlier, part->scores[i], err));
        else
            cli_pair_list_add(&self->list, earlier, later, part->scores[i], NULL);
    }
    if (part->clusters)
        write_members(self, part);
    AKIN_TRY(cli_flush(output->stream, output->name, err));
    self->progress.total = part->total;
    if (part->done < part->total)
        cli_progress_update(&self->progress, part->done);
    return AKIN_OK;
}

static double best_score(const deduping *self) {
    const cli_weights *given = &self->weights;
    if (given->fields.count == 0)
        return strcmp(cli_text_of(self->selection.collection, "metric").text, "cosine") == 0
                   ? 1
                   : INFINITY;
    double best = 0;
    for (const akin_field *field = given->fields.of; field < given->fields.of + given->fields.count;
         field++) {
        double weight = 1;
        for (size_t i = 0; i < given->count; i++)
            weight = given->weights[i].name == field->name ? given->weights[i].weight : weight;
        best += weight == 0 || field->metric == AKIN_L2 ? 0
                : field->metric == AKIN_DOT             ? INFINITY
                                                        : weight;
    }
    return best;
}

static void report(const deduping *self) {
    bool groups = self->args->given[CLI_CLUSTERS], drops = self->args->given[CLI_DROP_LIST];
    size_t count = groups ? self->clusters : drops ? self->dropped : self->list.count;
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
    if (count == 0 && self->args->threshold > best_score(self))
        fprintf(stderr, "akin: no pair of these can score above %g\n", best_score(self));
}

static akin_status find_all(deduping *self, akin_client *client, akin_error *err) {
    const cli_args *args = self->args;
    akin_stream *stream;
    AKIN_TRY(cli_output_open(&self->list.output, args->output, err));
    self->list.form = cli_results_format_of(args->output, args->given[CLI_JSON]);
    AKIN_TRY(cli_selection_read(client, args->operands[0], args, &self->selection, err));
    AKIN_TRY(cli_weights_read(args, self->selection.collection, &self->weights, err));
    self->list.score_name = cli_score_name(self->selection.collection, AKIN_METRIC_DEFAULT);
    const akin_dedupe_options options = AKIN_INIT(
        akin_dedupe_options, .filter = &self->selection.filter, .weights = self->weights.weights,
        .weight_count = self->weights.count, .flags = args->flags);
    AKIN_TRY(akin_dedupe_begin(client, args->operands[0], args->threshold, &options, &stream, err));
    if (!args->flags)
        cli_pair_list_begin(&self->list);
    else if (self->list.form == CLI_AS_CSV)
        fputs("cluster,id\n", self->list.output.stream);
    AKIN_TRY(cli_for_each_stream_part(stream, write_part, self, err));
    end_cluster(self);
    cli_progress_clear(&self->progress);
    AKIN_TRY(cli_flush(self->list.output.stream, self->list.output.name, err));
    if (!args->given[CLI_JSON])
        report(self);
    return AKIN_OK;
}

static akin_status run(akin_client *client, const cli_args *args, akin_error *err) {
    deduping self = {args, .progress = cli_progress_start("Comparing", "rows", SIZE_MAX)};
    akin_status status = find_all(&self, client, err);
    cli_progress_clear(&self.progress);
    cli_selection_free(&self.selection);
    return cli_output_close(&self.list.output, status, err);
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
