#include "client/cli/command.h"
#include "client/cli/write/kernel_list.h"
#include "client/cli/write/stats.h"
#include "client/json/print.h"

#include <limits.h>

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
    cli_print_module_warning(stderr, warning);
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
            cli_print_kernel(kernel);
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
        cli_print_kernel_list(registry);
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
