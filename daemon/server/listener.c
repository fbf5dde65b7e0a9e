#include "daemon/server/listener.h"

#include "daemon/server/access.h"
#include "protocol/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#define CURE "; choose another path with --socket"
#define NO_GROUP ((gid_t)-1)

/* Two daemons that start together must not both find the socket stale. Anyone can lock a shared
 * folder, though, so a lock that does not come is done without. Returns what to close, or -1. */
static int lock_folder(const char *folder) {
    enum { TRIES = 200, PAUSE_MICROSECONDS = 5000 };
    int lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (int i = 0; lock >= 0 && i < TRIES; i++) {
        if (flock(lock, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
            break;
        usleep(PAUSE_MICROSECONDS);
    }
    return lock;
}

static int new_socket(void) {
    return socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static akin_status clear_path(const struct sockaddr_un *address, akin_error *err) {
    const char *path = address->sun_path;
    struct stat about;
    if (lstat(path, &about) != 0)
        return AKIN_OK;
    if (!S_ISSOCK(about.st_mode))
        return akin_fail(err, AKIN_EXISTS, "%s exists and is not a socket" CURE, path);
    int probe = new_socket();
    if (probe < 0)
        return akin_fail(err, AKIN_UNAVAILABLE, "cannot make a socket: %m");
    int error = connect(probe, (const struct sockaddr *)address, sizeof *address) == 0 ? 0 : errno;
    close(probe);
    if (error == 0 || error == EAGAIN)
        return akin_fail(err, AKIN_EXISTS,
                         "another daemon is already listening on %s; stop it, or choose another "
                         "path with --socket",
                         path);
    errno = error;
    if (error != ECONNREFUSED || unlink(path) != 0)
        return akin_fail(err, AKIN_UNAVAILABLE, "cannot take over the socket %s: %m" CURE, path);
    return AKIN_OK;
}

static akin_status choose_group(const char *name, gid_t *out, akin_error *err) {
    gid_t usual;
    *out = NO_GROUP;
    if (strcmp(name, "none") == 0)
        return AKIN_OK;
    if (*name && akin_group_find(name, out, err) != AKIN_OK)
        return akin_fail(err, AKIN_INVALID, "access.group: %s", err->message);
    if (!*name && akin_group_find("akin", &usual, NULL) == AKIN_OK &&
        (geteuid() == 0 || getegid() == usual))
        *out = usual;
    return AKIN_OK;
}

static akin_status share_with(gid_t group, const char *path, mode_t mode, akin_error *err) {
    if (group == NO_GROUP || (lchown(path, (uid_t)-1, group) == 0 && chmod(path, mode) == 0))
        return AKIN_OK;
    return akin_fail(err, AKIN_UNAVAILABLE, "cannot give %s to the group in access.group: %m",
                     path);
}

static akin_status inherit(int count, akin_listener *out, akin_error *err) {
    akin_listener listener = {.descriptor = SD_LISTEN_FDS_START, .inherited = true};
    socklen_t size = sizeof listener.address - 1;
    if (count != 1 || sd_is_socket_unix(listener.descriptor, SOCK_STREAM, 1, NULL, 0) <= 0 ||
        getsockname(listener.descriptor, (struct sockaddr *)&listener.address, &size) != 0 ||
        !listener.address.sun_path[0] || fcntl(listener.descriptor, F_SETFL, O_NONBLOCK) != 0)
        return akin_fail(err, AKIN_INVALID,
                         "the socket unit must have one ListenStream, which is a path, and no "
                         "Accept=yes");
    *out = listener;
    return AKIN_OK;
}

static akin_status claim(akin_listener *listener, akin_error *err) {
    const struct sockaddr_un *address = &listener->address;
    AKIN_TRY(clear_path(address, err));
    listener->descriptor = new_socket();
    if (listener->descriptor < 0)
        return akin_fail(err, AKIN_UNAVAILABLE, "cannot make a socket: %m");
    mode_t mask = umask(0177);
    int bound = bind(listener->descriptor, (const struct sockaddr *)address, sizeof *address);
    umask(mask);
    struct stat about;
    if (bound != 0 || stat(address->sun_path, &about) != 0 ||
        listen(listener->descriptor, SOMAXCONN) != 0) {
        akin_error_set(err, AKIN_UNAVAILABLE, "cannot listen on %s: %m" CURE, address->sun_path);
        close(listener->descriptor);
        return AKIN_UNAVAILABLE;
    }
    listener->device = about.st_dev;
    listener->inode = about.st_ino;
    return AKIN_OK;
}

akin_status akin_listener_open(const char *path, const char *group, akin_listener *out,
                               akin_error *err) {
    int inherited = sd_listen_fds(true);
    if (inherited > 0)
        return inherit(inherited, out, err);
    gid_t members;
    AKIN_TRY(choose_group(group, &members, err));
    akin_listener listener = {.descriptor = -1};
    AKIN_TRY(akin_socket_address(path, &listener.address, err));
    struct sockaddr_un copy = listener.address;
    char folder[sizeof copy.sun_path];
    snprintf(folder, sizeof folder, "%s", dirname(copy.sun_path));
    bool is_new = access(folder, F_OK) != 0;
    if (!akin_make_folders(folder))
        return akin_fail(err, AKIN_UNAVAILABLE, "cannot make the folder %s: %m" CURE, folder);
    if (is_new)
        AKIN_TRY(share_with(members, folder, 0750, err));
    if (!akin_socket_folder_is_trusted(path))
        return akin_fail(err, AKIN_UNAVAILABLE,
                         "%s is not a private folder of yours; set XDG_RUNTIME_DIR, or choose "
                         "another path with --socket",
                         folder);
    int lock = lock_folder(folder);
    akin_status status = claim(&listener, err);
    if (lock >= 0)
        close(lock);
    AKIN_TRY(status);
    status = share_with(members, path, 0660, err);
    if (status == AKIN_OK)
        *out = listener;
    else
        akin_listener_close(&listener);
    return status;
}

void akin_listener_close(akin_listener *listener) {
    if (listener->descriptor < 0)
        return;
    /* The socket is unlinked while it still listens, so that no successor can have taken the path
     * in between. */
    struct stat about;
    if (!listener->inherited && lstat(listener->address.sun_path, &about) == 0 &&
        about.st_dev == listener->device && about.st_ino == listener->inode)
        unlink(listener->address.sun_path);
    close(listener->descriptor);
    listener->descriptor = -1;
}
