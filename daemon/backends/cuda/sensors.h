/* Reads the card's power, temperature and clocks from NVML, if that is installed. It changes
 * nothing. */
#pragma once

#include "daemon/backends/backend.h"
#include "daemon/backends/cuda/card.h"

typedef struct {
    void *library, *device; /* The device is NULL if there is nothing to read. */
} akin_sensors;

/* Close them even after a failure. */
akin_status akin_sensors_open(akin_sensors *sensors, const akin_card *card, akin_error *err);
/* Any thread. */
akin_reading akin_sensors_read(const akin_sensors *sensors);
void akin_sensors_close(const akin_sensors *sensors);
