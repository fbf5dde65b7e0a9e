/* restore: one part of a backup. Between its parts, a restore belongs to the session. */
#include "daemon/request/request.h"

typedef struct {
    akin_restore_part part;
    akin_restoring *restore;
} restore_state;

static void part_done(akin_restore_part *part, const akin_error *error) {
    restore_state *self = AKIN_CONTAINER(part, restore_state, part);
    akin_request *request = akin_request_of(self);
    akin_session *session = request->session;
    if (!part->has_ended && (session->closed || session->restore))
        akin_restore_discard(self->restore);
    else if (!part->has_ended)
        session->restore = self->restore;
    if (error) {
        akin_reply_error(request, error);
        return;
    }
    akin_writer reply;
    akin_reply_begin(request, &reply);
    if (part->has_ended)
        akin_put_uint(&reply, "rows", part->rows);
    akin_reply_end(request, &reply);
}

static akin_status admit_part(akin_request *request, restore_state *self, akin_error *err) {
    const akin_arguments *arguments = &request->arguments;
    const uint64_t sizes[] = {arguments->size, arguments->log_size, arguments->count_size};
    size_t memory;
    if (!self->restore && arguments->offset == 0)
        AKIN_TRY(akin_restore_begin(&request->service->catalog, arguments->name, arguments->replace,
                                    sizes, &self->restore, err));
    AKIN_TRY(akin_restore_check(self->restore, arguments->name, arguments->offset, self->part.size,
                                &memory, err));
    return akin_request_reserve(request, memory, err);
}

static akin_status restore(akin_request *request, akin_error *err) {
    restore_state *self = request->state;
    const msgpack_object *data = request->arguments.data;
    if (data && request->arguments.offset)
        self->restore = request->session->restore;
    else
        akin_restore_discard(request->session->restore);
    request->session->restore = NULL;
    if (!data) {
        akin_reply_outcome(request, NULL);
        return AKIN_OK;
    }
    self->part = (akin_restore_part){data->via.bin.ptr, data->via.bin.size, .done = part_done};
    akin_status status = admit_part(request, self, err);
    if (status == AKIN_OK)
        akin_restore_add(self->restore, &self->part);
    else
        akin_restore_discard(self->restore);
    return status;
}

static bool halt(akin_request *request, const akin_error *why) {
    return akin_restore_cancel(((restore_state *)request->state)->restore, why);
}

const akin_handler akin_restore_handler = {
    .state_bytes = sizeof(restore_state), .run = restore, .halt = halt};
