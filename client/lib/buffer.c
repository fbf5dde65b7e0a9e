#include "client/lib/buffer.h"

#include "client/lib/arguments.h"
#include "client/lib/connection.h"
#include "protocol/common.h"

#define LEAST_BUFFER_BYTES (256 * AKIN_KIB)
#define MOST_IDLE_BYTES (128 * AKIN_MIB)

/* This limit counts lent and idle buffers together. The rest of the daemon's allowance is left to
 * the user. */
enum { MOST_BUFFERS = 16 };

static akin_status read_attached(void *context, const msgpack_object *reply, akin_error *err) {
    akin_buffer *buffer = context;
    buffer->epoch = buffer->client->epoch;
    return akin__need_uint(reply, "buffer", &buffer->number, err);
}

static akin_status ask_to_attach(akin_buffer *buffer, akin_error *err) {
    akin_client *client = buffer->client;
    akin__call call = {.read = read_attached, .context = buffer};
    if (!buffer->data) {
        akin_put_uint(akin__request(client, &call, "allocate"), "size", buffer->size);
        return akin__round_trip(client, &call, err);
    }
    if (client->is_forwarded)
        return akin_fail(err, AKIN_UNSUPPORTED, "a forwarded socket shares no memory");
    call.attaches = buffer;
    akin__request(client, &call, "attach");
    akin_status status = akin__round_trip(client, &call, err);
    client->is_forwarded = status == AKIN_UNSUPPORTED;
    return status;
}

static void close_buffer(akin_buffer *buffer) {
    if (akin__buffer_is_attached(buffer)) {
        akin_put_uint(akin__request(buffer->client, NULL, "detach"), "buffer", buffer->number);
        akin__send(buffer->client, NULL, NULL);
    }
    akin__buffer_destroy(buffer);
}

/* Closes the idle buffers, but for the most recently used that fit these limits. They leave the
 * list before any is closed, since a detach may deliver replies, which return buffers to it. */
static void keep_idle(akin_client *client, size_t count, size_t bytes) {
    akin_buffer *surplus = NULL;
    for (akin_buffer **link = &client->idle, *buffer; (buffer = *link);) {
        if (count > 0 && buffer->size <= bytes) {
            count--;
            bytes -= buffer->size;
            link = &buffer->next;
        } else {
            *link = buffer->next;
            buffer->next = surplus;
            surplus = buffer;
        }
    }
    for (akin_buffer *next; surplus; surplus = next) {
        next = surplus->next;
        close_buffer(surplus);
    }
}

akin_status akin__buffer_attach(akin_buffer *buffer, akin_error *err) {
    if (akin__buffer_is_attached(buffer))
        return AKIN_OK;
    akin_error refusal;
    if (ask_to_attach(buffer, &refusal) == AKIN_OK)
        return AKIN_OK;
    if (refusal.status != AKIN_LIMIT || !buffer->client->idle)
        return akin__propagate(&refusal, err);
    keep_idle(buffer->client, 0, 0);
    return ask_to_attach(buffer, err);
}

akin_status akin__buffer_attach_if_local(akin_buffer *buffer, akin_error *err) {
    akin_error refusal;
    if (akin__buffer_attach(buffer, &refusal) == AKIN_OK || refusal.status == AKIN_UNSUPPORTED)
        return AKIN_OK;
    return akin__propagate(&refusal, err);
}

akin_status akin__buffer_fill(akin_buffer *buffer, size_t offset, const void *data, size_t bytes,
                              akin_error *err) {
    akin_client *client = buffer->client;
    if (buffer->data) {
        memcpy(buffer->data + offset, data, bytes);
        return AKIN_OK;
    }
    for (size_t at = 0, piece; at < bytes; at += piece) {
        piece = akin_min(bytes - at, akin_min(akin__inline_room(client), AKIN_MAX_FILL_BYTES));
        akin__call call = {0};
        akin_writer *request = akin__request(client, &call, "fill");
        akin_put_uint(request, "buffer", buffer->number);
        akin_put_uint(request, "offset", offset + at);
        void *to = akin_put_bin(request, "data", piece);
        if (to)
            memcpy(to, (const uint8_t *)data + at, piece);
        AKIN_TRY(akin__round_trip(client, &call, err));
    }
    return AKIN_OK;
}

akin_buffer *akin__buffer_containing(const akin_client *client, const void *data, size_t bytes) {
    for (akin_buffer *buffer = client->buffers; buffer; buffer = buffer->next) {
        /* The offset wraps to a huge number if `data` lies below the buffer. */
        uintptr_t offset = (uintptr_t)data - (uintptr_t)buffer->data;
        if (offset < buffer->size && bytes <= buffer->size - offset)
            return buffer;
    }
    return NULL;
}

/* Sizes are powers of two, so that growing requests attach few buffers. */
static size_t size_for(size_t bytes) {
    if (bytes > MOST_IDLE_BYTES)
        return bytes;
    size_t size = LEAST_BUFFER_BYTES;
    while (size < bytes)
        size *= 2;
    return size;
}

static akin_buffer *take_best_fit(akin_client *client, size_t bytes) {
    akin_buffer **best = NULL;
    for (akin_buffer **link = &client->idle; *link; link = &(*link)->next)
        if ((*link)->size >= bytes && (!best || (*link)->size < (*best)->size))
            best = link;
    if (!best)
        return NULL;
    akin_buffer *buffer = *best;
    *best = buffer->next;
    return buffer;
}

static akin_status lend(akin_client *client, size_t bytes, akin_buffer **out, akin_error *err) {
    while (client->lent >= MOST_BUFFERS)
        akin__receive(client, true);
    akin_buffer *buffer = take_best_fit(client, bytes);
    if (!buffer) {
        keep_idle(client, MOST_BUFFERS - client->lent - 1, MOST_IDLE_BYTES);
        AKIN_TRY(akin__buffer_create(client, size_for(bytes), client->is_forwarded, &buffer, err));
    }
    akin_status status = akin__buffer_attach(buffer, err);
    if (status != AKIN_OK) {
        close_buffer(buffer);
        return status;
    }
    client->lent++;
    *out = buffer;
    return AKIN_OK;
}

void akin__pool_try_shared(akin_client *client, size_t bytes, akin_buffer **out) {
    if (!client->is_forwarded)
        lend(client, bytes, out, NULL);
}

akin_status akin__pool_borrow(akin_client *client, size_t bytes, akin_buffer **out,
                              akin_error *err) {
    bool was_forwarded = client->is_forwarded;
    akin_status status = lend(client, bytes, out, err);
    return client->is_forwarded && !was_forwarded ? lend(client, bytes, out, err) : status;
}

void akin__pool_trim(akin_client *client) {
    keep_idle(client, MOST_BUFFERS, MOST_IDLE_BYTES);
}

akin_status akin_buffer_new(akin_client *client, size_t bytes, akin_buffer **out, akin_error *err) {
    AKIN__REQUIRE(out);
    if (bytes == 0)
        return akin_fail(err, AKIN_INVALID, "a buffer needs at least one byte");
    AKIN_TRY(akin__enter(client, err));
    akin_buffer *buffer;
    AKIN_TRY(akin__buffer_create(client, bytes, false, &buffer, err));
    akin_status status = akin__buffer_attach_if_local(buffer, err);
    if (status != AKIN_OK) {
        close_buffer(buffer);
        return status;
    }
    buffer->next = client->buffers;
    *out = client->buffers = buffer;
    return AKIN_OK;
}

void *akin_buffer_data(const akin_buffer *buffer) {
    return buffer ? buffer->data : NULL;
}

size_t akin_buffer_size(const akin_buffer *buffer) {
    return buffer ? buffer->size : 0;
}

void akin_buffer_free(akin_buffer *buffer) {
    if (!buffer)
        return;
    akin__notice_fork(buffer->client);
    akin_buffer **link = &buffer->client->buffers;
    while (*link != buffer)
        link = &(*link)->next;
    *link = buffer->next;
    close_buffer(buffer);
}
