/* Reads the parts of a dedupe of the collection "c", and checks the progress that they report. */
#pragma once

#include "akin.h"

typedef struct {
    akin_stream *stream;
    uint64_t done, total;
} dedupe_reader;

dedupe_reader dedupe_reader_open(akin_client *client, float threshold,
                                 const akin_dedupe_options *options);
/* Returns the next part. After the last, it frees the stream and returns NULL. */
const akin_part *dedupe_reader_next(dedupe_reader *reader);
