/* Decides who may only read, by the credentials that the kernel gives for a connection. */
#pragma once

#include "protocol/error.h"

#include <sys/socket.h>
#include <sys/types.h>

enum { AKIN_USER_LIST_NAMES = 64 };

typedef struct {
    bool everyone;
    size_t count;
    struct {
        bool is_group;
        id_t id;
    } members[AKIN_USER_LIST_NAMES];
} akin_user_list;

/* Adds users, @groups and *, which are separated by commas or spaces and given by name or by
 * number. This and akin_group_find look names up, which can be slow. */
akin_status akin_user_list_add(akin_user_list *user_list, const char *text, akin_error *err);
akin_status akin_group_find(const char *name, gid_t *out, akin_error *err);

typedef struct {
    akin_user_list read_only, read_write; /* The second overrides the first. */
} akin_access;

bool akin_access_is_read_only(const akin_access *access, int socket);
