/* akind: reads its settings, claims the socket and the data folder, opens a back end and serves. */
#include "daemon/invocation.h"
#include "daemon/util/host.h"
#include "protocol/folder.h"
#include "protocol/text.h"

#include <stdlib.h>
#include <sys/resource.h>

typedef struct {
    akin_invocation invocation;
    akin_config config; /* As it was read at the start, with nothing automatic filled in. */
} settings;

static int configure(settings *own) {
    const char *path;
    akin_error error;
    int outcome = akin_invocation_check(&own->invocation);
    if (outcome != AKIN_GO_ON)
        return outcome;
    if (akin_invocation_read_file(&own->invocation, &own->config, &path, &error) != AKIN_OK)
        outcome = EXIT_FAILURE;
    else if (akin_invocation_override(&own->invocation, &own->config, &error) != AKIN_OK)
        outcome = AKIN_EXIT_USAGE;
    if (outcome != AKIN_GO_ON) {
        akin_log(AKIN_LOG_ERROR, "%s", error.message);
        return outcome;
    }
    akin_log_set_level(own->config.log_level);
    akin_log(AKIN_LOG_INFO, "version " AKIN_VERSION ", with %s%s",
             path ? "settings from " : "default settings", path ? path : "");
    return AKIN_GO_ON;
}

static akin_tuning tuning_of(const akin_config *config) {
    akin_tuning tuning = config->server.tuning;
    akin_limits *limits = &tuning.limits;
    /* The two shares that are used here are the same with or without a card. */
    akin_memory_shares shares = akin_host_shares(false);
    if (!limits->request_memory)
        limits->request_memory = shares.requests;
    if (limits->buffer_bytes == SIZE_MAX)
        limits->buffer_bytes = shares.buffers;
    return tuning;
}

static akin_status reload(void *context, akin_tuning *out, akin_error *err) {
    settings *own = context;
    akin_config config;
    const char *path;
    AKIN_TRY(akin_invocation_read_file(&own->invocation, &config, &path, err));
    AKIN_TRY(akin_invocation_override(&own->invocation, &config, err));
    akin_log_set_level(config.log_level);
    akin_config_keep_fixed(&config, &own->config);
    *out = tuning_of(&config);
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
    server.tuning = tuning_of(config);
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
    akin_status status = akin_folder_check_finished(&folder, err);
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
    static settings own;
    static akin_config config;
    akin_log_open();
    prepare_process();
    own.invocation.argc = argc;
    own.invocation.argv = argv;
    int outcome = configure(&own);
    if (outcome != AKIN_GO_ON)
        return outcome;
    config = own.config;
    config.server.reload = reload;
    config.server.context = &own;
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
