#include "daemon/server/access.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool parse_id(const char *name, id_t *out) {
    size_t digits = strspn(name, "0123456789");
    unsigned long long number = strtoull(name, NULL, 10);
    *out = (id_t)number;
    return digits > 0 && !name[digits] && number < (id_t)-1;
}

akin_status akin_group_find(const char *name, gid_t *out, akin_error *err) {
    const struct group *group = getgrnam(name);
    if (group)
        *out = group->gr_gid;
    else if (!parse_id(name, out))
        return akin_fail(err, AKIN_INVALID, "there is no group \"%s\"", name);
    return AKIN_OK;
}

static akin_status find_user(const char *name, uid_t *out, akin_error *err) {
    const struct passwd *user = getpwnam(name);
    if (user)
        *out = user->pw_uid;
    else if (!parse_id(name, out))
        return akin_fail(err, AKIN_INVALID, "there is no user \"%s\"; a group takes an @", name);
    return AKIN_OK;
}

static akin_status add_member(akin_user_list *user_list, const char *name, akin_error *err) {
    if (user_list->count == AKIN_USER_LIST_NAMES)
        return akin_fail(err, AKIN_INVALID, "it has over %d names; use a group",
                         AKIN_USER_LIST_NAMES);
    bool is_group = user_list->members[user_list->count].is_group = name[0] == '@';
    id_t *id = &user_list->members[user_list->count++].id;
    return is_group ? akin_group_find(name + 1, id, err) : find_user(name, id, err);
}

akin_status akin_user_list_add(akin_user_list *user_list, const char *text, akin_error *err) {
    static const char separators[] = ", \t";
    for (size_t length; *(text += strspn(text, separators)); text += length) {
        char name[256];
        length = strcspn(text, separators);
        snprintf(name, sizeof name, "%.*s", (int)length, text);
        if (strcmp(name, "*") == 0)
            user_list->everyone = true;
        else
            AKIN_TRY(add_member(user_list, name, err));
    }
    return AKIN_OK;
}

typedef struct {
    struct ucred own;
    gid_t *groups;
    size_t group_count;
} credentials;

/* Free out->groups, whatever the outcome. */
static bool read_credentials(int socket, credentials *out) {
    socklen_t size = sizeof out->own, bytes = 0;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &out->own, &size) != 0)
        return false;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, NULL, &bytes) == 0)
        return true;
    out->groups = errno == ERANGE ? malloc(bytes) : NULL;
    out->group_count = bytes / sizeof *out->groups;
    return out->groups && getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, out->groups, &bytes) == 0;
}

static bool is_in_group(const credentials *peer, gid_t group) {
    for (size_t i = 0; i < peer->group_count; i++)
        if (peer->groups[i] == group)
            return true;
    return peer->own.gid == group;
}

static bool lists(const akin_user_list *user_list, const credentials *peer) {
    for (size_t i = 0; i < user_list->count; i++) {
        id_t id = user_list->members[i].id;
        if (user_list->members[i].is_group ? is_in_group(peer, id) : peer->own.uid == id)
            return true;
    }
    return user_list->everyone;
}

/* A peer that cannot be identified gets the lesser right. */
bool akin_access_is_read_only(const akin_access *access, int socket) {
    if (!access->read_only.everyone && access->read_only.count == 0)
        return false;
    credentials peer = {0};
    bool read_only = !read_credentials(socket, &peer) ||
                     (lists(&access->read_only, &peer) && !lists(&access->read_write, &peer));
    free(peer.groups);
    return read_only;
}
