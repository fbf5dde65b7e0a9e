/* Plain recvmsg rather than a libuv pipe, which loses descriptors when a client closes early. */
#include "daemon/server/inbox.h"

#include "daemon/util/free_list.h"
#include "daemon/util/prefetch.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static void keep_descriptors(akin_inbox *inbox, struct msghdr *message) {
    inbox->overflowed |= (message->msg_flags & MSG_CTRUNC) != 0;
    for (struct cmsghdr *part = CMSG_FIRSTHDR(message); part; part = CMSG_NXTHDR(message, part)) {
        if (part->cmsg_level != SOL_SOCKET || part->cmsg_type != SCM_RIGHTS)
            continue;
        for (size_t at = 0; CMSG_LEN(at + sizeof(int)) <= part->cmsg_len; at += sizeof(int)) {
            int descriptor;
            memcpy(&descriptor, CMSG_DATA(part) + at, sizeof descriptor);
            inbox->overflowed |= inbox->descriptor_count == AKIN_INBOX_DESCRIPTORS ||
                                 akin_descriptor_is_reserved(descriptor, true);
            if (inbox->overflowed)
                close(descriptor);
            else
                inbox->descriptors[inbox->descriptor_count++] = descriptor;
        }
    }
}

void akin_inbox_expect_repeat(akin_inbox *inbox) {
    size_t length = inbox->header.length;
    if (length && length < sizeof inbox->chunk && !inbox->repeat && !akin_inbox_is_mid_frame(inbox))
        inbox->repeat = akin_free_list_take_without_prefetch(length);
}

void akin_inbox_prefetch_repeat(const akin_inbox *inbox) {
    if (!inbox->repeat)
        return;
    size_t length = inbox->header.length, end = akin_min(length, 96);
    akin_prefetch(inbox->repeat, end);
    akin_prefetch(inbox->repeat + length - end, end);
}

/* `head` and `header` are still those of the last frame. */
static void copy_repeat(akin_inbox *inbox) {
    inbox->has_repeat = inbox->repeat && inbox->end >= sizeof inbox->head + inbox->header.length &&
                        memcmp(inbox->chunk, inbox->head, sizeof inbox->head) == 0;
    if (inbox->has_repeat)
        memcpy(inbox->repeat, inbox->chunk + sizeof inbox->head, inbox->header.length);
}

bool akin_inbox_read(akin_inbox *inbox, int socket, size_t most) {
    /* The rest of a body goes straight to its place, and what follows it into the chunk. */
    size_t missing = inbox->body ? inbox->header.length - inbox->filled : 0;
    size_t wanted = akin_min(missing, akin_max(most, sizeof inbox->chunk));
    struct iovec parts[] = {{inbox->body ? inbox->body + inbox->filled : NULL, wanted},
                            {inbox->chunk, wanted == missing ? sizeof inbox->chunk : 0}};
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(AKIN_INBOX_DESCRIPTORS * sizeof(int))];
    struct msghdr message = {.msg_iov = parts,
                             .msg_iovlen = AKIN_COUNT(parts),
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    ssize_t got = recvmsg(socket, &message, MSG_CMSG_CLOEXEC);
    if (got <= 0)
        return got < 0 && (errno == EAGAIN || errno == EINTR);
    keep_descriptors(inbox, &message);
    size_t direct = akin_min((size_t)got, missing);
    inbox->filled += direct;
    inbox->at = 0;
    inbox->end = (size_t)got - direct;
    copy_repeat(inbox);
    return true;
}

/* Returns whether `to` is full. */
static bool fill(akin_inbox *inbox, uint8_t *to, size_t size) {
    size_t count = akin_min(size - inbox->filled, inbox->end - inbox->at);
    memcpy(to + inbox->filled, inbox->chunk + inbox->at, count);
    inbox->at += count;
    inbox->filled += count;
    return inbox->filled == size;
}

static akin_status begin_body(akin_inbox *inbox, size_t frame_limit, akin_error *err) {
    AKIN_TRY(akin_header_unpack(inbox->head, &inbox->header, err));
    if (inbox->header.length > frame_limit)
        return akin_fail(err, AKIN_LIMIT,
                         "a frame of %u bytes is over the limit of %zu; send large tensors in a "
                         "shared buffer or in parts, or raise limits.frame_bytes",
                         inbox->header.length, frame_limit);
    if (inbox->header.descriptors > 1)
        return akin_fail(err, AKIN_PROTOCOL,
                         "broken frame header: it counts %u file descriptors, but a frame carries "
                         "at most one",
                         inbox->header.descriptors);
    inbox->body = inbox->repeat ? inbox->repeat : akin_free_list_take(inbox->header.length);
    if (!inbox->body)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for a frame of %u bytes",
                         inbox->header.length);
    inbox->filled = inbox->repeat ? inbox->header.length : 0;
    inbox->at += inbox->filled;
    inbox->repeat = NULL;
    inbox->has_repeat = false;
    return AKIN_OK;
}

static int take_descriptor(akin_inbox *inbox) {
    if (!inbox->header.descriptors || !inbox->descriptor_count)
        return inbox->header.descriptors ? AKIN_DESCRIPTOR_LOST : -1;
    int descriptor = inbox->descriptors[0];
    memmove(inbox->descriptors, inbox->descriptors + 1, --inbox->descriptor_count * sizeof(int));
    return descriptor;
}

akin_status akin_inbox_next(akin_inbox *inbox, size_t frame_limit, akin_frame *out,
                            akin_error *err) {
    *out = (akin_frame){NULL, 0, -1};
    if (inbox->repeat && !inbox->has_repeat) {
        akin_free_list_give(inbox->repeat);
        inbox->repeat = NULL;
    }
    size_t passed = akin_min(inbox->unwanted, inbox->end - inbox->at);
    inbox->at += passed;
    inbox->unwanted -= passed;
    /* A descriptor arrives with its frame's first bytes, so between frames there is none. */
    bool between = !akin_inbox_is_mid_frame(inbox) && inbox->at == inbox->end;
    if (inbox->overflowed || (between && inbox->descriptor_count))
        return akin_fail(err, AKIN_PROTOCOL,
                         "a file descriptor came that no frame header counts, or for which the "
                         "daemon has no room");
    if (!inbox->body && fill(inbox, inbox->head, sizeof inbox->head))
        AKIN_TRY(begin_body(inbox, frame_limit, err));
    if (!inbox->body || !fill(inbox, inbox->body, inbox->header.length))
        return AKIN_OK;

    *out = (akin_frame){inbox->body, inbox->header.length, take_descriptor(inbox)};
    inbox->body = NULL;
    inbox->filled = 0;
    return AKIN_OK;
}

void akin_inbox_drop_body(akin_inbox *inbox) {
    int descriptor = take_descriptor(inbox);
    if (descriptor >= 0)
        close(descriptor);
    free(inbox->body);
    inbox->body = NULL;
    inbox->unwanted = inbox->header.length - inbox->filled;
    inbox->filled = 0;
}

bool akin_inbox_is_mid_frame(const akin_inbox *inbox) {
    return inbox->body || inbox->filled || inbox->unwanted;
}

void akin_inbox_destroy(akin_inbox *inbox) {
    free(inbox->body);
    free(inbox->repeat);
    for (size_t i = 0; i < inbox->descriptor_count; i++)
        close(inbox->descriptors[i]);
}
