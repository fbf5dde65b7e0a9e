/* akind: reads its settings, claims the socket and the data folder, opens a back end and serves. */
#include "daemon/config.h"
#include "daemon/cpu/host.h"
#include "protocol/text.h"
#include "storage/folder.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

enum { EXIT_USAGE = 2, GO_ON = -1 };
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

static void print_help(void) {
    puts("Usage: akind [OPTION]...\n"
         "Keeps vectors on the GPU, or else in main memory, and answers exact similarity searches\n"
         "on a Unix socket. It runs in the foreground until SIGTERM or SIGINT, and then gives\n"
         "requests in flight 5 seconds to finish. It ignores SIGHUP.\n"
         "\n"
         "  --config FILE            default: the first of ~/.config/akin/akind.conf,\n"
         "                           /etc/akin/akind.conf and the source tree's config/akind.conf\n"
         "  --socket PATH            default: $AKIN_SOCKET, else $XDG_RUNTIME_DIR/akin/akin.sock\n"
         "  --data-dir DIR           default: $XDG_DATA_HOME/akin, else ~/.local/share/akin,\n"
         "                           or for root /var/lib/akin\n"
         "  --backend auto|cuda|cpu  auto uses the GPU if it can, and else says why not\n"
         "  --set SECTION.KEY=VALUE  overrides the config file; may be repeated\n"
         "  --version, --help\n"
         "\n"
         "Settings, which config/akind.conf explains:");
    enum { ACROSS = 4 };
    for (size_t i = 0; akin_config_key(i); i++) {
        bool ends_line = i % ACROSS == ACROSS - 1 || !akin_config_key(i + 1);
        printf("  %-*s%s", ends_line ? 0 : 20, akin_config_key(i), ends_line ? "\n" : "");
    }
}

static int wrong_usage(const char *problem, const char *argument) {
    akin_log(AKIN_LOG_ERROR, "%s%s; see `akind --help`", problem, argument);
    return EXIT_USAGE;
}

/* The first pass over the arguments finds the config file, which the second pass overrides. */
static int read_usage(int argc, char **argv, const char **config_path) {
    opterr = 0;
    for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (option == '?' || option == ':')
            return wrong_usage(option == '?' ? "unknown option " : "a value must follow ",
                               argv[optind - 1]);
        if (option == CONFIG)
            *config_path = optarg;
        if (option == VERSION)
            puts("akind " AKIN_VERSION);
        if (option == HELP)
            print_help();
        if (option == VERSION || option == HELP)
            return EXIT_SUCCESS;
    }
    return optind < argc ? wrong_usage("unexpected argument ", argv[optind]) : GO_ON;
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

static int configure(int argc, char **argv, akin_config *config) {
    char found[PATH_MAX];
    const char *path = NULL;
    akin_error error;
    int outcome = read_usage(argc, argv, &path);
    if (outcome != GO_ON)
        return outcome;
    if (!path && akin_config_find(found))
        path = found;
    akin_config_defaults(config);
    if (path && akin_config_load(config, path, &error) != AKIN_OK) {
        akin_log(AKIN_LOG_ERROR, "%s", error.message);
        return EXIT_FAILURE;
    }
    optind = 0;
    for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (apply_option(config, option, optarg, &error) != AKIN_OK) {
            akin_log(AKIN_LOG_ERROR, "%s", error.message);
            return EXIT_USAGE;
        }
    }
    if (!config->socket[0])
        akin_default_listen_path(config->socket);
    config->cuda.memory_limit = config->cpu.memory_limit = config->memory_limit;
    akin_log_set_level(config->log_level);
    akin_log(AKIN_LOG_INFO, "version " AKIN_VERSION ", with %s%s",
             path ? "settings from " : "default settings", path ? path : "");
    return GO_ON;
}

/* Leaves in *no_gpu why the CPU had to stand in, if it did. */
static akin_status open_backend(const akin_config *config, akin_backend **out, akin_error *no_gpu,
                                akin_error *err) {
    if (config->backend != AKIN_BACKEND_CPU) {
        akin_status status = akin_cuda_open(&config->cuda, out, no_gpu);
        if (status == AKIN_OK)
            return AKIN_OK;
        if (config->backend == AKIN_BACKEND_CUDA)
            return akin_fail(err, status, "cannot use the GPU: %s (--backend cpu needs none)",
                             no_gpu->message);
        akin_log(AKIN_LOG_WARNING, "falling back to the CPU: %s", no_gpu->message);
    }
    return akin_cpu_open(&config->cpu, out, err);
}

static akin_status serve_from(const akin_folder *folder, akin_listener *listener,
                              const akin_config *config, akin_error *err) {
    akin_backend *backend;
    akin_error no_gpu = {0};
    AKIN_TRY(open_backend(config, &backend, &no_gpu, err));
    akin_log(AKIN_LOG_INFO, "back end %s: %s, with up to %s", backend->name, backend->device,
             akin_text_bytes(backend->memory_limit).text);
    akin_server_options server = config->server;
    server.folder = folder->path;
    if (!server.attribute_bytes)
        server.attribute_bytes = akin_host_memory() / 4;
    server.fallback = no_gpu.status == AKIN_OK ? NULL : no_gpu.message;
    akin_status status = akin_serve(listener, backend, &server, err);
    backend->ops->close(backend);
    return status;
}

static akin_status serve_on(akin_listener *listener, akin_config *config, akin_error *err) {
    akin_folder folder;
    if (!config->data_dir[0])
        AKIN_TRY(akin_config_data_dir(config->data_dir, err));
    if (akin_folder_open(config->data_dir, &folder, err) != AKIN_OK)
        return akin_fail(err, err->status, "%s; name another with --data-dir", err->message);
    akin_status status = akin_folder_check_finished(&folder, err);
    if (status == AKIN_OK)
        status = serve_from(&folder, listener, config, err);
    akin_folder_close(&folder);
    return status;
}

static void prepare_process(void) {
    sigset_t signals;
    akin_stop_signals(&signals);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* A file that may not grow fails one write, as a full disk does. */
    signal(SIGHUP, SIG_IGN);  /* A closed terminal is no reason to stop serving. */
    /* The usual soft limit of 1024 is there for select(), which is not used here. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

int main(int argc, char **argv) {
    static akin_config config;
    prepare_process();
    int outcome = configure(argc, argv, &config);
    if (outcome != GO_ON)
        return outcome;

    /* The socket comes first: a second daemon then fails before it touches the GPU, and clients
     * that come early wait instead of failing. */
    akin_listener listener;
    akin_error error;
    akin_status status = akin_listener_open(config.socket, &listener, &error);
    if (status == AKIN_OK) {
        status = serve_on(&listener, &config, &error);
        akin_listener_close(&listener);
    }
    if (status != AKIN_OK) {
        akin_log(AKIN_LOG_ERROR, "%s", error.message);
        return EXIT_FAILURE;
    }
    akin_log(AKIN_LOG_INFO, "stopped");
    return EXIT_SUCCESS;
}
