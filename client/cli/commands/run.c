#include "client/cli/command.h"
#include "client/cli/commands/run_chain.h"
#include "client/cli/ingest.h"
#include "client/cli/searcher.h"
#include "client/cli/write/array.h"
#include "client/cli/write/tensor.h"
#include "client/cli/write_checks.h"
#include "client/json/print.h"

#include <stdlib.h>

enum { DEFAULT_TIMES = 20, MOST_TIMES = 1000 };

static void print_profile(FILE *stream, const akin_chain *chain, const double *seconds) {
    fprintf(stream, "%4s  %-20s %12s\n", "step", "kernel", "median");
    for (size_t i = 0; i < chain->step_count; i++)
        fprintf(stream, "%4zu  %-20s %9.4f ms\n", i + 1, cli_safe(chain->steps[i].kernel).text,
                1e3 * seconds[i]);
}

static void print_json(const akin_chain *chain, const akin_array *array, bool with_values,
                       const double *seconds) {
    printf("{\"type\": \"%s\", \"shape\": [", akin_type_name(array->type));
    for (size_t i = 0; i < array->rank; i++)
        printf("%s%zu", i ? ", " : "", array->shape[i]);
    putchar(']');
    if (with_values) {
        fputs(", \"values\": ", stdout);
        cli_tensor_print_json(stdout, array);
    }
    for (size_t i = 0; seconds && i < chain->step_count; i++) {
        fputs(i ? ", " : ", \"seconds\": [", stdout);
        akin_json_print_real(stdout, seconds[i]);
    }
    puts(seconds ? "]}" : "}");
}

static void report(const cli_args *args, const akin_chain *chain, const akin_run_result *result,
                   const cli_output *file) {
    const akin_array array = akin_run_result_array(result);
    const double *seconds = akin_run_result_seconds(result);
    bool with_values = !args->output && array.data, is_piped = file->stream == stdout;
    if (args->given[CLI_JSON] && !is_piped) {
        print_json(chain, &array, with_values, seconds);
        return;
    }
    if (!args->output)
        puts(cli_tensor_form(&array).text);
    else if (!is_piped)
        fprintf(stderr, "Wrote %s to %s%s.\n", cli_tensor_form(&array).text,
                cli_safe(file->name).text,
                array.type == AKIN_BF16 || array.type == AKIN_F8 ? ", as float32" : "");
    if (with_values)
        cli_tensor_print(stdout, &array);
    if (with_values && seconds)
        putchar('\n');
    if (seconds)
        print_profile(is_piped ? stderr : stdout, chain, seconds);
}

static akin_status fetch(akin_client *client, const cli_args *args, cli_chain *chain,
                         akin_error *err) {
    CLI_SCOPED(cli_output_close) cli_output file = {0};
    CLI_OWNED(akin_run_result) *result = NULL;
    size_t times = args->times ? args->times : DEFAULT_TIMES;
    const akin_run_options options = AKIN_INIT(akin_run_options, .flags = args->flags,
                                               .profile = args->given[CLI_PROFILE] ? times : 0);
    if (args->output)
        AKIN_TRY(cli_npy_output_open(&file, args->output, err));
    AKIN_TRY(cli_chain_read(chain, args, NULL, err));
    AKIN_TRY(akin_run(client, &chain->chain, &options, &result, err));
    const akin_array array = akin_run_result_array(result);
    if (args->output)
        cli_tensor_write_npy(file.stream, &array);
    AKIN_TRY(cli_output_commit(&file, err));
    report(args, &chain->chain, result, &file);
    return AKIN_OK;
}

static akin_status label_rows(const cli_args *args, const cli_labels *labels, size_t count,
                              akin_rows *rows, akin_error *err) {
    bool has_attributes = false;
    for (size_t i = 0; i < labels->count; i++)
        has_attributes |= labels->attributes[i] != NULL;
    if (!args->meta && !labels->first.kind && !has_attributes)
        return AKIN_OK;
    if (labels->count != count)
        return akin_fail(err, AKIN_INVALID,
                         "%s has ids or attributes for %zu row%s, but the result has %zu; %s%s",
                         labels->file, labels->count, cli_plural(labels->count), count,
                         args->meta ? "they must match row for row" : "give its own with --meta",
                         args->meta && labels->count < count ? cli_labels_advice(labels) : "");
    rows->ids = labels->first.kind ? &labels->ids : NULL;
    rows->attributes = has_attributes ? labels->attributes : NULL;
    cli_seen_ids seen = {0};
    akin_status status = rows->ids ? cli_check_repeats(&seen, args, labels, err) : AKIN_OK;
    free(seen.hashes);
    return status;
}

static akin_status prepare_rows(akin_client *client, const cli_args *args, cli_chain *chain,
                                cli_destination *to, cli_whole *meta, akin_rows *rows,
                                akin_error *err) {
    akin_matrix vectors;
    AKIN_TRY(cli_destination_choose_field(to, args, err));
    rows->field = to->field;
    if (args->meta) {
        CLI_OWNED(cli_reader) *reader = NULL;
        AKIN_TRY(cli_open_meta(client, args, args->meta, to->existing, &reader, err));
        AKIN_TRY(cli_whole_read(reader, true, meta, err));
    }
    AKIN_TRY(cli_chain_read_as_vectors(chain, client, args, to->existing, &vectors, err));
    cli_destination_fit(to, args, vectors.dim, vectors.type < AKIN_F64 ? vectors.type : AKIN_F32);
    return label_rows(args, args->meta ? &meta->labels : &chain->files[0].labels, vectors.rows,
                      rows, err);
}

static akin_status add_rows(akin_client *client, const cli_args *args, cli_chain *chain,
                            akin_error *err) {
    CLI_OWNED(akin_value) *existing = NULL;
    AKIN_TRY(cli_info_if_any(client, args->into, &existing, err));
    cli_destination to = {args->into, .existing = existing};
    CLI_SCOPED(cli_whole_free) cli_whole meta = {0};
    akin_rows rows = AKIN_INIT(akin_rows, .chain = &chain->chain);
    akin_write_result result = {.size = sizeof result};
    if (prepare_rows(client, args, chain, &to, &meta, &rows, err) != AKIN_OK)
        return cli_note_nothing_stored(err);
    const akin_write_options options = cli_write_options(args, &to);
    AKIN_TRY(akin_upsert(client, to.name, &rows, &options, &result, err));
    cli_report_ingest(args, &to, rows.ids != NULL, &result);
    return AKIN_OK;
}

static akin_status search(akin_client *client, const cli_args *args, cli_chain *chain,
                          akin_error *err) {
    CLI_SCOPED(cli_searcher_close) cli_searcher searcher = {0};
    const cli_labels *own = &chain->files[0].labels;
    akin_matrix queries;
    AKIN_TRY(cli_searcher_open(&searcher, client, args->search, args, err));
    AKIN_TRY(cli_chosen_field(args, searcher.selection.collection, &searcher.options.field,
                              &(size_t){0}, err));
    AKIN_TRY(cli_chain_read_as_vectors(chain, client, args, NULL, &queries, err));
    AKIN_TRY(cli_refuse_query_filters(own, err));
    cli_id *labels = calloc(queries.rows + 1, sizeof *labels);
    if (!labels)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for %zu queries", queries.rows);
    for (size_t i = 0; i < queries.rows; i++)
        labels[i] = own->first.kind && own->count == queries.rows ? cli_id_at(&own->ids, i)
                                                                  : (cli_id){.integer = (int64_t)i};
    searcher.options.chain = &chain->chain;
    searcher.results.expected_queries = queries.rows;
    akin_status status = cli_searcher_search(&searcher, NULL, labels, err);
    free(labels);
    return status == AKIN_OK ? cli_searcher_finish(&searcher, err) : status;
}

static akin_status run(akin_client *client, const cli_args *args, akin_error *err) {
    CLI_SCOPED(cli_chain_free) cli_chain chain = {0};
    AKIN_TRY(cli_chain_parse(&chain, args, err));
    return (args->into ? add_rows : args->search ? search : fetch)(client, args, &chain, err);
}

// clang-format off
#define WRITE_OPTIONS                                                                            \
    {CLI_META, "their ids and attributes: JSON or CSV, row for row (default: those of the "      \
               "first FILE)"},                                                                   \
    CLI_WRITE_OPTIONS,                                                                           \
    {CLI_METRIC, "of a new collection: cosine (default), dot or l2"},                            \
    {CLI_TYPE, "of a new collection: f32, f16, bf16, f8, i8 or u8\n(default: the result's; f32 " \
               "for f64)"},                                                                      \
    {CLI_EPHEMERAL, "never keep a new collection on disk"},                                      \
    CLI_HOST_ROWS_OPTION
// clang-format on

static akin_status check_needs(const cli_args *args, const cli_option_use *uses, bool is_met,
                               const char *need, akin_error *err) {
    for (; !is_met && uses->id; uses++)
        if (args->given[uses->id])
            return akin_fail(err, AKIN_INVALID, "%s goes with %s", cli_options[uses->id].name,
                             need);
    return AKIN_OK;
}

static akin_status check_options(const cli_args *args, akin_error *err) {
    static const cli_option_use of_writes[] = {WRITE_OPTIONS, {0}},
                                of_hits[] = {CLI_HIT_OPTIONS, {0}},
                                of_both[] = {{.id = CLI_FIELD}, {0}},
                                of_profile[] = {{.id = CLI_TIMES}, {0}};
    static const cli_option_id opposites[][2] = {{CLI_INTO, CLI_SEARCH},  {CLI_INTO, CLI_OUTPUT},
                                                 {CLI_INTO, CLI_PROFILE}, {CLI_SEARCH, CLI_PROFILE},
                                                 {CLI_DRY, CLI_INTO},     {CLI_DRY, CLI_SEARCH},
                                                 {CLI_DRY, CLI_OUTPUT},   {CLI_DRY, CLI_PROFILE}};
    AKIN_TRY(cli_check_opposites(args, opposites, AKIN_COUNT(opposites), err));
    AKIN_TRY(check_needs(args, of_writes, args->into, "--into", err));
    AKIN_TRY(check_needs(args, of_hits, args->search, "--search", err));
    AKIN_TRY(check_needs(args, of_both, args->into || args->search, "--into or --search", err));
    AKIN_TRY(check_needs(args, of_profile, args->given[CLI_PROFILE], "--profile", err));
    if (args->times > MOST_TIMES)
        return akin_fail(err, AKIN_INVALID, "--profile takes up to %d --times", MOST_TIMES);
    return args->search ? cli_results_check_path(args->output, err)
                        : cli_array_check_path("-o", args->output, err);
}

static akin_status check(const cli_args *args, akin_error *err) {
    AKIN_TRY(check_options(args, err));
    CLI_SCOPED(cli_chain_free) cli_chain chain = {0};
    AKIN_TRY(cli_chain_parse(&chain, args, err));
    for (size_t i = 0; args->meta && i < chain.chain.input_count; i++)
        if (strcmp(args->meta, "-") == 0 && strcmp(chain.paths[i], "-") == 0)
            return akin_fail(err, AKIN_INVALID,
                             "only one of FILE and --meta can be standard input");
    return cli_check_not_an_input("-o", args->output, chain.paths, chain.chain.input_count,
                                  "inputs", err);
}

static const cli_option_use options[] = {
    {CLI_PARAM,
     "of the kernel before it: a number, true, false, a word, or integers between commas"},
    {CLI_THEN, "begin the next step; its own files and --param follow"},
    {CLI_OUTPUT, "the .npy to write; with --search, the hits' file, as for akin search"},
    {CLI_DRY, "run nothing, and print the result's type and shape"},
    {CLI_PROFILE, "print each step's median time on the device"},
    {CLI_TIMES, "how often to time each, up to 1000 (default: 20)"},
    {CLI_INTO, "add the result's rows to this collection, as akin add would"},
    WRITE_OPTIONS,
    {CLI_SEARCH, "search this collection for them, as akin search would"},
    CLI_HIT_OPTIONS,
    {CLI_FIELD, "which field the rows are for, where there are several; --into gives a new "
                "collection that field"},
    CLI_FORMAT_OPTIONS,
    {CLI_INPUT_TYPE, CLI_INPUT_TYPE_HELP},
    {CLI_DIM, "values in a row of a raw array"},
    {0},
};

const cli_command cli_run = {
    .name = "run",
    .synopsis = "KERNEL [FILE]... [--then KERNEL [FILE | @N]...]...",
    .summary = "Run a kernel, or a chain of them",
    .details = "akin kernels lists the kernels, with their inputs and parameters. A FILE is a\n"
               ".npy of up to 8 dimensions; FILE:NAME for such an array in an .npz or a\n"
               ".safetensors; or any other file that akin add reads, as a matrix.\n"
               "A later step takes the result of the step before as its first input. If it names\n"
               "an @N, the result of step N from 1, it takes only what it names. Intermediates\n"
               "stay on the device. The last result is printed, written, added or searched for.\n",
    .examples = "  akin run softmax scores.npy --param axis=0\n"
                "  akin run gemm a.npy b.npy --param trans_b=true -o product.npy --profile\n"
                "  akin run relu x.npy --then tanh --then add @1 @2 --json\n"
                "  akin run normalize vectors.npy --into docs --meta chunks.jsonl\n"
                "  akin run masked_mean_pool out.npz:tokens out.npz:mask -o pooled.npy\n"
                "  akin run masked_mean_pool x.npy mask.npy --then gemm w.npy --search docs -k 5\n",
    .options = options,
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .check = check,
    .run = run,
};
