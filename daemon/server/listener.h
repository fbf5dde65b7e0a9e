/* The listening socket's file: claiming its path, and giving it up. */
#pragma once

#include "protocol/address.h"

#include <sys/types.h>

typedef struct {
    int descriptor; /* Non-blocking; -1 once closed. */
    struct sockaddr_un address;
    dev_t device;
    ino_t inode;
} akin_listener;

/* Makes the folder if need be. Takes over a socket that nobody listens on, and nothing else. */
akin_status akin_listener_open(const char *path, akin_listener *out, akin_error *err);
/* Removes the file, if it is still this listener's. May be called again. */
void akin_listener_close(akin_listener *listener);
