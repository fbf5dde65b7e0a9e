/* Writes the pages of a backup into the caller's file, as they come. */
#include "client/lib/arguments.h"
#include "client/lib/connection.h"

#include <errno.h>
#include <unistd.h>

typedef struct {
    uint64_t serial;
    int file;
    akin_progress *progress;
    void *context;
    int cause; /* The errno of a failed write, or 0. */
} backup;

static akin_status write_page(backup *self, const msgpack_object *page, akin_error *err) {
    const msgpack_object *data = page->type == MSGPACK_OBJECT_MAP ? akin_find(page, "data") : NULL;
    uint64_t offset = 0;
    if (!data || data->type != MSGPACK_OBJECT_BIN)
        return akin_fail(err, AKIN_PROTOCOL, "a page of a backup has no \"data\"");
    AKIN_TRY(akin__need_uint(page, "offset", &offset, err));
    for (size_t done = 0; done < data->via.bin.size && !self->cause;) {
        ssize_t written = pwrite(self->file, data->via.bin.ptr + done, data->via.bin.size - done,
                                 (off_t)(offset + done));
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            self->cause = errno;
    }
    return AKIN_OK;
}

static akin_status write_part(void *context, const msgpack_object *reply, akin_error *err) {
    backup *self = context;
    const msgpack_object_array *pages = NULL;
    uint64_t done = 0, total = 0;
    AKIN_TRY(akin_get_list(reply, "pages", &pages, err));
    AKIN_TRY(akin__need_uint(reply, "done", &done, err));
    AKIN_TRY(akin__need_uint(reply, "total", &total, err));
    for (size_t i = 0; pages && i < pages->size; i++)
        AKIN_TRY(write_page(self, &pages->ptr[i], err));
    if (self->progress)
        self->progress(self->context, done, total);
    return AKIN_OK;
}

static akin_status back_up_once(akin_client *client, const char *name, backup self,
                                akin_error *err) {
    akin__call call = {.read = write_part, .context = &self};
    AKIN_TRY(akin__check_name(name, err));
    if (ftruncate(self.file, 0) != 0)
        return akin_fail(err, AKIN_INVALID, "a backup needs a regular file to write to: %m");
    AKIN_TRY(akin__enter(client, err));
    akin_writer *request = akin__request(client, &call, "backup");
    akin_put_text(request, "name", name);
    if (self.serial)
        akin_put_uint(request, "serial", self.serial);
    AKIN_TRY(akin__send(client, &call, err));
    while (!call.done && !self.cause)
        akin__receive(client, true);
    akin__cancel(client, call.id);
    akin_status status = akin__wait(client, &call, err);
    if (self.cause || (status == AKIN_OK && fsync(self.file) != 0))
        return akin_fail(err, AKIN_STORAGE, "cannot write the backup of \"%s\": %s", name,
                         strerror(self.cause ? self.cause : errno));
    return status;
}

akin_status akin_backup(akin_client *client, const char *name, uint64_t serial, int file,
                        akin_progress *progress, void *context, akin_error *err) {
    const backup self = {serial, file, progress, context, 0};
    AKIN__RETURN_REPEATED(back_up_once, client, name, self);
}
