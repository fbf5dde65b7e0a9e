/* What all requests share. It belongs to the loop's thread. */
#pragma once

#include "daemon/store/write/transaction.h"
#include "protocol/requests.h"

typedef struct {
    size_t frame_bytes, reply_bytes, buffer_bytes, request_memory;
    size_t connections, requests, total_requests, writes, buffers, collections, depth;
    size_t stall_seconds;
} akin_limits;

enum { AKIN_MOST_STATUSES = 32 };

typedef struct {
    akin_histogram microseconds[AKIN_OPS]; /* In the order of the table of requests. */
    size_t errors[AKIN_MOST_STATUSES];
    size_t connections, refused_connections, stalled_connections, queries, slow_requests;
} akin_service_counts;

typedef struct {
    akin_reading reading, fresh;
    double time;
    struct akin_sensor_waiter *waiting;
    akin_task task;
} akin_sensor_cache;

typedef struct akin_request akin_request;
typedef LIST_HEAD(, akin_request) akin_request_list;

typedef struct akin_service {
    akin_limits limits;
    akin_backend *backend;
    akin_resources resources;
    akin_catalog catalog;
    struct akin_library *library; /* The server owns it. Only requests that run kernels use it. */
    bool has_faulted;             /* The server has found the device lost or hung. */

    size_t sessions, requests, shared_bytes;
    akin_account request_memory;
    akin_request_list timed; /* The requests that have a deadline. */
    /* No deadline comes sooner than this. It is 0 if there is none to wait for. */
    double next_deadline;

    size_t slow_ms; /* A request that takes this long is logged, unless it is 0. */

    /* For `status`. */
    const char *socket;
    const char *fallback; /* Why there is no GPU, or NULL. */
    double started;
    akin_service_counts counts;
    akin_sensor_cache sensors;
} akin_service;
