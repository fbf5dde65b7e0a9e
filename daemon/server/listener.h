/* The listening socket's file: claiming its path, and giving it up. */
#pragma once

#include "protocol/address.h"

#include <sys/types.h>

typedef struct {
    int descriptor; /* Non-blocking; -1 once closed. */
    struct sockaddr_un address;
    bool inherited; /* From systemd, whose file it stays. */
    dev_t device;
    ino_t inode;
} akin_listener;

/* Takes the socket that systemd has passed, if it has. Else makes the folder if need be, and takes
 * over a socket that nobody listens on, and nothing else. `group` is as access.group. */
akin_status akin_listener_open(const char *path, const char *group, akin_listener *out,
                               akin_error *err);
/* Removes the file, if it is still this listener's. May be called again. */
void akin_listener_close(akin_listener *listener);
