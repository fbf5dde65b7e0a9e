/* Not every toolkit has nvml.h, so the little that is needed of it is declared here. Each function
 * returns 0 for success. */
#include "daemon/backends/cuda/sensors.h"

#include "protocol/common.h"

#include <dlfcn.h>
#include <stdio.h>

enum { TEMPERATURE_OF_THE_CHIP = 0, CLOCK_OF_THE_MULTIPROCESSORS = 1 };

static const struct {
    unsigned long long bits;
    const char *cause;
} slowdowns[] = {
    {0x60, "temperature"},
    {0x80, "power brake"},
    {0x08, "hardware slowdown"},
    {0x04, "power limit"},
};

static int call(const akin_sensors *self, const char *name) {
    int (*function)(void) = (int (*)(void))dlsym(self->library, name);
    return function ? function() : -1;
}

static void ask(const akin_sensors *self, const char *name, void *out) {
    int (*function)(void *, void *) = (int (*)(void *, void *))dlsym(self->library, name);
    if (function)
        function(self->device, out);
}

/* NULL if NVML knows no device of that kind and UUID. */
static void *find(const akin_sensors *self, const char *kind, const char *uuid) {
    int (*function)(const char *, void **) =
        (int (*)(const char *, void **))dlsym(self->library, "nvmlDeviceGetHandleByUUID");
    char name[48];
    void *device;
    snprintf(name, sizeof name, "%s-%s", kind, uuid);
    return function && function(name, &device) == 0 ? device : NULL;
}

akin_status akin_sensors_open(akin_sensors *sensors, const akin_card *card, akin_error *err) {
    sensors->library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!sensors->library)
        return akin_fail(err, AKIN_UNSUPPORTED, "NVML is not installed");
    int result = call(sensors, "nvmlInit_v2");
    if (result != 0) {
        sensors->library = NULL;
        return akin_fail(err, AKIN_UNSUPPORTED, "NVML fails to start, with error %d", result);
    }
    /* NVML and CUDA may number the cards differently. */
    char uuid[40], *at = uuid;
    for (size_t i = 0; i < sizeof card->uuid.bytes; i++) {
        bool dash = i >= 4 && i <= 10 && i % 2 == 0;
        at += snprintf(at, 4, "%s%02x", dash ? "-" : "", card->uuid.bytes[i] & 0xFF);
    }
    sensors->device = find(sensors, "GPU", uuid);
    /* A MIG slice has a UUID of its own, and only its card has sensors. */
    akin_sensors slice = {sensors->library, sensors->device ? NULL : find(sensors, "MIG", uuid)};
    if (slice.device)
        ask(&slice, "nvmlDeviceGetDeviceHandleFromMigDeviceHandle", &sensors->device);
    return sensors->device
               ? AKIN_OK
               : akin_fail(err, AKIN_UNSUPPORTED, "NVML does not know the card %s", uuid);
}

static double ask_about(const akin_sensors *self, const char *name, int which) {
    int (*function)(void *, int, unsigned *) =
        (int (*)(void *, int, unsigned *))dlsym(self->library, name);
    unsigned value = 0;
    return function && function(self->device, which, &value) == 0 ? value : 0;
}

akin_reading akin_sensors_read(const akin_sensors *sensors) {
    if (!sensors->device)
        return (akin_reading){0};
    unsigned milliwatts = 0, limit_milliwatts = 0;
    unsigned long long reasons = 0;
    ask(sensors, "nvmlDeviceGetPowerUsage", &milliwatts);
    ask(sensors, "nvmlDeviceGetEnforcedPowerLimit", &limit_milliwatts);
    ask(sensors, "nvmlDeviceGetCurrentClocksThrottleReasons", &reasons);
    akin_reading reading = {
        .watts = milliwatts / 1e3,
        .limit_watts = limit_milliwatts / 1e3,
        .celsius = ask_about(sensors, "nvmlDeviceGetTemperature", TEMPERATURE_OF_THE_CHIP),
        .megahertz = ask_about(sensors, "nvmlDeviceGetClockInfo", CLOCK_OF_THE_MULTIPROCESSORS),
    };
    for (size_t i = 0; i < AKIN_COUNT(slowdowns) && !reading.throttled; i++)
        reading.throttled = reasons & slowdowns[i].bits ? slowdowns[i].cause : NULL;
    return reading;
}

void akin_sensors_close(const akin_sensors *sensors) {
    if (sensors->library)
        call(sensors, "nvmlShutdown");
}
