#include "daemon/invocation.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

enum { CONFIG = 256, SOCKET, DATA_DIR, BACKEND, SET, VERSION, HELP = 'h' };

static const struct option options[] = {
    {"config", required_argument, NULL, CONFIG},
    {"socket", required_argument, NULL, SOCKET},
    {"data-dir", required_argument, NULL, DATA_DIR},
    {"backend", required_argument, NULL, BACKEND},
    {"set", required_argument, NULL, SET},
    {"version", no_argument, NULL, VERSION},
    {"help", no_argument, NULL, HELP},
    {0},
};

#define CHOICE(name, NAME) "|" #name

static void print_help(void) {
    puts("Usage: akind [OPTION]...\n"
         "Keeps vectors on the GPU, or else in main memory, and answers exact similarity searches\n"
         "on a Unix socket. It runs in the foreground until SIGTERM or SIGINT, and then gives\n"
         "requests in flight 5 seconds to finish. SIGHUP reloads the settings.\n"
         "\n"
         "  --config FILE            default: the first of ~/.config/akin/akind.conf,\n"
         "                           /etc/akin/akind.conf and the source tree's config/akind.conf\n"
         "  --socket PATH            default: $AKIN_SOCKET, else $XDG_RUNTIME_DIR/akin/akin.sock\n"
         "  --data-dir DIR           default: $XDG_DATA_HOME/akin, else ~/.local/share/akin,\n"
         "                           or for root /var/lib/akin\n"
         "  --backend auto" AKIN_BACKENDS(
             CHOICE) "  auto uses the GPU if it can, and else says why not\n"
                     "  --set SECTION.KEY=VALUE  overrides the config file; may be repeated\n"
                     "  --version, --help\n"
                     "\n"
                     "Settings, which config/akind.conf explains:");
    enum { ACROSS = 3 };
    for (size_t i = 0; akin_config_key(i); i++) {
        bool ends_line = i % ACROSS == ACROSS - 1 || !akin_config_key(i + 1);
        printf("  %-*s%s", ends_line ? 0 : 24, akin_config_key(i), ends_line ? "\n" : "");
    }
}

static int wrong_usage(const char *problem, const char *argument) {
    akin_log(AKIN_LOG_ERROR, "%s%s; see `akind --help`", problem, argument);
    return AKIN_EXIT_USAGE;
}

int akin_invocation_check(akin_invocation *invocation) {
    int argc = invocation->argc;
    char **argv = invocation->argv;
    opterr = 0;
    for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (option == '?' || option == ':')
            return wrong_usage(option == '?' ? "unknown option " : "a value must follow ",
                               argv[optind - 1]);
        if (option == CONFIG)
            invocation->config_path = optarg;
        if (option == VERSION)
            puts("akind " AKIN_VERSION);
        if (option == HELP)
            print_help();
        if (option == VERSION || option == HELP)
            return EXIT_SUCCESS;
    }
    return optind < argc ? wrong_usage("unexpected argument ", argv[optind]) : AKIN_GO_ON;
}

static akin_status apply_assignment(akin_config *config, const char *text, akin_error *err) {
    const char *equals = strchr(text, '=');
    if (!equals)
        return akin_fail(err, AKIN_INVALID, "--set takes SECTION.KEY=VALUE, not \"%s\"", text);
    char key[128];
    snprintf(key, sizeof key, "%.*s", (int)(equals - text), text);
    return akin_config_set(config, key, equals + 1, err);
}

static akin_status apply_option(akin_config *config, int option, const char *value,
                                akin_error *err) {
    switch (option) {
    case SOCKET:
        return akin_config_set(config, "daemon.socket", value, err);
    case DATA_DIR:
        return akin_config_set(config, "daemon.data_dir", value, err);
    case BACKEND:
        return akin_config_set(config, "daemon.backend", value, err);
    case SET:
        return value ? apply_assignment(config, value, err) : AKIN_OK;
    default:
        return AKIN_OK;
    }
}

akin_status akin_invocation_read_file(akin_invocation *invocation, akin_config *config,
                                      const char **path, akin_error *err) {
    *path = invocation->config_path;
    if (!*path && akin_config_find(invocation->found_path))
        *path = invocation->found_path;
    akin_config_defaults(config);
    return *path ? akin_config_load(config, *path, err) : AKIN_OK;
}

akin_status akin_invocation_override(const akin_invocation *invocation, akin_config *config,
                                     akin_error *err) {
    optind = 0;
    for (int option;
         (option = getopt_long(invocation->argc, invocation->argv, ":h", options, NULL)) != -1;)
        AKIN_TRY(apply_option(config, option, optarg, err));
    return AKIN_OK;
}
