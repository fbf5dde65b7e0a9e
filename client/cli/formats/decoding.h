/* Layers that undo compression and UTF-16. Call them before the source has been read. */
#pragma once

#include "client/cli/formats/source.h"

/* Each leaves a source alone that does not start in its way. */
akin_status cli_decode_gzip(cli_source *source, akin_error *err);
akin_status cli_decode_utf16(cli_source *source, akin_error *err);

/* For a member of a zip archive, whose checksum is verified at its end. */
akin_status cli_decode_member(cli_source *source, bool is_deflated, uint32_t crc, akin_error *err);

/* Opens a file that can only be text, through both of the first two. Close it after a failure too.
 */
static inline akin_status cli_source_open_text(cli_source *source, const char *path,
                                               akin_error *err) {
    AKIN_TRY(cli_source_open(source, path, err));
    AKIN_TRY(cli_decode_gzip(source, err));
    return cli_decode_utf16(source, err);
}
