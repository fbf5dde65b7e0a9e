/* The listening socket's file: claiming its path, and giving it up. */
#pragma once

#include "protocol/address.h"

#include <sys/types.h>

typedef struct {
    int descriptor; /* Non-blocking; -1 once closed. */
    struct sockaddr_un address;
    bool inherited; /* systemd passed the socket, and keeps owning its file. */
    dev_t device;
    ino_t inode;
} akin_listener;

/* Takes the socket that systemd has passed, if there is one. Otherwise it makes the folder if need
 * be, and replaces an existing file only if that is a socket on which nobody listens. `group` is
 * the setting access.group. */
akin_status akin_listener_open(const char *path, const char *group, akin_listener *out,
                               akin_error *err);
/* Removes the file, if it is still this listener's. May be called again. */
void akin_listener_close(akin_listener *listener);
