#include "tests/support/dedupe_reader.h"

#include "tests/support/test.h"

dedupe_reader dedupe_reader_open(akin_client *client, float threshold,
                                 const akin_dedupe_options *options) {
    akin_error err;
    dedupe_reader reader = {.total = 1};
    ASSERT_OK(akin_dedupe_begin(client, "c", threshold, options, &reader.stream, &err));
    return reader;
}

const akin_part *dedupe_reader_next(dedupe_reader *reader) {
    akin_error err;
    const akin_part *part;
    ASSERT_OK(akin_stream_next(reader->stream, &part, &err));
    if (!part) {
        ck_assert_uint_eq(reader->done, reader->total);
        akin_stream_free(reader->stream);
        return NULL;
    }
    ck_assert_uint_ge(part->done, reader->done);
    reader->done = part->done;
    reader->total = part->total;
    return part;
}
