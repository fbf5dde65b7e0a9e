/* The members of a zip archive, from its central directory. */
#pragma once

#include "client/cli/formats/source.h"

typedef struct {
    char name[128];
    uint64_t header_at, size;
    uint32_t crc;
    uint16_t flags, method;
} cli_zip_member;

/* Makes the source seekable. *count may come to more than `capacity`. */
akin_status cli_zip_list(cli_source *archive, cli_zip_member *members, size_t capacity,
                         size_t *count, akin_error *err);
/* Close `out` after a failure too, if it was closed before. */
akin_status cli_zip_open(cli_source *archive, const cli_zip_member *member, cli_source *out,
                         akin_error *err);
