/* Reads as much of PTX text as says whether it is whole, and what it offers. Needs no CUDA. */
#pragma once

#include "daemon/backends/toolchain.h"

typedef struct {
    int version;    /* 85 for 8.5. */
    int capability; /* Of its target. */
    bool is_exact;  /* The "a" of sm_90a. */
} akin_ptx_header;

akin_status akin_ptx_read_header(const char *text, size_t size, akin_ptx_header *out,
                                 akin_error *err);
/* `driver_version` is as in akin_card, or 0 for any. */
akin_status akin_ptx_check(const char *text, size_t size, int driver_version,
                           const akin_signature *wanted, akin_error *err);

/* For any kind of code: compares an entry's parameters with those that are wanted. */
akin_status akin_signature_check(const akin_signature *found, const akin_signature *wanted,
                                 akin_error *err);

/* The names of the entries that some code has, for a message. */
typedef struct {
    char text[200];
} akin_entry_names;

void akin_entry_names_add(akin_entry_names *names, const char *name, size_t length);
akin_status akin_entry_names_fail(const akin_entry_names *names, const char *wanted,
                                  akin_error *err);
