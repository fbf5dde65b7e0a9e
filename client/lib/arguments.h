/* Checks the arguments of public calls. Whatever the daemon can check is left to the daemon. */
#pragma once

#include "akin.h"
#include "protocol/writer.h"

#define AKIN__REQUIRE(pointer)                                                      \
    do {                                                                            \
        if (!(pointer))                                                             \
            return akin_fail(err, AKIN_INVALID, "`%s` must not be NULL", #pointer); \
    } while (0)

/* Copies a struct that starts with its size, as an older or a newer akin.h laid it out, into this
 * version's. What the caller's lacks becomes zero; what this one lacks must be zero. */
#define AKIN__READ_STRUCT(type, given, out, err) \
    akin__read_struct(#type, given, out, sizeof(type), err)
akin_status akin__read_struct(const char *type, const void *given, void *out, size_t size,
                              akin_error *err);

/* A struct that the library fills is checked before the call, and then filled no further than its
 * size. */
akin_status akin__check_size(const char *type, const void *given, akin_error *err);
void akin__fill_struct(void *given, const void *from, size_t size);

akin_status akin__check_flags(uint64_t flags, uint64_t known, akin_error *err);
akin_status akin__check_name(const char *name, akin_error *err);
akin_status akin__check_matrix(const akin_matrix *matrix, akin_error *err);
akin_status akin__check_wide_matrix(const akin_matrix *matrix, size_t most_columns,
                                    akin_error *err);
akin_status akin__check_metric(akin_metric metric, akin_error *err);

akin_status akin__read_create_options(const akin_create_options *given, akin_create_options *out,
                                      akin_error *err);
/* Adds the options that differ from their defaults to the request. */
void akin__put_create_options(akin_writer *request, const akin_create_options *options);
