/* Prints --help, from the tables of commands and options. */
#include "client/cli/command.h"

enum { LABEL_WIDTH = 22, HELP_WIDTH = 78 - LABEL_WIDTH };

static void print_entry(const char *label, const char *help) {
    if (strlen(label) >= LABEL_WIDTH) {
        printf("  %s\n", label);
        label = "";
    }
    for (;; label = "") {
        size_t length = strcspn(help, "\n");
        while (length > HELP_WIDTH)
            length = (size_t)((const char *)memrchr(help, ' ', length) - help);
        printf("  %-*s%.*s\n", LABEL_WIDTH, label, (int)length, help);
        if (!help[length])
            return;
        help += length + 1;
    }
}

static void print_options(const char *title, const cli_option_use *uses) {
    if (uses)
        printf("\n%s:\n", title);
    for (; uses && uses->id; uses++) {
        const cli_option *option = &cli_options[uses->id];
        char label[64];
        snprintf(label, sizeof label, "%s%s%s %s", option->short_name ? option->short_name : "",
                 option->short_name ? ", " : "", option->name,
                 option->value_name ? option->value_name : "");
        print_entry(label, uses->help);
    }
}

static void print_overview(void) {
    puts("Usage: akin [OPTION]... COMMAND [ARGUMENT]...\n\n"
         "Exact vector search, served by akind.\n\n"
         "Commands:");
    for (const cli_command *const *command = cli_commands; *command; command++)
        print_entry((*command)->name, (*command)->summary);
    print_entry("help COMMAND", "Explain a command");
    print_options("Options of every command", cli_global_options);
    puts("\nTo begin:\n"
         "  akind &\n"
         "  akin status --wait 10\n"
         "  akin add docs embeddings.npy\n"
         "  akin search docs queries.npy -k 5\n\n"
         "Exit status: 0 done, 1 failed, 2 wrong usage.");
}

void cli_print_help(const cli_command *command) {
    if (!command) {
        print_overview();
        return;
    }
    printf("Usage: akin %s %s%s[OPTION]...\n\n%s.\n", command->name, command->synopsis,
           *command->synopsis ? " " : "", command->summary);
    if (command->details)
        printf("\n%s", command->details);
    print_options("Options", command->options);
    print_options("Options of every command", cli_global_options);
    if (command->examples)
        printf("\nExamples:\n%s", command->examples);
}
