/* Waiting is done in poll, never in recv: a process that sleeps in recv is also woken when the
 * daemon reads its request, and that wake-up costs the daemon as much as the reply does. */
#include "client/lib/transport.h"

#include "protocol/common.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

/* The inbox holds any reply that is too small for a shared buffer, so that one recv takes it
 * whole. */
#define INBOX_BYTES (96 * AKIN_KIB)
#define MOST_IDLE_INBOX_BYTES (4 * AKIN_MIB)

static akin_status explain_connect(const char *path, int cause, akin_error *err) {
    if (cause == ENOENT || cause == ENOTDIR)
        return akin_fail(err, AKIN_UNAVAILABLE,
                         "no daemon at %s: there is no such socket; start akind, or set "
                         "AKIN_SOCKET to the socket of one that runs",
                         path);
    struct stat file;
    if (stat(path, &file) == 0 && !S_ISSOCK(file.st_mode))
        return akin_fail(err, AKIN_UNAVAILABLE,
                         "no daemon at %s: it is not a socket; name the one that akind logs", path);
    if (cause == ECONNREFUSED)
        return akin_fail(err, AKIN_UNAVAILABLE,
                         "no daemon at %s: the file is there but nothing listens on it; start "
                         "akind, which takes over a stale socket",
                         path);
    if (cause != EACCES && cause != EPERM)
        return akin_fail(err, AKIN_UNAVAILABLE,
                         "cannot connect to %s: %s; check that it is the socket of a running akind",
                         path, strerror(cause));
    akin_error_set(err, AKIN_UNAVAILABLE,
                   "no permission to connect to %s; join the socket's group (usually akin) and log "
                   "in again, run as the daemon's user, or start an akind of your own",
                   path);
    if (err)
        err->retryable = false;
    return AKIN_UNAVAILABLE;
}

static akin_status connection_lost(const akin__transport *transport, int cause, akin_error *err) {
    bool closed = cause == 0 || cause == EPIPE || cause == ECONNRESET;
    return akin_fail(err, AKIN_UNAVAILABLE,
                     "lost the connection to akind at %s: %s; see its log, and restart it if it "
                     "has stopped",
                     transport->path, closed ? "the daemon closed it" : strerror(cause));
}

static akin_status timed_out(const char *path, double seconds, akin_error *err) {
    return akin_fail(err, AKIN_TIMEOUT,
                     "akind at %s has not answered for %.1f s; it is starting, stuck or in a long "
                     "commit",
                     path, seconds);
}

akin_status akin__transport_open(akin__transport *transport, const struct sockaddr_un *address,
                                 double timeout, akin_error *err) {
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return akin_fail(err, AKIN_EXHAUSTED, "cannot make a socket: %s", strerror(errno));
    struct timeval limit = {(time_t)timeout, (suseconds_t)(1e6 * timeout) % 1000000};
    /* This timeout bounds connect when the daemon's backlog is full. */
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
    while (connect(fd, (const struct sockaddr *)address, sizeof *address) != 0) {
        int cause = errno;
        if (cause != EINTR) {
            close(fd);
            return cause == EAGAIN ? timed_out(address->sun_path, timeout, err)
                                   : explain_connect(address->sun_path, cause, err);
        }
    }
    *transport = (akin__transport){.fd = fd, .path = address->sun_path, .timeout = timeout};
    return AKIN_OK;
}

void akin__transport_close(akin__transport *transport) {
    if (transport->fd >= 0)
        close(transport->fd);
    free(transport->inbox);
    *transport = (akin__transport){.fd = -1};
}

/* Waits for the events. Returns false if the timeout passes first. */
static bool wait_for(const akin__transport *transport, short events, int *came) {
    enum { LONGEST_MILLISECONDS = 1 << 30 };
    struct pollfd watch = {.fd = transport->fd, .events = events};
    double left = transport->timeout, end = left > 0 ? akin_now() + left : 0;
    while (left >= 0) {
        int milliseconds = (int)akin_min((size_t)(1e3 * left) + 1, LONGEST_MILLISECONDS);
        if (poll(&watch, 1, end > 0 ? milliseconds : -1) > 0) {
            *came = watch.revents;
            return true;
        }
        left = end > 0 ? end - akin_now() : 0;
    }
    return false;
}

static void spin(akin__transport *transport) {
    struct pollfd watch = {.fd = transport->fd, .events = POLLIN};
    double end = akin_now() + transport->spin;
    while (poll(&watch, 1, 0) == 0 && akin_now() < end)
        sched_yield();
    transport->spin = 0;
}

static ssize_t send_once(int fd, const uint8_t *bytes, size_t size, int descriptor) {
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof descriptor)] = {0};
    struct iovec span = {(void *)bytes, size};
    struct msghdr message = {.msg_iov = &span, .msg_iovlen = 1};
    if (descriptor >= 0) {
        message.msg_control = control;
        message.msg_controllen = sizeof control;
        struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
        rights->cmsg_len = CMSG_LEN(sizeof descriptor);
        rights->cmsg_level = SOL_SOCKET;
        rights->cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(rights), &descriptor, sizeof descriptor);
    }
    return sendmsg(fd, &message, MSG_NOSIGNAL | MSG_DONTWAIT);
}

akin_status akin__transport_send(akin__transport *transport, const uint8_t *frame, size_t size,
                                 int descriptor, size_t *sent, akin_error *err) {
    for (int came; *sent < size;) {
        ssize_t step =
            send_once(transport->fd, frame + *sent, size - *sent, *sent ? -1 : descriptor);
        if (step >= 0)
            *sent += (size_t)step;
        else if (errno != EAGAIN && errno != EINTR)
            return connection_lost(transport, errno, err);
        else if (!wait_for(transport, POLLIN | POLLOUT, &came))
            return timed_out(transport->path, transport->timeout, err);
        else if (came & POLLIN)
            break;
    }
    return AKIN_OK;
}

/* The inbox grows with the bytes that arrive, not with the length that a header claims. */
static akin_status make_room(akin__transport *transport, akin_error *err) {
    size_t held = transport->end - transport->start, capacity = transport->capacity;
    if (transport->start)
        memmove(transport->inbox, transport->inbox + transport->start, held);
    transport->start = 0;
    transport->end = held;
    if (held == capacity)
        capacity = akin_max(2 * capacity, INBOX_BYTES);
    else if (held == 0 && capacity > MOST_IDLE_INBOX_BYTES)
        capacity = INBOX_BYTES;
    else
        return AKIN_OK;

    uint8_t *inbox = realloc(transport->inbox, capacity);
    if (!inbox)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for a reply of over %zu bytes", held);
    transport->inbox = inbox;
    transport->capacity = capacity;
    return AKIN_OK;
}

akin_status akin__transport_fill(akin__transport *transport, bool wait, bool *got,
                                 akin_error *err) {
    *got = false;
    AKIN_TRY(make_room(transport, err));
    for (int came;;) {
        if (wait && transport->spin > 0)
            spin(transport);
        else if (wait && !wait_for(transport, POLLIN, &came))
            return timed_out(transport->path, transport->timeout, err);
        ssize_t size = recv(transport->fd, transport->inbox + transport->end,
                            transport->capacity - transport->end, MSG_DONTWAIT);
        if (size > 0) {
            transport->end += (size_t)size;
            *got = true;
            return AKIN_OK;
        }
        if (size == 0 || (errno != EAGAIN && errno != EINTR))
            return connection_lost(transport, size ? errno : 0, err);
        if (!wait)
            return AKIN_OK;
    }
}

akin_status akin__transport_take(akin__transport *transport, const uint8_t **body, size_t *length,
                                 akin_error *err) {
    size_t held = transport->end - transport->start;
    akin_header header;
    *length = 0;
    if (held < AKIN_HEADER_BYTES)
        return AKIN_OK;
    AKIN_TRY(akin_header_unpack(transport->inbox + transport->start, &header, err));
    if (held - AKIN_HEADER_BYTES < header.length)
        return AKIN_OK;
    *body = transport->inbox + transport->start + AKIN_HEADER_BYTES;
    *length = header.length;
    transport->start += AKIN_HEADER_BYTES + *length;
    return AKIN_OK;
}
