/* The vocabulary that akin's clients and daemon share. Programs include akin.h instead.
 * Every enum may gain values in a later release; existing values never change. */
#ifndef AKIN_TYPES_H
#define AKIN_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define AKIN_API __attribute__((visibility("default")))

#define AKIN_VERSION "0.1.0"
#define AKIN_MAX_DIM 16384
#define AKIN_MAX_FIELDS 16
#define AKIN_MAX_K 100000
#define AKIN_MAX_ID_BYTES 4096
#define AKIN_MAX_STEPS 100000
#define AKIN_MAX_ATTENTION 1024
#define AKIN_MAX_RANK 8
#define AKIN_MAX_CHAIN_INPUTS 16
#define AKIN_MAX_CHAIN_STEPS 32

typedef enum {
    AKIN_OK = 0,
    AKIN_INVALID = 1,     /* The request is wrong: a value, a shape, an unknown key. */
    AKIN_NOT_FOUND = 2,   /* No such collection, id, buffer or write. */
    AKIN_EXISTS = 3,      /* The name is taken. */
    AKIN_UNSUPPORTED = 4, /* This daemon or this card cannot do that. */
    AKIN_LIMIT = 5,       /* A configured limit would be passed. */
    AKIN_EXHAUSTED = 6,   /* Out of memory. */
    AKIN_PROTOCOL = 7,    /* The bytes on the socket are not akin's protocol. */
    AKIN_UNAVAILABLE = 8, /* No daemon, or the connection was lost. */
    AKIN_DEVICE = 9,      /* The GPU or its driver failed. */
    AKIN_INTERNAL = 10,   /* Anything else, and codes from a newer daemon. */
    AKIN_STORAGE = 11,    /* The disk is full, or has failed. */
    AKIN_DAMAGED = 12,    /* The collection's file is damaged, so it is not served. */
    AKIN_TIMEOUT = 13,    /* The request's time has run out. */
    AKIN_CANCELLED = 14,  /* The client cancelled it, or its collection was replaced. */
    AKIN_DENIED = 15,     /* This user may only read. */
} akin_status;

typedef struct {
    akin_status status; /* Programs branch on this. */
    bool retryable;     /* Nothing was changed, and the same call may succeed later. */
    char message[507];  /* People read this: one line of UTF-8, free of control characters. */
} akin_error;

typedef enum {
    AKIN_TYPE_DEFAULT = 0,
    /* Rows can be stored as any of these six. */
    AKIN_F32 = 1,
    AKIN_F16 = 2,
    AKIN_BF16 = 3,
    AKIN_F8 = 4, /* e4m3: no infinities, largest value 448. */
    AKIN_I8 = 5,
    AKIN_U8 = 6,
    /* These two can be sent, but not stored. */
    AKIN_F64 = 7,
    AKIN_I64 = 8,
    /* The rest are only inputs and results of kernels. */
    AKIN_BOOL = 9, /* A byte: 0 is false. */
    AKIN_C64 = 10, /* A complex number: two f32, the real part first. */
    AKIN_C128 = 11,
} akin_type;

typedef enum {
    AKIN_METRIC_DEFAULT = 0,
    AKIN_COSINE = 1,
    AKIN_DOT = 2,
    AKIN_L2 = 3, /* The distance itself, so lower is better. */
} akin_metric;

/* Returns the stable code, such as "not_found". */
AKIN_API const char *akin_status_name(akin_status status);
/* Returns "request", "resource", "connection", "device", "storage" or "internal"; "ok" for
 * AKIN_OK. */
AKIN_API const char *akin_status_category(akin_status status);

/* Names are those of the protocol and the command line: "f16", "cosine". An unknown name gives
 * the _DEFAULT value, and an unknown value gives "unknown" or a size of 0. */
AKIN_API const char *akin_type_name(akin_type type);
AKIN_API akin_type akin_type_from_name(const char *name);
AKIN_API size_t akin_type_size(akin_type type);
AKIN_API const char *akin_metric_name(akin_metric metric);
AKIN_API akin_metric akin_metric_from_name(const char *name);

#ifdef __cplusplus
}
#endif
#endif
