/* status and metrics. */
#include "daemon/request/status/status.h"
#include "daemon/request/halt.h"

#include <stdlib.h>

static void send_status(akin_sensor_waiter *waiter) {
    akin_request *request = akin_request_of(waiter);
    akin_writer reply;
    akin_reply_begin(request, &reply);
    akin_put_report(&reply, request->service);
    akin_reply_end(request, &reply);
}

static void send_metrics(akin_sensor_waiter *waiter) {
    akin_request *request = akin_request_of(waiter);
    char *text;
    akin_error error;
    if (akin_prometheus_text(request->service, &text, &error) != AKIN_OK) {
        akin_reply_error(request, &error);
        return;
    }
    akin_writer reply;
    akin_reply_begin(request, &reply);
    akin_put_text(&reply, "text", text);
    free(text);
    akin_reply_end(request, &reply);
}

static akin_status report(akin_request *request, akin_error *err) {
    (void)err;
    akin_refresh_sensors(request->service, request->state,
                         akin_code_of(request->op) == AKIN_OP_METRICS ? send_metrics : send_status);
    return AKIN_OK;
}

const akin_handler akin_status_handler = {
    .state_bytes = sizeof(akin_sensor_waiter), .run = report, .halt = akin_halt_read};
