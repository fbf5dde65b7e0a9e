#include "daemon/server/notify.h"

#include "daemon/request/status/status.h"

#include <systemd/sd-daemon.h>

void akin_notify_working(const char *what) {
    sd_notifyf(false, "EXTEND_TIMEOUT_USEC=30000000\nSTATUS=%s", what);
}

static void notify_with_status(const char *news, const akin_service *service) {
    const akin_catalog *catalog = &service->catalog;
    akin_contents contents = akin_catalog_contents(catalog);
    sd_notifyf(false, "%s\nSTATUS=Serving on %s; %s; rows: %zu, collections: %zu%s, clients: %zu",
               news, service->backend->device, akin_power_state(service), contents.rows,
               contents.collections, catalog->unserved ? " (and some that are NOT SERVED)" : "",
               service->sessions);
}

void akin_notify_ready(const akin_service *service) {
    notify_with_status("READY=1", service);
}

void akin_notify_reloading(void) {
    sd_notifyf(false, "RELOADING=1\nMONOTONIC_USEC=%.0f", 1e6 * akin_now());
}

void akin_notify_stopping(const char *why) {
    sd_notifyf(false, "STOPPING=1\nSTATUS=%s", why);
}

double akin_watchdog_seconds(void) {
    uint64_t microseconds;
    return sd_watchdog_enabled(false, &microseconds) > 0 ? 1e-6 * (double)microseconds : 0;
}

void akin_notify_alive(const akin_service *service) {
    notify_with_status("WATCHDOG=1", service);
}
