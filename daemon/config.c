#include "daemon/config.h"

#include "daemon/util/ini.h"
#include "protocol/text.h"

#include <ctype.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#define AT(member) offsetof(akin_config, member)
#define RELOADABLE(member) AT(server.reloadable.member)
#define CHOICE(name, NAME) ", " #name
#define A_YEAR ((size_t)366 * 24 * 3600)
#define BYTES(key, preset, at, least) \
    { key, preset, AKIN_SETTING_BYTES, at, least, AKIN_ANY_SIZE, NULL }
#define COUNT(key, preset, at, least, most) \
    { key, preset, AKIN_SETTING_COUNT, at, least, most, NULL }
#define TEXT(key, preset, kind, at) \
    { key, preset, AKIN_SETTING_##kind, at, 0, 0, NULL }

static const akin_setting daemon_settings[] = {
    TEXT("daemon.socket", "auto", PATH, AT(socket)),
    TEXT("daemon.data_dir", "auto", PATH, AT(data_dir)),
    {"daemon.backend", "auto", AKIN_SETTING_CHOICE, AT(backend),
     .choices = "auto" AKIN_BACKENDS(CHOICE)},
    {"daemon.log_level", "info", AKIN_SETTING_CHOICE, AT(log_level),
     .choices = "error, warning, info"},
    COUNT("daemon.slow_ms", "1000", RELOADABLE(slow_ms), 0, 1000 * A_YEAR),
    COUNT("daemon.socket_threads", "auto", AT(server.socket_threads), 1, 64),
    TEXT("access.group", "auto", NAME, AT(group)),
    TEXT("access.read_only", "none", ACCOUNTS, RELOADABLE(access.read_only)),
    TEXT("access.read_write", "none", ACCOUNTS, RELOADABLE(access.read_write)),
    BYTES("memory.limit", "auto", AT(memory_limit), AKIN_LEAST_MEMORY),
    BYTES("memory.host_limit", "auto", AT(server.host_limit), 0),
    BYTES("memory.scratch", "auto", AT(server.scratch), AKIN_LEAST_SCRATCH),
    BYTES("memory.attributes", "auto", AT(server.attribute_bytes), AKIN_MIB),
    TEXT("kernels.folder", "none", PATH, RELOADABLE(kernels.folder)),
    TEXT("kernels.cache", "auto", PATH, RELOADABLE(kernels.cache)),
    BYTES("kernels.cache_bytes", "256MiB", RELOADABLE(kernels.cache_bytes), 0),
    BYTES("kernels.memory", "8GiB", RELOADABLE(kernels.memory), AKIN_LEAST_SCRATCH),
    COUNT("kernels.seconds", "60", RELOADABLE(kernels.seconds), 1, A_YEAR),
    {"kernels.without", "none", AKIN_SETTING_CHOICES, RELOADABLE(kernels.without),
     .choices = AKIN_VENDOR_NAMES},
    COUNT("power.sleep_seconds", "300", RELOADABLE(sleep_seconds), 0, A_YEAR),
    TEXT("metrics.folder", "none", PATH, RELOADABLE(metrics.folder)),
    COUNT("metrics.seconds", "15", RELOADABLE(metrics.seconds), 1, A_YEAR),
    COUNT("limits.connections", "4096", RELOADABLE(limits.connections), 1, 1 << 20),
    COUNT("limits.collections", "10000", RELOADABLE(limits.collections), 1, 20000),
    {"limits.frame_bytes", "64MiB", AKIN_SETTING_BYTES, RELOADABLE(limits.frame_bytes),
     256 * AKIN_KIB, AKIN_GIB, NULL},
    COUNT("limits.depth", "32", RELOADABLE(limits.depth), 4, AKIN_MAX_DEPTH),
    COUNT("limits.total_requests", "65536", RELOADABLE(limits.total_requests), 1, 1 << 30),
    BYTES("limits.request_memory", "auto", RELOADABLE(limits.request_memory), AKIN_MIB),
    COUNT("limits.stall_seconds", "10", RELOADABLE(limits.stall_seconds), 1, A_YEAR),
    BYTES("limits.reply_bytes", "16MiB", RELOADABLE(limits.reply_bytes), 1),
    COUNT("limits.requests", "64", RELOADABLE(limits.requests), 1, 4096),
    COUNT("limits.writes", "64", RELOADABLE(limits.writes), 1, 4096),
    COUNT("limits.buffers", "64", RELOADABLE(limits.buffers), 0, 4096),
    BYTES("limits.buffer_bytes", "auto", RELOADABLE(limits.buffer_bytes), 0),
    /* This is here rather than in the back end's table, because a reload may change it. */
    COUNT("cuda.hang_seconds", "20", RELOADABLE(hang_seconds), 0, A_YEAR),
    {0},
};

#define OPTIONS_AT(name, NAME) [AKIN_BACKEND_##NAME] = AT(name),
static const size_t options_at[AKIN_BACKEND_END] = {AKIN_BACKENDS(OPTIONS_AT)};

/* Finds the nth setting, counting the daemon's own and then each back end's, and makes its offset
 * one into akin_config. Returns false past the last. */
static bool setting_at(size_t nth, akin_setting *out) {
    for (size_t i = 0; i < AKIN_BACKEND_END; i++) {
        const akin_backend_type *type = akin_backend_types[i];
        for (const akin_setting *s = type ? type->settings : daemon_settings; s->key; s++) {
            if (nth-- > 0)
                continue;
            *out = *s;
            out->offset += options_at[i];
            return true;
        }
    }
    return false;
}

const char *akin_config_key(size_t nth) {
    akin_setting s;
    return setting_at(nth, &s) ? s.key : NULL;
}

akin_status akin_config_open_backend(const akin_config *config, akin_backend **out,
                                     akin_error *no_gpu, akin_error *err) {
    const void *options[AKIN_BACKEND_END];
    for (size_t i = 0; i < AKIN_BACKEND_END; i++)
        options[i] = (const char *)config + options_at[i];
    return akin_backends_open(config->backend, options, config->memory_limit, out, no_gpu, err);
}

/* K, M, G and T are powers of 1024, with or without "iB" or "B", as in systemd. */
static bool parse_number(const char *value, bool sized, size_t *out) {
    char *unit;
    double number = strtod(value, &unit);
    if (!isdigit((unsigned char)value[0]) || strspn(value, "0123456789.") != (size_t)(unit - value))
        return false;
    unit += strspn(unit, " ");
    static const char prefixes[] = "KMGT";
    const char *prefix = sized && *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;
    if (prefix) {
        number *= (double)((size_t)1 << 10 * (prefix - prefixes + 1));
        unit += 1 + (strcasecmp(unit + 1, "iB") == 0);
    }
    if (*unit && !(sized && strcasecmp(unit, "B") == 0))
        return false;
    if (number > (double)AKIN_ANY_SIZE || (!prefix && number != floor(number)))
        return false;
    *out = (size_t)number;
    return true;
}

static akin_status set_number(const akin_setting *s, const char *value, size_t *out,
                              akin_error *err) {
    bool automatic = strcmp(s->preset, "auto") == 0;
    size_t number = s->least ? 0 : SIZE_MAX;
    if ((automatic && strcasecmp(value, "auto") == 0) ||
        (parse_number(value, s->kind == AKIN_SETTING_BYTES, &number) && number >= s->least &&
         number <= s->most)) {
        *out = number;
        return AKIN_OK;
    }
    if (s->kind == AKIN_SETTING_COUNT)
        return akin_fail(err, AKIN_INVALID, "%s is \"%s\", but must be %sa number from %zu to %zu",
                         s->key, value, automatic ? "auto or " : "", s->least, s->most);
    return akin_fail(err, AKIN_INVALID,
                     "%s is \"%s\", but must be %sa size such as 512MiB, from %s to %s", s->key,
                     value, automatic ? "auto or " : "", akin_text_bytes(s->least).text,
                     akin_text_bytes(s->most).text);
}

/* Sets a bit for each choice that the value names. */
static akin_status set_choices(const akin_setting *s, const char *value, unsigned *out,
                               akin_error *err) {
    unsigned bits = 0;
    for (const char *at = strcmp(value, s->preset) ? value : ""; *at; at += strspn(at, ", ")) {
        char word[32];
        int length = (int)strcspn(at, ", ");
        snprintf(word, sizeof word, "%.*s", length, at);
        int choice = akin_text_choice(s->choices, word, true);
        if (choice < 0)
            return akin_fail(err, AKIN_INVALID, "%s is \"%s\", but must be %s, or some of %s",
                             s->key, value, s->preset, s->choices);
        bits |= 1u << choice;
        at += length;
    }
    *out = bits;
    return AKIN_OK;
}

/* In a file, repeated lines of an access list add up, so that no name is dropped unseen. */
static akin_status set(akin_config *config, const akin_setting *s, const char *value, bool in_file,
                       akin_error *err) {
    void *member = (char *)config + s->offset;
    int choice;
    switch (s->kind) {
    case AKIN_SETTING_ACCOUNTS:
        if (!in_file)
            memset(member, 0, sizeof(akin_user_list));
        if (strcmp(value, s->preset) != 0 && akin_user_list_add(member, value, err) != AKIN_OK)
            return akin_fail(err, AKIN_INVALID, "%s: %s", s->key, err->message);
        return AKIN_OK;
    case AKIN_SETTING_NAME:
    case AKIN_SETTING_PATH:
        if (strlen(value) >= PATH_MAX || !value[0])
            return akin_fail(err, AKIN_INVALID, "%s must be %s, or a %s of 1 to %d bytes", s->key,
                             s->preset, s->kind == AKIN_SETTING_PATH ? "path" : "name",
                             PATH_MAX - 1);
        if (strchr("~$", value[0]))
            return akin_fail(
                err, AKIN_INVALID,
                "%s is \"%s\", but ~ and variables are not expanded; write the path out", s->key,
                value);
        strncpy(member, strcmp(value, s->preset) == 0 ? "" : value, PATH_MAX);
        return AKIN_OK;
    case AKIN_SETTING_CHOICES:
        return set_choices(s, value, member, err);
    case AKIN_SETTING_CHOICE:
    case AKIN_SETTING_SWITCH:
        choice = akin_text_choice(s->choices, value, true);
        if (choice < 0)
            return akin_fail(err, AKIN_INVALID, "%s is \"%s\", but must be one of %s", s->key,
                             value, s->choices);
        if (s->kind == AKIN_SETTING_SWITCH)
            *(bool *)member = choice;
        else
            memcpy(member, &choice, sizeof choice);
        return AKIN_OK;
    default:
        return set_number(s, value, member, err);
    }
}

void akin_config_defaults(akin_config *config) {
    akin_error never;
    memset(config, 0, sizeof *config);
    akin_setting s;
    for (size_t i = 0; setting_at(i, &s); i++)
        set(config, &s, s.preset, false, &never);
}

static akin_status set_key(akin_config *config, const char *key, const char *value, bool in_file,
                           akin_error *err) {
    akin_setting s;
    for (size_t i = 0; setting_at(i, &s); i++)
        if (strcasecmp(key, s.key) == 0)
            return set(config, &s, value, in_file, err);
    return akin_fail(err, AKIN_INVALID, "unknown setting \"%s\"; `akind --help` lists them", key);
}

akin_status akin_config_set(akin_config *config, const char *key, const char *value,
                            akin_error *err) {
    return set_key(config, key, value, false, err);
}

static size_t size_of(const akin_setting *s) {
    static const size_t sizes[] = {
        [AKIN_SETTING_PATH] = PATH_MAX,        [AKIN_SETTING_NAME] = PATH_MAX,
        [AKIN_SETTING_CHOICE] = sizeof(int),   [AKIN_SETTING_CHOICES] = sizeof(unsigned),
        [AKIN_SETTING_SWITCH] = sizeof(bool),  [AKIN_SETTING_COUNT] = sizeof(size_t),
        [AKIN_SETTING_BYTES] = sizeof(size_t), [AKIN_SETTING_ACCOUNTS] = sizeof(akin_user_list),
    };
    return sizes[s->kind];
}

/* The frame limit cannot change, because clients remember the one that they were told when they
 * connected. */
static bool can_change(const akin_setting *s) {
    bool is_reloadable = s->offset >= AT(server.reloadable) &&
                         s->offset < AT(server.reloadable) + sizeof(akin_reloadable);
    return (is_reloadable && s->offset != RELOADABLE(limits.frame_bytes)) ||
           s->offset == AT(log_level);
}

void akin_config_keep_fixed(akin_config *config, const akin_config *running) {
    akin_setting s;
    for (size_t i = 0; setting_at(i, &s); i++) {
        void *wanted = (char *)config + s.offset;
        const void *kept = (const char *)running + s.offset;
        if (can_change(&s) || memcmp(wanted, kept, size_of(&s)) == 0)
            continue;
        akin_log(AKIN_LOG_WARNING, "the change of %s takes effect only at the next start", s.key);
        memcpy(wanted, kept, size_of(&s));
    }
}

static akin_status take_setting(void *config, const char *key, const char *value, akin_error *err) {
    return set_key(config, key, value, true, err);
}

akin_status akin_config_load(akin_config *config, const char *path, akin_error *err) {
    akin_config loaded = *config;
    AKIN_TRY(akin_ini_read(path, "the config file", take_setting, &loaded, err));
    *config = loaded;
    return AKIN_OK;
}

static bool exists(char path[PATH_MAX], const char *folder, const char *rest) {
    return folder && *folder && snprintf(path, PATH_MAX, "%s/%s", folder, rest) < PATH_MAX &&
           access(path, F_OK) == 0;
}

bool akin_config_find(char path[PATH_MAX]) {
    const char *own = getenv("XDG_CONFIG_HOME");
    char program[PATH_MAX] = "";
    bool located = readlink("/proc/self/exe", program, sizeof program - 1) > 0;
    return (own && *own ? exists(path, own, "akin/akind.conf")
                        : exists(path, getenv("HOME"), ".config/akin/akind.conf")) ||
           exists(path, "/etc", "akin/akind.conf") ||
           (located && exists(path, dirname(dirname(program)), "config/akind.conf"));
}

akin_status akin_config_data_dir(char path[PATH_MAX], akin_error *err) {
    const char *own = getenv("XDG_DATA_HOME"), *home = getenv("HOME");
    if (own && *own)
        snprintf(path, PATH_MAX, "%s/akin", own);
    else if (geteuid() == 0)
        snprintf(path, PATH_MAX, "/var/lib/akin");
    else if (home && *home)
        snprintf(path, PATH_MAX, "%s/.local/share/akin", home);
    else
        return akin_fail(err, AKIN_INVALID,
                         "neither HOME nor XDG_DATA_HOME is set, so name a folder for stored "
                         "collections with --data-dir");
    return AKIN_OK;
}
