#include "client/cli/command.h"
#include "packaging/describe.h"

#include <stdio.h>
#include <string.h>

static void print_names(const cli_option_use *uses) {
    for (; uses && uses->id; uses++) {
        const cli_option *option = &cli_options[uses->id];
        printf("%s ", option->name);
        if (option->short_name)
            printf("%s ", option->short_name);
    }
}

/* An option has a fixed set of values if what it takes reads like "cosine, dot or l2". */
static void print_choices(const char *takes) {
    char choices[512] = "";
    for (;;) {
        size_t length = strcspn(takes, ", "), used = strlen(choices);
        snprintf(choices + used, sizeof choices - used, "%.*s ", (int)length, takes);
        takes += length;
        if (strncmp(takes, ", ", 2) == 0)
            takes += 2;
        else if (strncmp(takes, " or ", 4) == 0)
            takes += 4;
        else
            break;
    }
    if (!*takes)
        fputs(choices, stdout);
}

static void print_value(const char *name, const cli_option *option) {
    printf("    [%s]='", name);
    if (strcmp(option->takes, "a path") == 0)
        fputs("FILE", stdout);
    else if (strcmp(option->takes, "a collection's name") == 0)
        fputs("NAME", stdout);
    else if (strcmp(option->value_name, "KERNEL") == 0)
        fputs("KERNEL", stdout);
    else
        print_choices(option->takes);
    puts("'");
}

void describe_completion(void) {
    fputs("_akin_global_options='", stdout);
    print_names(cli_global_options);
    puts("'\ndeclare -gA _akin_options=(");
    for (const cli_command *const *command = cli_commands; *command; command++) {
        printf("    [%s]='", (*command)->name);
        print_names((*command)->options);
        puts("'");
    }
    puts(")\ndeclare -gA _akin_synopses=(");
    for (const cli_command *const *command = cli_commands; *command; command++)
        printf("    [%s]='%s'\n", (*command)->name, (*command)->synopsis);
    puts(")\ndeclare -gA _akin_values=(");
    for (const cli_option *option = cli_options; option < cli_options + CLI_OPTION_COUNT;
         option++) {
        if (option->value_name)
            print_value(option->name, option);
        if (option->value_name && option->short_name)
            print_value(option->short_name, option);
    }
    puts(")");
}
