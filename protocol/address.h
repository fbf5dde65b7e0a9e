/* Where the socket is. The daemon and its clients must agree on this without being told. */
#pragma once

#include "protocol/error.h"

#include <limits.h>
#include <sys/un.h>

#define AKIN_SYSTEM_SOCKET "/run/akin/akin.sock"

void akin_default_listen_path(char path[PATH_MAX]);
void akin_default_connect_path(char path[PATH_MAX]);

/* False for a user's socket under /tmp whose folder someone else got to first. */
bool akin_socket_folder_is_trusted(const char *path);

/* Refuses a path that is too long, rather than cutting it. */
akin_status akin_socket_address(const char *path, struct sockaddr_un *out, akin_error *err);
