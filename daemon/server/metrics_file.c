#include "daemon/server/metrics_file.h"

#include "daemon/util/log.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static void begin_round(akin_metrics_file *self);

/* The collector reads only *.prom, so it never sees half a file. */
static akin_status replace_file(const char *path, const char *text, akin_error *err) {
    char draft[PATH_MAX + 160];
    snprintf(draft, sizeof draft, "%s.new", path);
    unlink(draft);
    int file = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    bool written = file >= 0 && fchmod(file, 0644) == 0 && dprintf(file, "%s", text) >= 0;
    if (file >= 0 && close(file) == 0 && written && rename(draft, path) == 0)
        return AKIN_OK;
    akin_error_set(err, AKIN_STORAGE, "%m");
    unlink(draft);
    return AKIN_STORAGE;
}

static akin_status write_file(akin_task *task, akin_error *err) {
    akin_metrics_file *self = AKIN_CONTAINER(task, akin_metrics_file, task);
    if (self->old_path[0] && strcmp(self->old_path, self->path) != 0)
        unlink(self->old_path);
    memcpy(self->old_path, self->path, sizeof self->path);
    *err = (akin_error){0};
    return self->text ? replace_file(self->path, self->text, err) : AKIN_OK;
}

static void end_round(akin_task *task) {
    akin_metrics_file *self = AKIN_CONTAINER(task, akin_metrics_file, task);
    if (task->error.status && strcmp(task->error.message, self->last_error.message) != 0)
        akin_log(AKIN_LOG_WARNING, "cannot write %s: %s; check metrics.folder", self->path,
                 task->error.message);
    self->last_error = task->error;
    free(self->text);
    self->text = NULL;
    self->busy = false;
    if (self->behind)
        begin_round(self);
}

static void send_text(akin_sensor_waiter *waiter) {
    akin_metrics_file *self = AKIN_CONTAINER(waiter, akin_metrics_file, waiter);
    memcpy(self->path, self->wanted, sizeof self->path);
    if (self->path[0])
        akin_prometheus_text(self->service, &self->text, NULL);
    akin_workers_submit(self->service->resources.background, NULL, &self->task, write_file,
                        end_round);
}

static void begin_round(akin_metrics_file *self) {
    self->behind = self->busy;
    if (self->busy || (!self->wanted[0] && !self->old_path[0]))
        return;
    self->busy = true;
    akin_refresh_sensors(self->service, &self->waiter, send_text);
}

static void on_timer(uv_timer_t *timer) {
    begin_round(AKIN_CONTAINER(timer, akin_metrics_file, timer));
}

void akin_metrics_file_init(akin_metrics_file *file, uv_loop_t *loop, akin_service *service) {
    file->service = service;
    uv_timer_init(loop, &file->timer);
}

void akin_metrics_file_set(akin_metrics_file *file, const akin_metrics_options *options) {
    uint64_t period = 1000 * options->seconds;
    file->wanted[0] = 0;
    uv_timer_stop(&file->timer);
    if (options->folder[0]) {
        snprintf(file->wanted, sizeof file->wanted, "%s/%s.prom", options->folder,
                 akin_name_of_daemon(file->service).text);
        uv_timer_start(&file->timer, on_timer, period, period);
    }
    begin_round(file);
}
