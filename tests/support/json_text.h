/* JSON for tests, written with single quotes for double ones. */
#pragma once

#include <stddef.h>

/* Joins pieces, each repeated so many times, up to a piece that is NULL. A # in a piece stands for
 * the number of its repetition. The text lasts for the next 7 calls.
 *
 *   test_repeat("{'a': [", 1, "#, ", 3, "9]}", 1, NULL)  gives  {"a": [0, 1, 2, 9]} */
const char *test_repeat(const char *piece, ...);

static inline const char *test_json(const char *text) {
    return test_repeat(text, 1, NULL);
}
