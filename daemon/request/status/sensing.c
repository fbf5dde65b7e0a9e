#include "daemon/request/status/sensing.h"

#define FRESH_SECONDS 0.1

static void read_sensors(akin_background_task *background_task) {
    akin_service *service = AKIN_CONTAINER(background_task, akin_service, gauge.background_task);
    service->gauge.fresh = service->backend->ops->read_sensors(service->backend);
}

static void tell_waiting(akin_background_task *background_task) {
    akin_gauge *gauge = AKIN_CONTAINER(background_task, akin_gauge, background_task);
    akin_sensing *sensing = gauge->waiting;
    gauge->waiting = NULL;
    gauge->reading = gauge->fresh;
    gauge->time = akin_now();
    for (akin_sensing *next; sensing; sensing = next) {
        next = sensing->next;
        sensing->done(sensing);
    }
}

void akin_sense(akin_service *service, akin_sensing *sensing, void (*done)(akin_sensing *sensing)) {
    akin_gauge *gauge = &service->gauge;
    if (!service->backend->ops->read_sensors || akin_now() - gauge->time < FRESH_SECONDS) {
        done(sensing);
        return;
    }
    *sensing = (akin_sensing){done, gauge->waiting};
    gauge->waiting = sensing;
    if (sensing->next)
        return;
    gauge->background_task = (akin_background_task){read_sensors, .done = tell_waiting};
    if (!service->send_on(service, &gauge->background_task))
        tell_waiting(&gauge->background_task);
}
