/* Fuzzes the splitting of a byte stream into frames, and their parsing. The input's first byte sets
 * the size of the pieces in which the stream arrives, which must not change the result. */
#include "daemon/server/inbox.h"
#include "protocol/common.h"
#include "protocol/keys.h"
#include "tests/fuzz/fuzz.h"

#include <sys/socket.h>
#include <unistd.h>
#include <xxhash.h>

enum { FRAME_LIMIT = 4096 };

static void parse(const akin_frame *frame) {
    msgpack_unpacked parsed;
    akin_extent extent;
    uint64_t id = 0;
    akin_outline outline = akin_outline_begin(frame->body, frame->size);
    while (!akin_outline_step(&outline, 3))
        continue;
    akin_status status = akin_body_parse(frame->body, frame->size, &parsed, &extent, NULL);
    EXPECT(status ==
           (akin_map_flaw(frame->body, frame->size, AKIN_MAX_VALUES) ? AKIN_PROTOCOL : AKIN_OK));
    EXPECT(status != AKIN_OK || (extent.depth <= AKIN_MAX_DEPTH && extent.values <= frame->size));
    EXPECT(status != AKIN_OK || outline.values == extent.values);
    static const akin_key only_id[] = {{"id", .required = true}, {0}};
    if (status == AKIN_OK && outline.has_id &&
        !akin_check_keys(&parsed.data, "it", only_id, NULL, NULL))
        EXPECT(akin_get_uint(&parsed.data, "id", 0, UINT64_MAX, &id, NULL) == AKIN_OK &&
               id == outline.id);
    msgpack_unpacked_destroy(&parsed);
}

/* Returns a digest of the frames, and of how the stream ends. */
static uint64_t cut(const uint8_t *bytes, size_t size, size_t piece) {
    static akin_inbox inbox;
    int ends[2];
    uint64_t digest = 0;
    akin_status status = AKIN_OK;
    EXPECT(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
    inbox = (akin_inbox){0};
    for (size_t at = 0; at < size && status == AKIN_OK; at += piece) {
        EXPECT(write(ends[0], bytes + at, akin_min(piece, size - at)) > 0);
        EXPECT(akin_inbox_read(&inbox, ends[1], SIZE_MAX));
        akin_frame frame;
        while (!(status = akin_inbox_next(&inbox, FRAME_LIMIT, &frame, NULL)) && frame.body) {
            parse(&frame);
            digest = XXH64(frame.body, frame.size, digest);
            free(frame.body);
        }
    }
    digest += 2 * status + akin_inbox_is_mid_frame(&inbox);
    akin_inbox_destroy(&inbox);
    close(ends[0]);
    close(ends[1]);
    return digest;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size > 0 && size <= AKIN_INBOX_CHUNK)
        EXPECT(cut(data + 1, size - 1, 1u + data[0]) == cut(data + 1, size - 1, size));
    return 0;
}
