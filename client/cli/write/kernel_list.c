#include "client/cli/write/kernel_list.h"

#include "client/cli/write/print.h"
#include "protocol/common.h"
#include "protocol/text.h"

#include <stdarg.h>
#include <string.h>

#define LABEL "  %-12s"

enum { COLUMNS = 6, PLACES = 3 };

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

/* Returns a cell of the table, or the column's heading if `kernel` is NULL. */
static cli_text cell_of(const akin_value *kernel, size_t column) {
    static const char *const headings[COLUMNS] = {"name",  "origin", "inputs",
                                                  "types", "limit",  "implementation"};
    if (!kernel)
        return cli_safe(headings[column]);
    switch (column) {
    case 2:
        return inputs_of(kernel);
    case 3:
        return akin_value_count(akin_value_get(kernel, "types")) == AKIN_C128 ? cli_safe("all")
                                                                              : types_of(kernel);
    case 5:
        return implementation_of(kernel);
    default:
        return cli_text_of(kernel, headings[column]);
    }
}

static void print_row(const akin_value *kernel, const size_t widths[COLUMNS]) {
    for (size_t i = 0; i < COLUMNS; i++)
        printf("%-*s", (int)widths[i], cell_of(kernel, i).text);
    putchar('\n');
}

/* The kernels that akin run can take are listed first. */
static size_t place_of(const akin_value *kernel) {
    const cli_text origin = cli_text_of(kernel, "origin");
    return strcmp(origin.text, "builtin") == 0 ? 0 : strcmp(origin.text, "engine") == 0 ? 2 : 1;
}

static void print_table(const akin_value *kernels) {
    size_t widths[COLUMNS] = {0};
    for (size_t row = 0; row <= akin_value_count(kernels); row++)
        for (size_t i = 0; i + 1 < COLUMNS; i++)
            widths[i] =
                akin_max(widths[i], strlen(cell_of(akin_value_at(kernels, row), i).text) + 2);
    print_row(NULL, widths);
    for (size_t place = 0; place < PLACES; place++)
        for (size_t row = 0; row < akin_value_count(kernels); row++)
            if (place_of(akin_value_at(kernels, row)) == place)
                print_row(akin_value_at(kernels, row), widths);
}

/* Prints a driver's log line by line, indented and with control characters replaced. A very long
 * line is folded. */
static void print_log(FILE *stream, const char *text) {
    while (*text) {
        cli_text line = {""};
        size_t length = akin_min(strcspn(text, "\r\n"), sizeof line.text - 1);
        for (size_t i = 0; i < length; i++)
            line.text[i] = (char)(text[i] == '\t' ? ' ' : text[i]);
        fprintf(stream, "  %s\n", cli_safe(line.text).text);
        text += length + strspn(text + length, "\r\n");
    }
}

void cli_print_module_warning(FILE *stream, const akin_value *warning) {
    fprintf(stream, "Warning: %s\n", cli_text_of(warning, "file").text);
    print_log(stream, akin_value_text(akin_value_get(warning, "message")));
}

void cli_print_kernel_list(const akin_value *registry) {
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
        cli_print_module_warning(stdout, akin_value_at(warnings, i));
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

void cli_print_kernel(const akin_value *kernel) {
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
