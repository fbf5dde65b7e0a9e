/* Reading the device's sensors, which takes milliseconds and so happens off the loop. */
#pragma once

#include "daemon/request/service.h"

typedef struct akin_sensor_waiter {
    void (*done)(struct akin_sensor_waiter *waiter);
    struct akin_sensor_waiter *next;
} akin_sensor_waiter;

/* Calls `done`, perhaps at once, when the service's `sensors` are up to date. */
void akin_refresh_sensors(akin_service *service, akin_sensor_waiter *waiter,
                          void (*done)(akin_sensor_waiter *waiter));
