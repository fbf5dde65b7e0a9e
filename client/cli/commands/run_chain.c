#include "client/cli/commands/run_chain.h"

#include "client/cli/command.h"
#include "client/cli/write/tensor.h"
#include "client/json/print.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

/* Returns where the integer ends, or NULL. */
static const char *scan_integer(const char *text, long long *out) {
    char *end;
    errno = 0;
    *out = strtoll(text, &end, 10);
    return end != text && errno == 0 ? end : NULL;
}

/* Accepts 2,3 or [2, 3], and also (2, 3) and (2,), as Python shows a shape. */
static bool print_list(FILE *json, const char *text) {
    const char *close = *text == '[' ? "]" : *text == '(' ? ")" : "";
    const char *at = text + strlen(close);
    putc('[', json);
    for (size_t count = 0; strcmp(at += strspn(at, " "), close) != 0; count++) {
        long long item;
        if (!(at = scan_integer(at, &item)))
            return false;
        fprintf(json, "%s%lld", count ? ", " : "", item);
        at += strspn(at, " ");
        if (*at != ',' && strcmp(at, close) != 0)
            return false;
        at += *at == ',';
    }
    putc(']', json);
    return true;
}

static bool print_value(FILE *json, const char *text) {
    long long integer;
    char *end;
    const char *integer_end = scan_integer(text, &integer);
    double real = strtod(text, &end);
    if (integer_end && !*integer_end)
        fprintf(json, "%lld", integer);
    else if (!*end && isfinite(real))
        akin_json_print_real(json, real);
    else if (!*end)
        fputs(isnan(real) ? "\"nan\"" : real > 0 ? "\"inf\"" : "\"-inf\"", json);
    else if (strcasecmp(text, "true") == 0 || strcasecmp(text, "false") == 0)
        fputs(strcasecmp(text, "true") == 0 ? "true" : "false", json);
    else if (strpbrk(text, ",[("))
        return print_list(json, text);
    else
        akin_json_print_text(json, text, strlen(text));
    return true;
}

static akin_status print_params(FILE *json, const char *const *params, size_t count,
                                akin_error *err) {
    putc('{', json);
    for (size_t i = 0; i < count; i++) {
        size_t length = strcspn(params[i], "=");
        for (size_t earlier = 0; earlier < i; earlier++)
            if (strncmp(params[earlier], params[i], length + 1) == 0)
                return akin_fail(err, AKIN_INVALID,
                                 "--param %.*s is given twice; a step's own go after its kernel",
                                 (int)length, params[i]);
        fputs(i ? ", " : "", json);
        akin_json_print_text(json, params[i], length);
        fputs(": ", json);
        if (!print_value(json, params[i] + length + 1))
            return akin_fail(err, AKIN_INVALID,
                             "--param %s: a list has integers between commas, such as 2,3",
                             params[i]);
    }
    putc('}', json);
    return AKIN_OK;
}

/* Turns a step's --param KEY=VALUE options into the JSON object that libakin takes. */
static akin_status params_json(const char *const *params, size_t count, char **out,
                               akin_error *err) {
    size_t size;
    FILE *json = open_memstream(out, &size);
    akin_status status = json ? print_params(json, params, count, err) : AKIN_OK;
    if (!json || fclose(json) != 0)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for --param");
    return status;
}

static bool names_a_step(const char *operand) {
    return operand[0] == '@' && operand[1] != '@';
}

static akin_status find_step(const char *operand, size_t step, int *out, akin_error *err) {
    char *end;
    size_t number = strtoull(operand + 1, &end, 10);
    if (!isdigit((unsigned char)operand[1]) || *end)
        return akin_fail(err, AKIN_INVALID,
                         "%s is no step's number, as @1 is; for a file of that name write @%s",
                         operand, operand);
    if (number < 1 || number > step)
        return akin_fail(err, AKIN_INVALID,
                         "step %zu cannot take %s, which is no step before it; they count from 1",
                         step + 1, operand);
    *out = (int)number - 1 - (int)step;
    return AKIN_OK;
}

static bool exists(const char *path) {
    return access(path, F_OK) == 0;
}

/* Either half of FILE:NAME may have colons of its own, so the longest FILE that exists wins. */
static char *path_in(const char *operand) {
    char *path = strdup(operand);
    for (char *colon; path && !exists(path); *colon = 0)
        if (!(colon = strrchr(path, ':')))
            return memcpy(path, operand, strlen(operand) + 1);
    return path;
}

static akin_status find_file(cli_chain *self, const char *operand, int *out, akin_error *err) {
    size_t file = 0;
    operand += operand[0] == '@';
    while (file < self->chain.input_count && strcmp(self->operands[file], operand) != 0)
        file++;
    if (file == AKIN_MAX_CHAIN_INPUTS)
        return akin_fail(err, AKIN_INVALID, "a chain takes up to %d files", AKIN_MAX_CHAIN_INPUTS);
    if (file == self->chain.input_count) {
        if (!(self->paths[file] = path_in(operand)))
            return akin_fail(err, AKIN_EXHAUSTED, "no memory to read %s", operand);
        self->operands[self->chain.input_count++] = operand;
    }
    *out = (int)file;
    return AKIN_OK;
}

static akin_status take_inputs(cli_chain *self, size_t step, char *const *operands, size_t count,
                               akin_error *err) {
    int *sources = self->sources[step];
    size_t implied = step > 0;
    for (size_t i = 0; i < count; i++)
        implied = implied && !names_a_step(operands[i]);
    if (implied + count > AKIN_MAX_CHAIN_INPUTS)
        return akin_fail(err, AKIN_INVALID, "a step takes up to %d inputs", AKIN_MAX_CHAIN_INPUTS);
    sources[0] = -1;
    for (size_t i = 0; i < count; i++)
        AKIN_TRY(names_a_step(operands[i])
                     ? find_step(operands[i], step, &sources[implied + i], err)
                     : find_file(self, operands[i], &sources[implied + i], err));
    self->steps[step].inputs = sources;
    self->steps[step].input_count = implied + count;
    return AKIN_OK;
}

akin_status cli_chain_parse(cli_chain *chain, const cli_args *args, akin_error *err) {
    const cli_then_list *thens = &args->thens;
    chain->chain = (akin_chain)AKIN_INIT(akin_chain, .inputs = chain->inputs, .steps = chain->steps,
                                         .step_count = 1 + thens->count);
    if (thens->count && thens->of[0].operands == 0)
        return akin_fail(err, AKIN_INVALID, "--then goes after the first KERNEL and its files");
    for (size_t step = 0, operand = 1, param = 0; step <= thens->count; step++) {
        bool is_last = step == thens->count;
        size_t operands_end = is_last ? args->operand_count : thens->of[step].operands;
        size_t params_end = is_last ? args->params.count : thens->of[step].params;
        AKIN_TRY(take_inputs(chain, step, args->operands + operand, operands_end - operand, err));
        AKIN_TRY(
            params_json(args->params.texts + param, params_end - param, &chain->params[step], err));
        chain->steps[step].kernel = step ? thens->of[step - 1].kernel : args->operands[0];
        chain->steps[step].params = chain->params[step];
        operand = operands_end;
        param = params_end;
    }
    return AKIN_OK;
}

/* NumPy and safetensors files describe themselves, so the options about layout apply only to the
 * other files. A .npy has no names to choose from either. */
static cli_reader_options options_for(const char *path, const char *operand, const cli_args *args) {
    const char *extension = cli_path_extension(path), *rest = operand + strlen(path);
    cli_reader_options options = cli_reader_options_of(args, 0);
    if (strcasecmp(extension, "npy") == 0)
        options = (cli_reader_options){0};
    if (strcasecmp(extension, "npz") == 0 || strcasecmp(extension, "safetensors") == 0)
        options = (cli_reader_options){.id_name = options.id_name,
                                       .vector_name = options.vector_name,
                                       .no_ids = options.no_ids,
                                       .string_ids = options.string_ids};
    if (*rest)
        options.vector_name = rest + 1;
    options.any_tensor = true;
    return options;
}

static akin_status refuse_number(const char *path, akin_error *err) {
    char *end;
    (void)strtod(path, &end);
    if (end == path || *end || exists(path))
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID,
                     "there is no file %s; give a number as a parameter, such as --param other=%s",
                     path, path);
}

akin_status cli_chain_read(cli_chain *chain, const cli_args *args, const akin_value *existing,
                           akin_error *err) {
    for (size_t i = 0; i < chain->chain.input_count; i++) {
        cli_reader_options options = options_for(chain->paths[i], chain->operands[i], args);
        bool with_labels = i == 0 && (args->search || (args->into && !args->meta));
        CLI_OWNED(cli_reader) *reader = NULL;
        options.skips_labels = !with_labels;
        options.expects_string_ids = cli_id_kind_of(existing) == AKIN_IDS_STRING;
        AKIN_TRY(refuse_number(chain->paths[i], err));
        AKIN_TRY(cli_reader_open(chain->paths[i], &options, &reader, err));
        cli_report_format(cli_reader_contents(reader), false);
        AKIN_TRY(cli_whole_read(reader, with_labels, &chain->files[i], err));
        chain->inputs[i] = chain->files[i].array;
    }
    return AKIN_OK;
}

akin_status cli_chain_read_as_vectors(cli_chain *chain, akin_client *client, const cli_args *args,
                                      const akin_value *existing, akin_matrix *out,
                                      akin_error *err) {
    const akin_run_options dry = AKIN_INIT(akin_run_options, .flags = AKIN_RUN_DRY);
    akin_run_result *result;
    AKIN_TRY(cli_chain_read(chain, args, existing, err));
    AKIN_TRY(akin_run(client, &chain->chain, &dry, &result, err));
    const akin_array form = akin_run_result_array(result);
    akin_run_result_free(result);
    if (form.rank < 1 || form.rank > 2)
        return akin_fail(
            err, AKIN_INVALID,
            "the result is %s, but %s takes one vector or a matrix; pool or reshape it",
            cli_tensor_form(&form).text, args->into ? "--into" : "--search");
    *out = (akin_matrix){form.type, form.rank == 2 ? form.shape[0] : 1, form.shape[form.rank - 1],
                         NULL};
    return AKIN_OK;
}

void cli_chain_free(cli_chain *chain) {
    for (size_t i = 0; i < AKIN_MAX_CHAIN_STEPS; i++)
        free(chain->params[i]);
    for (size_t i = 0; i < AKIN_MAX_CHAIN_INPUTS; i++) {
        free(chain->paths[i]);
        cli_whole_free(&chain->files[i]);
    }
}
