#include "protocol/address.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define FALLBACK_FOLDER "/tmp/akin-%u"

static const char *variable(const char *name) {
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

static void user_socket(char path[PATH_MAX]) {
    const char *runtime = variable("XDG_RUNTIME_DIR");
    if (runtime)
        snprintf(path, PATH_MAX, "%s/akin/akin.sock", runtime);
    else
        snprintf(path, PATH_MAX, FALLBACK_FOLDER "/akin.sock", geteuid());
}

void akin_default_listen_path(char path[PATH_MAX]) {
    const char *named = variable("AKIN_SOCKET");
    if (!named && (variable("XDG_RUNTIME_DIR") || geteuid() != 0))
        user_socket(path);
    else
        snprintf(path, PATH_MAX, "%s", named ? named : AKIN_SYSTEM_SOCKET);
}

void akin_default_connect_path(char path[PATH_MAX]) {
    const char *named = variable("AKIN_SOCKET");
    user_socket(path);
    if (named || access(path, F_OK) != 0 || !akin_socket_folder_is_trusted(path))
        snprintf(path, PATH_MAX, "%s", named ? named : AKIN_SYSTEM_SOCKET);
}

bool akin_socket_folder_is_trusted(const char *path) {
    char folder[32];
    size_t length = (size_t)snprintf(folder, sizeof folder, FALLBACK_FOLDER, geteuid());
    if (strncmp(path, folder, length) != 0 || path[length] != '/')
        return true;
    struct stat about;
    return lstat(folder, &about) == 0 && S_ISDIR(about.st_mode) && about.st_uid == geteuid() &&
           !(about.st_mode & (S_IWGRP | S_IWOTH));
}

akin_status akin_socket_address(const char *path, struct sockaddr_un *out, akin_error *err) {
    size_t length = strlen(path);
    if (length == 0 || length >= sizeof out->sun_path)
        return akin_fail(err, AKIN_INVALID,
                         "a socket's path must have 1 to %zu bytes, but this one has %zu: \"%s\"",
                         sizeof out->sun_path - 1, length, path);
    *out = (struct sockaddr_un){.sun_family = AF_UNIX};
    memcpy(out->sun_path, path, length);
    return AKIN_OK;
}
