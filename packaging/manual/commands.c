#include "client/cli/command.h"
#include "packaging/describe.h"

#include <stdio.h>
#include <string.h>

/* Left alone, roff would turn these into typographer's signs, which no shell understands. */
static void print_escaped(const char *text, size_t length) {
    static const char *const escapes[128] = {
        ['\\'] = "\\e",  ['-'] = "\\-",   ['\''] = "\\(aq",
        ['`'] = "\\(ga", ['~'] = "\\(ti", ['^'] = "\\(ha",
    };
    for (size_t i = 0; i < length; i++) {
        unsigned char letter = (unsigned char)text[i];
        if (letter < 128 && escapes[letter])
            fputs(escapes[letter], stdout);
        else
            putchar(letter);
    }
}

static void print_in_font(char font, const char *text) {
    printf("\\f%c", font);
    print_escaped(text, strlen(text));
    fputs("\\fR", stdout);
}

static void print_lines(const char *text, bool verbatim) {
    while (*text) {
        size_t length = strcspn(text, "\n");
        if (*text == '.')
            fputs("\\&", stdout);
        print_escaped(text, length);
        puts(length == 0 ? ".PP" : *text == ' ' && !verbatim ? "\n.br" : "");
        text += length + (text[length] == '\n');
    }
}

static void print_options(const cli_option_use *uses) {
    for (; uses && uses->id; uses++) {
        const cli_option *option = &cli_options[uses->id];
        puts(".TP");
        if (option->short_name) {
            print_in_font('B', option->short_name);
            fputs(", ", stdout);
        }
        print_in_font('B', option->name);
        if (option->value_name) {
            putchar(' ');
            print_in_font('I', option->value_name);
        }
        putchar('\n');
        print_lines(uses->help, false);
    }
}

static void print_command(const cli_command *command) {
    printf(".SS\nakin %s%s", command->name, *command->synopsis ? " " : "");
    print_escaped(command->synopsis, strlen(command->synopsis));
    putchar('\n');
    print_escaped(command->summary, strlen(command->summary));
    puts(".");
    if (command->details) {
        puts(".PP");
        print_lines(command->details, false);
    }
    print_options(command->options);
    if (command->examples) {
        puts(".PP\nExamples:\n.EX");
        print_lines(command->examples, true);
        puts(".EE");
    }
}

void describe_manual(void) {
    puts(".SH OPTIONS\nEvery command takes these.");
    print_options(cli_global_options);
    puts(".SH COMMANDS");
    for (const cli_command *const *command = cli_commands; *command; command++)
        print_command(*command);
}
