#include "daemon/server/outbox.h"

#include "daemon/util/free_list.h"
#include "protocol/common.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/socket.h>

/* A client that reads quickly never lets the socket fill, and would keep the loop sending. */
#define BYTES_IN_A_TURN (512 * AKIN_KIB)

struct akin_parcel {
    akin_parcel *next;
    uint8_t *frame;
    size_t size, sent;
};

/* For a small reply, several times its size. */
static size_t memory_of(akin_parcel *parcel) {
    return malloc_usable_size(parcel) + malloc_usable_size(parcel->frame);
}

bool akin_outbox_add(akin_outbox *outbox, uint8_t *frame, size_t size) {
    akin_parcel *parcel = akin_free_list_take(sizeof *parcel);
    if (!parcel) {
        free(frame);
        return false;
    }
    *parcel = (akin_parcel){NULL, frame, size, 0};
    *(outbox->first ? &outbox->last->next : &outbox->first) = parcel;
    outbox->last = parcel;
    outbox->bytes += memory_of(parcel);
    return true;
}

static void remove_first(akin_outbox *outbox) {
    akin_parcel *parcel = outbox->first;
    outbox->first = parcel->next;
    outbox->bytes -= memory_of(parcel);
    free(parcel->frame);
    akin_free_list_give(parcel);
}

bool akin_outbox_send(const akin_outbox *outbox, int socket) {
    size_t left = BYTES_IN_A_TURN;
    for (akin_parcel *parcel = outbox->first; parcel && left; parcel = parcel->next) {
        ssize_t sent = send(socket, parcel->frame + parcel->sent,
                            akin_min(parcel->size - parcel->sent, left), MSG_NOSIGNAL);
        if (sent < 0)
            return errno == EAGAIN || errno == EINTR;
        parcel->sent += (size_t)sent;
        left -= (size_t)sent;
        if (parcel->sent < parcel->size)
            break;
    }
    return true;
}

void akin_outbox_sweep(akin_outbox *outbox) {
    while (outbox->first && outbox->first->sent == outbox->first->size)
        remove_first(outbox);
}

void akin_outbox_destroy(akin_outbox *outbox) {
    while (outbox->first)
        remove_first(outbox);
}
