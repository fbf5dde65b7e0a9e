/* Offsets are those of PKWARE's APPNOTE, section 4.3. */
#include "client/cli/formats/zip.h"

#include "client/cli/formats/decoding.h"
#include "client/cli/formats/element.h"

#include <stdio.h>
#include <string.h>

enum { END_BYTES = 22, LOCATOR_BYTES = 20, END64_BYTES = 56, ENTRY_BYTES = 46, LOCAL_BYTES = 30 };
enum { STORED = 0, DEFLATED = 8, ENCRYPTED = 1, ZIP64_FIELD = 1 };

static akin_status damaged(const cli_source *archive, akin_error *err) {
    return akin_fail(err, AKIN_INVALID,
                     "%s is a zip archive that is cut short or damaged; copy or write it again",
                     archive->name);
}

static akin_status read_record(cli_source *archive, uint64_t at, const char *magic,
                               unsigned char *out, size_t size, akin_error *err) {
    if (at > archive->size || size > archive->size - at)
        return damaged(archive, err);
    AKIN_TRY(cli_source_read_at(archive, out, size, at, err));
    return memcmp(out, magic, strlen(magic)) == 0 ? AKIN_OK : damaged(archive, err);
}

static akin_status find_directory(cli_source *archive, uint64_t *at, size_t *count,
                                  akin_error *err) {
    unsigned char tail[LOCATOR_BYTES + END_BYTES + UINT16_MAX], end64[END64_BYTES];
    size_t size = akin_min(sizeof tail, archive->size), after = size;
    AKIN_TRY(cli_source_read_at(archive, tail, size, archive->size - size, err));
    while (after >= END_BYTES && memcmp(tail + after - END_BYTES, "PK\5\6", 4) != 0)
        after--;
    if (after < END_BYTES)
        return damaged(archive, err);
    const unsigned char *end = tail + after - END_BYTES;
    *count = cli_load_bits(end + 10, 2);
    *at = cli_load_bits(end + 16, 4);
    if (end - tail < LOCATOR_BYTES || memcmp(end - LOCATOR_BYTES, "PK\6\7", 4) != 0)
        return AKIN_OK;
    AKIN_TRY(read_record(archive, cli_load_bits(end - LOCATOR_BYTES + 8, 8), "PK\6\6", end64,
                         sizeof end64, err));
    *count = cli_load_bits(end64 + 32, 8);
    *at = cli_load_bits(end64 + 48, 8);
    return AKIN_OK;
}

/* Those of the numbers that did not fit 32 bits follow each other in one extra field. */
static void widen(uint64_t *const numbers[3], const unsigned char *extra, size_t size) {
    for (size_t at = 0, end; at + 4 <= size; at = end) {
        bool is_wide = cli_load_bits(extra + at, 2) == ZIP64_FIELD;
        end = akin_min(at + 4 + cli_load_bits(extra + at + 2, 2), size);
        for (size_t i = 0, next = at + 4; is_wide && i < 3 && next + 8 <= end; i++) {
            if (*numbers[i] == UINT32_MAX) {
                *numbers[i] = cli_load_bits(extra + next, 8);
                next += 8;
            }
        }
    }
}

static akin_status read_entry(cli_source *archive, uint64_t *at, cli_zip_member *out,
                              akin_error *err) {
    unsigned char entry[ENTRY_BYTES] = {0}, rest[2 * UINT16_MAX];
    AKIN_TRY(read_record(archive, *at, "PK\1\2", entry, sizeof entry, err));
    size_t name_size = cli_load_bits(entry + 28, 2), extra_size = cli_load_bits(entry + 30, 2);
    AKIN_TRY(read_record(archive, *at + sizeof entry, "", rest, name_size + extra_size, err));
    *at += sizeof entry + name_size + extra_size + cli_load_bits(entry + 32, 2);
    *out = (cli_zip_member){.header_at = cli_load_bits(entry + 42, 4),
                            .size = cli_load_bits(entry + 20, 4),
                            .crc = (uint32_t)cli_load_bits(entry + 16, 4),
                            .flags = (uint16_t)cli_load_bits(entry + 8, 2),
                            .method = (uint16_t)cli_load_bits(entry + 10, 2)};
    memcpy(out->name, rest, akin_min(name_size, sizeof out->name - 1));
    uint64_t whole_size = cli_load_bits(entry + 24, 4);
    widen((uint64_t *const[]){&whole_size, &out->size, &out->header_at}, rest + name_size,
          extra_size);
    return AKIN_OK;
}

akin_status cli_zip_list(cli_source *archive, cli_zip_member *members, size_t capacity,
                         size_t *count, akin_error *err) {
    uint64_t at = 0;
    AKIN_TRY(cli_source_make_seekable(archive, err));
    AKIN_TRY(find_directory(archive, &at, count, err));
    for (size_t i = 0; i < akin_min(*count, capacity); i++)
        AKIN_TRY(read_entry(archive, &at, &members[i], err));
    return AKIN_OK;
}

akin_status cli_zip_open(cli_source *archive, const cli_zip_member *member, cli_source *out,
                         akin_error *err) {
    unsigned char local[LOCAL_BYTES] = {0};
    if (member->flags & ENCRYPTED || (member->method != STORED && member->method != DEFLATED))
        return akin_fail(err, AKIN_UNSUPPORTED,
                         "%s is encrypted, or compressed other than by deflate; unzip it first",
                         archive->name);
    AKIN_TRY(read_record(archive, member->header_at, "PK\3\4", local, sizeof local, err));
    size_t first = member->header_at + sizeof local + cli_load_bits(local + 26, 2) +
                   cli_load_bits(local + 28, 2);
    AKIN_TRY(cli_source_open_slice(out, archive, first, member->size, err));
    return cli_decode_member(out, member->method == DEFLATED, member->crc, err);
}
