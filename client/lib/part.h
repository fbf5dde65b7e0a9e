/* The parts of a stream. */
#pragma once

#include "client/lib/cursor.h"

extern const akin__part_kind akin__stream_parts;

const akin_part *akin__part_at(const akin__link *link);
