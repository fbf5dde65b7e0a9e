#include "daemon/server/outbox.h"

#include "daemon/util/free_list.h"
#include "protocol/common.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/socket.h>

/* A client that reads quickly never lets the socket fill, and would keep the loop sending. */
#define BYTES_IN_A_TURN (512 * AKIN_KIB)

struct akin_queued_frame {
    _Atomic(akin_queued_frame *) next; /* The loop may add a frame while an I/O thread sends. */
    uint8_t *frame;
    size_t size, sent;
    /* What malloc really holds, which for a small reply is several times its size. */
    size_t memory;
};

bool akin_outbox_add(akin_outbox *outbox, uint8_t *frame, size_t size) {
    akin_queued_frame *queued = akin_free_list_take(sizeof *queued);
    if (!queued) {
        free(frame);
        return false;
    }
    *queued =
        (akin_queued_frame){NULL, frame, size, 0, 2 * sizeof *queued + malloc_usable_size(frame)};
    if (outbox->first)
        outbox->last->next = queued;
    else
        outbox->first = queued;
    outbox->last = queued;
    outbox->bytes += queued->memory;
    return true;
}

static void remove_first(akin_outbox *outbox) {
    akin_queued_frame *queued = outbox->first;
    outbox->first = queued->next;
    outbox->bytes -= queued->memory;
    akin_free_list_give(queued->frame);
    akin_free_list_give_sized(queued, sizeof *queued);
}

bool akin_outbox_send(const akin_outbox *outbox, int socket) {
    size_t left = BYTES_IN_A_TURN;
    for (akin_queued_frame *queued = outbox->first; queued && left; queued = queued->next) {
        ssize_t sent = send(socket, queued->frame + queued->sent,
                            akin_min(queued->size - queued->sent, left), MSG_NOSIGNAL);
        if (sent < 0)
            return errno == EAGAIN || errno == EINTR;
        queued->sent += (size_t)sent;
        left -= (size_t)sent;
        if (queued->sent < queued->size)
            break;
    }
    return true;
}

void akin_outbox_free_sent(akin_outbox *outbox) {
    while (outbox->first && outbox->first->sent == outbox->first->size)
        remove_first(outbox);
}

void akin_outbox_destroy(akin_outbox *outbox) {
    while (outbox->first)
        remove_first(outbox);
}
