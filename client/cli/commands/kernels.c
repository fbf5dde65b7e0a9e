#include "client/cli/command.h"
#include "client/cli/write/stats.h"
#include "client/json/print.h"

#include <limits.h>
#include <stdarg.h>

#define LABEL "  %-12s"

enum { COLUMNS = 6, GROUPS = 3 };

__attribute__((format(printf, 2, 3))) static void append(cli_text *to, const char *format, ...) {
    size_t used = strlen(to->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(to->text + used, sizeof to->text - used, format, arguments);
    va_end(arguments);
    akin_text_defuse(to->text);
}

/* Returns text such as "a b [c]", where c is optional. */
static cli_text inputs_of(const akin_value *kernel) {
    const akin_value *inputs = akin_value_get(kernel, "inputs");
    cli_text out = {""};
    for (size_t i = 0; i < akin_value_count(inputs); i++) {
        const akin_value *input = akin_value_at(inputs, i);
        append(&out, cli_flag_of(input, "optional") ? "%s[%s]" : "%s%s", i ? " " : "",
               cli_text_of(input, "name").text);
    }
    return out;
}

static cli_text types_of(const akin_value *kernel) {
    const akin_value *types = akin_value_get(kernel, "types");
    cli_text out = {""};
    for (size_t i = 0; i < akin_value_count(types); i++)
        append(&out, "%s%s", i ? " " : "", akin_value_text(akin_value_at(types, i)));
    return out;
}

static cli_text implementation_of(const akin_value *kernel) {
    cli_text out = {""};
    append(&out, "%s%s", cli_flag_of(kernel, "available") ? "" : "unavailable: ",
           cli_text_of(kernel, "implementation").text);
    return out;
}

/* Fills the cells of a row of the table, or the headings if `kernel` is NULL. */
static void fill_row(const akin_value *kernel, cli_text cells[COLUMNS]) {
    static const char *const headings[COLUMNS] = {"name",  "origin", "inputs",
                                                  "types", "limit",  "implementation"};
    for (size_t i = 0; i < COLUMNS; i++)
        cells[i] = kernel ? cli_text_of(kernel, headings[i]) : cli_safe(headings[i]);
    if (!kernel)
        return;
    const bool takes_all = akin_value_count(akin_value_get(kernel, "types")) == AKIN_C128;
    cells[2] = inputs_of(kernel);
    cells[3] = takes_all ? cli_safe("all") : types_of(kernel);
    cells[5] = implementation_of(kernel);
}

static void print_row(const akin_value *kernel, const size_t widths[COLUMNS]) {
    cli_text cells[COLUMNS];
    fill_row(kernel, cells);
    for (size_t i = 0; i < COLUMNS; i++)
        printf("%-*s", (int)widths[i], cells[i].text);
    putchar('\n');
}

/* The kernels that akin run can take are listed first. */
static size_t group_of(const akin_value *kernel) {
    const cli_text origin = cli_text_of(kernel, "origin");
    return strcmp(origin.text, "builtin") == 0 ? 0 : strcmp(origin.text, "engine") == 0 ? 2 : 1;
}

static void print_table(const akin_value *kernels) {
    size_t widths[COLUMNS] = {0};
    for (size_t row = 0; row <= akin_value_count(kernels); row++) {
        cli_text cells[COLUMNS];
        fill_row(akin_value_at(kernels, row), cells);
        for (size_t i = 0; i + 1 < COLUMNS; i++)
            widths[i] = akin_max(widths[i], strlen(cells[i].text) + 2);
    }
    print_row(NULL, widths);
    for (size_t group = 0; group < GROUPS; group++)
        for (size_t row = 0; row < akin_value_count(kernels); row++)
            if (group_of(akin_value_at(kernels, row)) == group)
                print_row(akin_value_at(kernels, row), widths);
}

/* Prints the driver's log line by line, indented and with control characters replaced. A very long
 * line is folded. */
static void print_module_warning(FILE *stream, const akin_value *warning) {
    fprintf(stream, "Warning: %s\n", cli_text_of(warning, "file").text);
    for (const char *text = akin_value_text(akin_value_get(warning, "message")); *text;) {
        cli_text line = {""};
        size_t length = akin_min(strcspn(text, "\r\n"), sizeof line.text - 1);
        for (size_t i = 0; i < length; i++)
            line.text[i] = (char)(text[i] == '\t' ? ' ' : text[i]);
        fprintf(stream, "  %s\n", cli_safe(line.text).text);
        text += length + strspn(text + length, "\r\n");
    }
}

static void print_kernel_list(const akin_value *registry) {
    const akin_value *libraries = akin_value_get(registry, "libraries");
    const akin_value *warnings = akin_value_get(registry, "warnings");
    print_table(akin_value_get(registry, "kernels"));
    for (size_t i = 0, shown = 0; i < akin_value_count(libraries); i++) {
        const akin_value *library = akin_value_at(libraries, i);
        if (!cli_flag_of(library, "available"))
            printf("%s%s is missing: %s\n", shown++ ? "" : "\n", cli_text_of(library, "name").text,
                   cli_text_of(library, "detail").text);
    }
    for (size_t i = 0; i < akin_value_count(warnings); i++) {
        putchar('\n');
        print_module_warning(stdout, akin_value_at(warnings, i));
    }
}

static void print_inputs(const akin_value *inputs) {
    for (size_t i = 0; i < akin_value_count(inputs); i++) {
        const akin_value *input = akin_value_at(inputs, i);
        const cli_text shape = cli_text_of(input, "shape");
        printf(LABEL "%s%s%s%s\n", i ? "" : "inputs", cli_text_of(input, "name").text,
               cli_flag_of(input, "optional") ? " (optional)" : "", *shape.text ? ": " : "",
               shape.text);
    }
}

static void print_params(const akin_value *params) {
    for (size_t i = 0; i < akin_value_count(params); i++) {
        const akin_value *param = akin_value_at(params, i);
        const cli_text choices = cli_text_of(param, "choices"),
                       preset = cli_text_of(param, "default");
        printf(LABEL "%s: %s", i ? "" : "parameters", cli_text_of(param, "name").text,
               *choices.text ? choices.text : cli_text_of(param, "kind").text);
        if (*preset.text)
            printf(" (default: %s)", preset.text);
        puts(cli_flag_of(param, "required") ? " (required)" : "");
    }
}

static void print_launch(const akin_value *kernel) {
    size_t block = cli_size_of(kernel, "block"), shared = cli_size_of(kernel, "shared_bytes");
    printf(LABEL "limited by %s", "launch", cli_text_of(kernel, "limit").text);
    if (cli_flag_of(kernel, "tensor_cores"))
        fputs(", can use tensor cores", stdout);
    if (block)
        printf(", blocks of %zu threads", block);
    if (shared)
        printf(", %s of shared memory", akin_text_bytes(shared).text);
    puts(cli_flag_of(kernel, "tuned")     ? ", tuned"
         : cli_flag_of(kernel, "tunable") ? ", not tuned yet"
                                          : "");
}

static void print_kernel(const akin_value *kernel) {
    const akin_value *backends = akin_value_get(kernel, "backends");
    printf("%s: %s\n", cli_text_of(kernel, "name").text, cli_text_of(kernel, "summary").text);
    printf(LABEL "%s\n", "origin", cli_text_of(kernel, "origin").text);
    print_inputs(akin_value_get(kernel, "inputs"));
    print_params(akin_value_get(kernel, "params"));
    if (*cli_text_of(kernel, "output").text)
        printf(LABEL "%s\n", "result", cli_text_of(kernel, "output").text);
    printf(LABEL "%s\n", "types", types_of(kernel).text);
    print_launch(kernel);
    for (size_t i = 0; i < akin_value_count(backends); i++)
        printf(LABEL "%s: %s\n", i ? "" : "back ends",
               cli_safe(akin_value_key_at(backends, i)).text,
               cli_safe(akin_value_text(akin_value_at(backends, i))).text);
    printf(LABEL "%s\n", "here", implementation_of(kernel).text);
}

static void print_trials(const char *name, const akin_value *tuning) {
    const akin_value *trials = akin_value_get(tuning, "trials");
    for (size_t i = 0; i < akin_value_count(trials); i++) {
        const akin_value *trial = akin_value_at(trials, i);
        size_t block = cli_size_of(trial, "block");
        printf("%-20s %5zu threads %9.4f ms%s\n", i ? "" : cli_safe(name).text, block,
               1e3 * cli_number_of(trial, "seconds"),
               block == cli_size_of(tuning, "block") ? "  kept" : "");
    }
}

static akin_status tune(akin_client *client, const cli_args *args, const char *name,
                        akin_error *err) {
    CLI_OWNED(akin_value) *tuning = NULL;
    AKIN_TRY(akin_kernel_tune(client, name, &tuning, err));
    if (args->given[CLI_JSON]) {
        cli_json_report_begin(name);
        fputs(", ", stdout);
        akin_json_print_items(stdout, tuning);
        puts("}");
    } else {
        print_trials(name, tuning);
    }
    fflush(stdout); /* Tuning the next kernel may take a while. */
    return AKIN_OK;
}

static akin_status tune_all(akin_client *client, const cli_args *args, const akin_value *kernels,
                            akin_error *err) {
    bool has_any = false;
    for (size_t i = 0; i < akin_value_count(kernels); i++) {
        const akin_value *kernel = akin_value_at(kernels, i);
        if (!cli_flag_of(kernel, "tunable"))
            continue;
        has_any = true;
        AKIN_TRY(tune(client, args, akin_value_text(akin_value_get(kernel, "name")), err));
    }
    if (!has_any)
        fputs("No kernel of this daemon can be tuned; only those that run on a GPU can.\n", stderr);
    return AKIN_OK;
}

static akin_status explain_absence(const akin_value *registry, const char *name, akin_error *err) {
    char manifest[NAME_MAX + 1];
    snprintf(manifest, sizeof manifest, "%s.kernel", name);
    const akin_value *warning =
        cli_find_entry(akin_value_get(registry, "warnings"), "file", manifest);
    if (!warning)
        return akin_fail(err, AKIN_NOT_FOUND, "no kernel named \"%s\"; akin kernels lists them",
                         name);
    print_module_warning(stderr, warning);
    return akin_fail(err, AKIN_UNSUPPORTED, "the module %s is not loaded", name);
}

static akin_status take_named(akin_client *client, const cli_args *args, const akin_value *registry,
                              akin_error *err) {
    const akin_value *kernels = akin_value_get(registry, "kernels");
    for (size_t i = 0; i < args->operand_count; i++)
        if (!cli_find_entry(kernels, "name", args->operands[i]))
            return explain_absence(registry, args->operands[i], err);
    for (size_t i = 0; i < args->operand_count; i++) {
        const akin_value *kernel = cli_find_entry(kernels, "name", args->operands[i]);
        if (args->given[CLI_TUNE]) {
            AKIN_TRY(tune(client, args, args->operands[i], err));
        } else if (args->given[CLI_JSON]) {
            cli_json_line(stdout, kernel);
        } else {
            fputs(i ? "\n" : "", stdout);
            print_kernel(kernel);
        }
    }
    return AKIN_OK;
}

static akin_status run(akin_client *client, const cli_args *args, akin_error *err) {
    CLI_OWNED(akin_value) *registry = NULL;
    AKIN_TRY(akin_kernel_list(client, &registry, err));
    const akin_value *kernels = akin_value_get(registry, "kernels");

    if (args->operand_count)
        return take_named(client, args, registry, err);
    if (args->given[CLI_TUNE])
        return tune_all(client, args, kernels, err);
    if (args->given[CLI_JSON])
        cli_json_line(stdout, registry);
    else
        print_kernel_list(registry);
    return AKIN_OK;
}

static const cli_option_use options[] = {
    {CLI_TUNE, "time the launch sizes of these kernels, or of all that can be tuned, and keep the "
               "best"},
    {0},
};

const cli_command cli_kernels = {
    .name = "kernels",
    .synopsis = "[KERNEL]...",
    .summary = "List the kernels, describe some, or tune them",
    .details = "Below the list come the libraries that are missing, and what is wrong with any\n"
               "module that did not load. Those of the origin engine are stages of other\n"
               "requests, and akin run takes the rest.\n",
    .examples = "  akin kernels\n"
                "  akin kernels gemm conv2d\n"
                "  akin kernels --tune\n",
    .options = options,
    .max_operands = SIZE_MAX,
    .run = run,
};
