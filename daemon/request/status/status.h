/* The daemon's figures. counting.c counts answers, report.c has the figures as `status` gives them,
 * prometheus.c derives the metrics from that report, and sensing.c reads the device's sensors. */
#pragma once

#include "daemon/request/service.h"

typedef struct akin_sensor_waiter {
    void (*done)(struct akin_sensor_waiter *waiter);
    struct akin_sensor_waiter *next;
} akin_sensor_waiter;

/* Calls `done`, perhaps at once, when the service's `sensors` are up to date. */
void akin_refresh_sensors(akin_service *service, akin_sensor_waiter *waiter,
                          void (*done)(akin_sensor_waiter *waiter));

void akin_count_answer(akin_request *request, akin_status status);

void akin_put_report(akin_writer *reply, const akin_service *service);
/* "active", "throttled", "idle" or "asleep". */
const char *akin_power_state(const akin_service *service);
/* The caller frees the text. */
akin_status akin_prometheus_text(const akin_service *service, char **out, akin_error *err);

/* What tells a host's daemons apart: the socket's name, without its folder and ending. */
typedef struct {
    char text[112];
} akin_daemon_name;
akin_daemon_name akin_name_of_daemon(const akin_service *service);
