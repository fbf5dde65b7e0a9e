#include "daemon/request/status/sensing.h"

#define FRESH_SECONDS 0.1

static void read_sensors(akin_background_task *background_task) {
    akin_service *service = AKIN_CONTAINER(background_task, akin_service, sensors.background_task);
    service->sensors.fresh = service->backend->ops->read_sensors(service->backend);
}

static void tell_waiting(akin_background_task *background_task) {
    akin_sensor_cache *sensors =
        AKIN_CONTAINER(background_task, akin_sensor_cache, background_task);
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
    if (waiter->next)
        return;
    sensors->background_task = (akin_background_task){read_sensors, .done = tell_waiting};
    if (!service->run_in_background(service, &sensors->background_task))
        tell_waiting(&sensors->background_task);
}
