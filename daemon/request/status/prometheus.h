/* The daemon's report in Prometheus's text format. */
#pragma once

#include "daemon/request/service.h"

/* The caller frees the text. */
akin_status akin_prometheus_text(const akin_service *service, char **out, akin_error *err);

/* What tells a host's daemons apart: the socket's name, without its folder and ending. */
typedef struct {
    char text[112];
} akin_daemon_name;
akin_daemon_name akin_name_of_daemon(const akin_service *service);
