/* Reading the device's sensors, which takes milliseconds and so happens off the loop. */
#pragma once

#include "daemon/request/service.h"

typedef struct akin_sensing {
    void (*done)(struct akin_sensing *sensing);
    struct akin_sensing *next;
} akin_sensing;

/* Calls `done`, perhaps at once, when the service's gauge is up to date. */
void akin_sense(akin_service *service, akin_sensing *sensing, void (*done)(akin_sensing *sensing));
