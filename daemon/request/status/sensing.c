/* Reading the device's sensors takes milliseconds, and so happens off the loop. */
#include "daemon/request/status/status.h"

#define FRESH_SECONDS 0.1

static akin_status read_sensors(akin_task *task, akin_error *err) {
    (void)err;
    akin_service *service = AKIN_CONTAINER(task, akin_service, sensors.task);
    service->sensors.fresh = service->backend->ops->read_sensors(service->backend);
    return AKIN_OK;
}

static void tell_waiting(akin_task *task) {
    akin_sensor_cache *sensors = AKIN_CONTAINER(task, akin_sensor_cache, task);
    akin_sensor_waiter *waiter = sensors->waiting;
    sensors->waiting = NULL;
    sensors->reading = sensors->fresh;
    sensors->time = akin_now();
    for (akin_sensor_waiter *next; waiter; waiter = next) {
        next = waiter->next;
        waiter->done(waiter);
    }
}

void akin_refresh_sensors(akin_service *service, akin_sensor_waiter *waiter,
                          void (*done)(akin_sensor_waiter *waiter)) {
    akin_sensor_cache *sensors = &service->sensors;
    if (!service->backend->ops->read_sensors || akin_now() - sensors->time < FRESH_SECONDS) {
        done(waiter);
        return;
    }
    *waiter = (akin_sensor_waiter){done, sensors->waiting};
    sensors->waiting = waiter;
    if (!waiter->next)
        akin_workers_submit(service->resources.background, NULL, &sensors->task, read_sensors,
                            tell_waiting);
}
