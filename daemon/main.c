/* akind: reads its settings, claims the socket and the data folder, opens a back end and serves. */
#include "daemon/config.h"
#include "daemon/util/host.h"
#include "protocol/text.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

enum { CONTINUE = -1, EXIT_USAGE = 2 };
enum { SETTING = 256, CONFIG, SET, VERSION, HELP = 'h' };

/* The first options stand for these settings. */
static const char *const option_keys[] = {"daemon.socket", "daemon.data_dir", "daemon.backend"};
static const struct option options[] = {
    {"socket", required_argument, NULL, SETTING},
    {"data-dir", required_argument, NULL, SETTING},
    {"backend", required_argument, NULL, SETTING},
    {"config", required_argument, NULL, CONFIG},
    {"set", required_argument, NULL, SET},
    {"version", no_argument, NULL, VERSION},
    {"help", no_argument, NULL, HELP},
    {0},
};

/* What a reload needs of the start. */
static struct {
    int argc;
    char **argv;
    const char *config_path; /* From --config. */
    akin_config config;      /* With nothing automatic filled in. */
} start;

#define CHOICE(name, NAME) "|" #name
#define BACKENDS "auto" AKIN_BACKENDS(CHOICE)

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
         "  --backend " BACKENDS "  auto uses the GPU if it can, and else says why not\n"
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
    return EXIT_USAGE;
}

/* Answers --help and --version, and reports wrong usage. Returns an exit status, or CONTINUE. */
static int check_usage(int argc, char **argv) {
    opterr = 0;
    for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (option == '?' || option == ':')
            return wrong_usage(option == '?' ? "unknown option " : "a value must follow ",
                               argv[optind - 1]);
        if (option == CONFIG)
            start.config_path = optarg;
        if (option == VERSION)
            puts("akind " AKIN_VERSION);
        if (option == HELP)
            print_help();
        if (option == VERSION || option == HELP)
            return EXIT_SUCCESS;
    }
    return optind < argc ? wrong_usage("unexpected argument ", argv[optind]) : CONTINUE;
}

static akin_status apply_assignment(akin_config *config, const char *text, akin_error *err) {
    const char *equals = strchr(text, '=');
    if (!equals)
        return akin_fail(err, AKIN_INVALID, "--set takes SECTION.KEY=VALUE, not \"%s\"", text);
    char key[128];
    snprintf(key, sizeof key, "%.*s", (int)(equals - text), text);
    return akin_config_set(config, key, equals + 1, err);
}

static akin_status apply_options(akin_config *config, akin_error *err) {
    optind = 0;
    for (int option, index;
         (option = getopt_long(start.argc, start.argv, ":h", options, &index)) != -1;) {
        if (option == SETTING)
            AKIN_TRY(akin_config_set(config, option_keys[index], optarg, err));
        if (option == SET)
            AKIN_TRY(apply_assignment(config, optarg, err));
    }
    return AKIN_OK;
}

/* Returns NULL if there is no config file. */
static const char *config_file(char found[PATH_MAX]) {
    return start.config_path ? start.config_path : akin_config_find(found) ? found : NULL;
}

static akin_status read_file(const char *path, akin_config *config, akin_error *err) {
    akin_config_defaults(config);
    return path ? akin_config_load(config, path, err) : AKIN_OK;
}

static int configure(void) {
    const char *path = config_file((char[PATH_MAX]){0});
    akin_error error;
    bool file_is_sound = read_file(path, &start.config, &error) == AKIN_OK;
    if (!file_is_sound || apply_options(&start.config, &error) != AKIN_OK) {
        akin_log(AKIN_LOG_ERROR, "%s", error.message);
        return file_is_sound ? EXIT_USAGE : EXIT_FAILURE;
    }
    akin_log_set_level(start.config.log_level);
    akin_log(AKIN_LOG_INFO, "version " AKIN_VERSION ", with %s%s",
             path ? "settings from " : "default settings", path ? path : "");
    return CONTINUE;
}

static akin_reloadable reloadable_of(const akin_config *config) {
    akin_reloadable settings = config->server.reloadable;
    akin_limits *limits = &settings.limits;
    /* The two shares that are used here are the same with or without a card. */
    akin_memory_shares shares = akin_host_shares(false);
    if (!limits->request_memory)
        limits->request_memory = shares.requests;
    if (limits->buffer_bytes == SIZE_MAX)
        limits->buffer_bytes = shares.buffers;
    return settings;
}

static akin_status reload(akin_reloadable *out, akin_error *err) {
    akin_config config;
    AKIN_TRY(read_file(config_file((char[PATH_MAX]){0}), &config, err));
    AKIN_TRY(apply_options(&config, err));
    akin_log_set_level(config.log_level);
    akin_config_keep_fixed(&config, &start.config);
    *out = reloadable_of(&config);
    return AKIN_OK;
}

static akin_status serve_from(const akin_folder *folder, akin_listener *listener,
                              const akin_config *config, akin_error *err) {
    akin_backend *backend;
    akin_error no_gpu = {0};
    AKIN_TRY(akin_config_open_backend(config, &backend, &no_gpu, err));
    akin_log(AKIN_LOG_INFO, "back end %s: %s, with up to %s", backend->name, backend->device,
             akin_text_bytes(backend->memory_limit).text);
    akin_server_options server = config->server;
    server.reloadable = reloadable_of(config);
    server.folder = folder->path;
    if (!server.attribute_bytes)
        server.attribute_bytes = akin_host_shares(!backend->uses_main_memory).attributes;
    server.fallback = no_gpu.status == AKIN_OK ? NULL : no_gpu.message;
    akin_status status = akin_serve(listener, backend, &server, err);
    akin_backend_close(backend);
    return status;
}

static akin_status serve_on(akin_listener *listener, akin_config *config, akin_error *err) {
    akin_folder folder;
    if (!config->data_dir[0])
        AKIN_TRY(akin_config_data_dir(config->data_dir, err));
    if (akin_folder_open(config->data_dir, &folder, err) != AKIN_OK)
        return akin_fail(err, err->status, "%s; name another with --data-dir", err->message);
    akin_status status = akin_folder_check_finished(folder.path, err);
    if (status == AKIN_OK)
        status = serve_from(&folder, listener, config, err);
    akin_folder_close(&folder);
    return status;
}

static void prepare_process(void) {
    sigset_t signals;
    akin_server_signals(&signals);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    akin_backends_prepare();
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* A file that may not grow fails one write, as a full disk does. */
    /* The usual soft limit of 1024 is there for select(), which is not used here. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

int main(int argc, char **argv) {
    static akin_config config;
    akin_log_open();
    prepare_process();
    start.argc = argc;
    start.argv = argv;
    int outcome = check_usage(argc, argv);
    if (outcome != CONTINUE || (outcome = configure()) != CONTINUE)
        return outcome;
    config = start.config;
    config.server.reload = reload;
    if (!config.socket[0])
        akin_default_listen_path(config.socket);

    /* The socket comes first: a second daemon then fails before it touches the GPU, and clients
     * that come early wait instead of failing. */
    akin_listener listener;
    akin_error error;
    akin_status status = akin_listener_open(config.socket, config.group, &listener, &error);
    if (status == AKIN_OK) {
        status = serve_on(&listener, &config, &error);
        akin_listener_close(&listener);
    }
    if (status != AKIN_OK) {
        akin_log_event(AKIN_LOG_ERROR, (akin_event){"failed", .error = status}, "%s",
                       error.message);
        return EXIT_FAILURE;
    }
    akin_log(AKIN_LOG_INFO, "stopped");
    return EXIT_SUCCESS;
}
