#include "client/lib/call.h"

#include "client/lib/arguments.h"
#include "protocol/common.h"
#include "protocol/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#define MOST_IDLE_REQUEST_BYTES (256 * AKIN_KIB)

/* This is the id of requests whose replies nobody waits for. */
enum { NO_REPLY_ID = 0 };
enum { LONGEST_SPIN_MICROSECONDS = 10000 };

/* An upper bound on the rest of a request: its keys, a name and the options. */
enum { ENVELOPE_BYTES = 512 };

/* The daemon parses this many bytes of ids and attributes in about a millisecond. */
#define MOST_LABEL_BYTES (512 * AKIN_KIB)

size_t akin__label_room(const akin_client *client) {
    return akin_min(MOST_LABEL_BYTES, client->frame_bytes / 4);
}

size_t akin__inline_room(const akin_client *client) {
    size_t room = client->frame_bytes - akin__label_room(client);
    return room - akin_min(room, ENVELOPE_BYTES);
}

static void enqueue(akin__queue *queue, akin__call *call) {
    call->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = call;
    queue->last = call;
}

/* Replies come roughly in order, so a search from the oldest call is short. */
static akin__call *find(const akin__queue *queue, uint64_t id) {
    akin__call *call = queue->first;
    while (call && call->id != id)
        call = call->next;
    return call;
}

static void dequeue(akin__queue *queue, const akin__call *call) {
    akin__call *previous = NULL;
    for (akin__call *at = queue->first; at && at != call; at = at->next)
        previous = at;
    *(previous ? &previous->next : &queue->first) = call->next;
    if (queue->last == call)
        queue->last = previous;
}

void akin__return_buffer(akin_client *client, akin_buffer **buffer) {
    if (!*buffer)
        return;
    client->lent--;
    if (akin__buffer_is_attached(*buffer)) {
        (*buffer)->next = client->idle;
        client->idle = *buffer;
    } else {
        akin__buffer_destroy(*buffer);
    }
    *buffer = NULL;
}

void akin__end_call(akin_client *client, akin__call *call) {
    akin__return_buffer(client, &call->input);
    akin__return_buffer(client, &call->output);
    call->done = true;
}

static void finish(akin_client *client, akin__call *call) {
    akin_status status = call->outcome.status;
    if (call->runs_kernels && (status == AKIN_UNAVAILABLE || status == AKIN_DEVICE))
        call->outcome.retryable = false;
    dequeue(&client->waiting, call);
    akin__end_call(client, call);
    if (call->orphaned)
        call->discard(call->context);
    else if (call->discard)
        enqueue(&client->answered, call);
}

static void fail_calls(akin_client *client, const akin_error *why) {
    for (akin__call *call; (call = client->waiting.first);) {
        call->outcome = *why;
        call->outcome.retryable |= why->status == AKIN_UNAVAILABLE;
        if (call->commits) {
            akin_error_set(&call->outcome, why->status,
                           "%s; the change may or may not have been made", why->message);
            call->outcome.retryable = false;
        }
        finish(client, call);
    }
}

void akin__disconnect(akin_client *client, const akin_error *why) {
    /* A forked child may still hold the socket open, and with it the writes and buffers. */
    client->lost_daemon = client->pid == getpid();
    if (client->lost_daemon && client->transport.fd >= 0)
        shutdown(client->transport.fd, SHUT_RDWR);
    akin__transport_close(&client->transport);
    client->epoch++;
    client->loss = *why;
    fail_calls(client, why);
    for (akin_buffer *buffer; (buffer = client->idle); akin__buffer_destroy(buffer))
        client->idle = buffer->next;
}

akin_status akin__need_uint(const msgpack_object *reply, const char *key, uint64_t *out,
                            akin_error *err) {
    if (!akin_find(reply, key))
        return akin_fail(err, AKIN_PROTOCOL, "the key \"%s\" is missing", key);
    return akin_get_uint(reply, key, 0, UINT64_MAX, out, err);
}

static akin_status read_refusal(const msgpack_object *refusal, akin_error *out, akin_error *err) {
    char code[64] = "";
    bool retryable = false;
    const msgpack_object *message = akin_find(refusal, "message");
    AKIN_TRY(akin_get_text(refusal, "code", code, sizeof code, err));
    AKIN_TRY(akin_get_bool(refusal, "retryable", &retryable, err));
    if (!message || message->type != MSGPACK_OBJECT_STR)
        return akin_fail(err, AKIN_PROTOCOL, "it is an error without a message");
    akin_error_set(out, akin_status_from_name(code), "%.*s",
                   (int)akin_min(message->via.str.size, sizeof out->message), message->via.str.ptr);
    out->retryable = retryable;
    return AKIN_OK;
}

/* Running out of memory fails only this call, whose later parts are then skipped. */
static akin_status read_part(akin__call *call, const msgpack_object *reply, akin_error *err) {
    if (!call->read || call->outcome.status != AKIN_OK)
        return AKIN_OK;
    akin_status status = call->read(call->context, reply, err);
    if (status != AKIN_EXHAUSTED)
        return status;
    call->outcome = *err;
    return AKIN_OK;
}

/* An error that names no request goes to *connection_error. */
static akin_status deliver(akin_client *client, const msgpack_object *reply,
                           akin_error *connection_error, akin_error *err) {
    const msgpack_object *refusal = NULL;
    uint64_t id = NO_REPLY_ID, spin = 0;
    bool more = false;
    AKIN_TRY(akin_get_map(reply, "error", &refusal, err));
    if (refusal && !akin_find(reply, "id"))
        return read_refusal(refusal, connection_error, err);
    AKIN_TRY(akin__need_uint(reply, "id", &id, err));
    AKIN_TRY(akin_get_bool(reply, "more", &more, err));
    AKIN_TRY(akin_get_uint(reply, "spin_us", 0, UINT64_MAX, &spin, err));
    /* A forwarder's own delay is longer than the wake-up that spinning saves. */
    client->transport.spin =
        client->is_forwarded ? 0 : 1e-6 * (double)akin_min(spin, LONGEST_SPIN_MICROSECONDS);
    if (id == NO_REPLY_ID)
        return AKIN_OK;

    akin__call *call = find(&client->waiting, id);
    if (!call)
        return akin_fail(err, AKIN_PROTOCOL, "no request has the id %" PRIu64, id);
    AKIN_TRY(refusal ? read_refusal(refusal, &call->outcome, err) : read_part(call, reply, err));
    if (refusal || !more)
        finish(client, call);
    return AKIN_OK;
}

static akin_status deliver_inbox(akin_client *client, akin_error *connection_error,
                                 akin_error *err) {
    while (connection_error->status == AKIN_OK) {
        const uint8_t *body = NULL;
        size_t length = 0;
        AKIN_TRY(akin__transport_take(&client->transport, &body, &length, err));
        if (length == 0)
            break;
        msgpack_unpacked reply;
        akin_status status = akin_reply_parse(body, length, &reply, err);
        if (status == AKIN_OK)
            status = deliver(client, &reply.data, connection_error, err);
        msgpack_unpacked_destroy(&reply);
        AKIN_TRY(status);
    }
    return AKIN_OK;
}

bool akin__receive(akin_client *client, bool wait) {
    akin_error fatal = {0}, flaw;
    bool got = false;
    if (client->transport.fd < 0)
        return false;
    if (akin__transport_fill(&client->transport, wait, &got, &fatal) == AKIN_OK &&
        deliver_inbox(client, &fatal, &flaw) != AKIN_OK)
        akin_error_set(&fatal, flaw.status == AKIN_EXHAUSTED ? AKIN_EXHAUSTED : AKIN_PROTOCOL,
                       "cannot read a reply from %s: %s; check that this is akind's socket",
                       client->address.sun_path, flaw.message);
    if (fatal.status == AKIN_OK)
        return got;
    akin__disconnect(client, &fatal);
    return false;
}

akin_writer *akin__request(akin_client *client, akin__call *call, const char *op) {
    akin_writer *request = &client->request;
    if (request->bytes) {
        *request = (akin_writer){
            .bytes = request->bytes, .capacity = request->capacity, .size = AKIN_HEADER_BYTES};
        akin_open_map(request, NULL);
    } else {
        akin_writer_begin(request);
    }
    client->flaw.status = AKIN_OK;
    if (call)
        call->id = ++client->last_id;
    akin_put_uint(request, "id", call ? call->id : NO_REPLY_ID);
    akin_put_text(request, "op", op);
    if (call && !call->untimed && client->timeout_ms)
        akin_put_uint(request, "timeout_ms", client->timeout_ms);
    return request;
}

akin_error *akin__flaw(akin_writer *request) {
    akin_client *client = AKIN_CONTAINER(request, akin_client, request);
    return client->flaw.status == AKIN_OK ? &client->flaw : NULL;
}

akin_writer *akin__request_about(akin_client *client, akin__call *call, const char *op,
                                 const char *name) {
    akin_writer *request = akin__request(client, call, op);
    if (akin__check_name(name, akin__flaw(request)) == AKIN_OK)
        akin_put_text(request, "name", name);
    return request;
}

static akin_status end_request(akin_client *client, int descriptor, akin_error *err) {
    AKIN_TRY(akin__propagate(&client->flaw, err));
    AKIN_TRY(akin_writer_end(&client->request, descriptor >= 0, err));
    size_t length = client->request.size - AKIN_HEADER_BYTES;
    if (length > client->frame_bytes)
        return akin_fail(err, AKIN_LIMIT, "the request takes %s, but the daemon accepts only %s",
                         akin_text_bytes(length).text, akin_text_bytes(client->frame_bytes).text);
    /* The daemon would stop parsing before the id, and so could not say which request it
     * refuses. */
    if (length > AKIN_MAX_VALUES &&
        akin_map_flaw(client->request.bytes + AKIN_HEADER_BYTES, length, AKIN_MAX_VALUES))
        return akin_fail(err, AKIN_LIMIT,
                         "the request has over %d ids and other values; send fewer at once",
                         AKIN_MAX_VALUES);
    return AKIN_OK;
}

/* The daemon stops reading from a client that does not read, so replies are read while the socket
 * is full. */
static akin_status transmit(akin_client *client, int descriptor, akin_error *err) {
    const akin_writer *request = &client->request;
    for (size_t sent = 0; client->transport.fd >= 0; akin__receive(client, false)) {
        if (akin__transport_send(&client->transport, request->bytes, request->size, descriptor,
                                 &sent, err) != AKIN_OK) {
            /* Earlier calls may have their answers in the socket already. */
            while (akin__receive(client, false))
                continue;
            if (client->transport.fd >= 0)
                akin__disconnect(client, err);
        } else if (sent == request->size) {
            return AKIN_OK;
        }
    }
    *err = client->loss;
    return err->status;
}

akin_status akin__send(akin_client *client, akin__call *call, akin_error *err) {
    akin_error failure;
    int descriptor = call && call->attaches ? call->attaches->fd : -1;
    akin_status status = end_request(client, descriptor, &failure);
    if (status == AKIN_OK)
        status = transmit(client, descriptor, &failure);
    if (client->request.capacity > MOST_IDLE_REQUEST_BYTES) {
        free(client->request.bytes);
        client->request.bytes = NULL;
    }
    if (!call)
        return status;
    if (status == AKIN_OK) {
        enqueue(&client->waiting, call);
        return AKIN_OK;
    }
    call->outcome = failure;
    akin__end_call(client, call);
    return akin__propagate(&failure, err);
}

akin_status akin__wait(akin_client *client, akin__call *call, akin_error *err) {
    while (!call->done)
        akin__receive(client, true);
    return akin__propagate(&call->outcome, err);
}

akin_status akin__round_trip(akin_client *client, akin__call *call, akin_error *err) {
    AKIN_TRY(akin__send(client, call, err));
    return akin__wait(client, call, err);
}

void akin__cancel(akin_client *client, uint64_t id) {
    if (!find(&client->waiting, id))
        return;
    akin_put_uint(akin__request(client, NULL, "cancel"), "request", id);
    akin__send(client, NULL, NULL);
}

akin__call *akin__find_ticket(const akin_client *client, akin_ticket ticket) {
    akin__call *call = find(&client->answered, ticket);
    call = call ? call : find(&client->waiting, ticket);
    return call && call->discard && !call->orphaned ? call : NULL;
}

void akin__claim_ticket(akin_client *client, akin__call *call) {
    akin__wait(client, call, NULL);
    dequeue(&client->answered, call);
}

void akin__discard_tickets(akin_client *client) {
    for (akin__call *call; (call = client->answered.first);) {
        dequeue(&client->answered, call);
        call->discard(call->context);
    }
}
