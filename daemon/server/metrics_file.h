/* Keeps a file of metrics up to date, for node_exporter's textfile collector. */
#pragma once

#include "daemon/request/status/status.h"

#include <uv.h>

typedef struct {
    char folder[PATH_MAX]; /* Empty for no file. */
    size_t seconds;
} akin_metrics_options;

typedef struct {
    akin_service *service;
    uv_timer_t timer;
    char wanted[PATH_MAX + 128]; /* The file's path, or empty. */
    bool busy;                   /* A write is under way, and uses the members below. */
    bool behind;                 /* Another write follows at once. */

    akin_sensor_waiter waiter;
    akin_task task;
    char path[PATH_MAX + 128], old_path[PATH_MAX + 128];
    char *text;
    akin_error last_error;
} akin_metrics_file;

void akin_metrics_file_init(akin_metrics_file *file, uv_loop_t *loop, akin_service *service);
/* A file that is no longer wanted is removed, so that no stale figures are collected. */
void akin_metrics_file_set(akin_metrics_file *file, const akin_metrics_options *options);
