/* One client's socket, between the loop and its session. */
#pragma once

#include "daemon/server/connections.h"
#include "daemon/server/inbox.h"
#include "daemon/server/outbox.h"

struct akin_connection {
    akin_session session;
    akin_connections *all;
    akin_connection *next, **link;
    int socket;
    struct ucred peer;
    uv_poll_t poll;
    int events;
    bool draining, closing;
    bool owes_farewell;     /* So that the client knows that its unread requests had no effect. */
    bool is_listed, corked; /* In the burst of reads; in that of replies. */
    bool read_succeeded, flush_succeeded;
    /* A frame that waits for room. Reading so far ahead is how a cancel gets through. */
    akin_frame next_frame;
    size_t memory;                   /* As counted for the session. */
    uint64_t frame_began, last_sent; /* By the loop's clock. */
    double frame_last_grew;          /* By akin_now. */
    akin_outbox outbox;
    akin_inbox inbox;
};

/* Takes over the non-blocking socket. NULL if there is no memory. */
akin_connection *akin_connection_open(akin_connections *all, int socket);
/* Asks the loop for what the connection now needs. */
void akin_connection_settle(akin_connection *self);
/* Says why, reads no more, and closes once all is answered. */
void akin_connection_refuse(akin_connection *self, const akin_error *error);
void akin_connection_close(akin_connection *self);

/* Each runs that burst. */
void akin_connection_read_all(akin_connections *all);
void akin_connection_send_all(akin_connections *all);

extern const akin_error akin_stopping;
