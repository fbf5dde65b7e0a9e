#include "daemon/store/filter/pattern.h"

#include "protocol/common.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdlib.h>
#include <time.h>

enum { MATCH_LIMIT = 10000000, DEPTH_LIMIT = 100000, HEAP_LIMIT_KIB = 16 << 10 };
enum { ROW_SECONDS = 1, STEPS_BETWEEN_CLOCKS = 256 };

struct akin_pattern {
    akin_datum text;
    pcre2_code *code;
    pcre2_match_context *limits;
};

static akin_status no_memory(akin_error *err) {
    return akin_fail(err, AKIN_EXHAUSTED, "no memory for the filter's pattern");
}

static akin_status pattern_error(const akin_datum *text, int code, size_t offset, akin_error *err) {
    if (code == PCRE2_ERROR_HEAP_FAILED)
        return no_memory(err);
    PCRE2_UCHAR cause[128];
    pcre2_get_error_message(code, cause, sizeof cause);
    return akin_fail(err, AKIN_INVALID, "the filter's pattern %s is wrong at byte %zu: %s",
                     akin_datum_quote(text).text, offset, (const char *)cause);
}

akin_status akin_pattern_compile(const akin_datum *text, unsigned options, akin_pattern **out,
                                 akin_error *err) {
    static const uint32_t meanings[] = {PCRE2_CASELESS, PCRE2_MULTILINE, PCRE2_DOTALL,
                                        PCRE2_EXTENDED, PCRE2_UTF};
    uint32_t flags = PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C | PCRE2_AUTO_CALLOUT;
    for (size_t i = 0; i < AKIN_COUNT(meanings); i++)
        flags |= options >> i & 1 ? meanings[i] : 0;
    int code;
    size_t offset;
    akin_pattern *self = malloc(sizeof *self);
    if (!self)
        return no_memory(err);
    *self =
        (akin_pattern){*text, pcre2_compile(text->bytes, text->size, flags, &code, &offset, NULL),
                       pcre2_match_context_create(NULL)};
    if (!self->code || !self->limits) {
        akin_status status = self->code ? no_memory(err) : pattern_error(text, code, offset, err);
        akin_pattern_free(self);
        return status;
    }
    pcre2_set_match_limit(self->limits, MATCH_LIMIT);
    pcre2_set_depth_limit(self->limits, DEPTH_LIMIT);
    pcre2_set_heap_limit(self->limits, HEAP_LIMIT_KIB);
    *out = self;
    return AKIN_OK;
}

void akin_pattern_free(akin_pattern *pattern) {
    if (!pattern)
        return;
    pcre2_code_free(pattern->code);
    pcre2_match_context_free(pattern->limits);
    free(pattern);
}

/* PCRE2 calls this before each item of a pattern. Its own match limit begins anew at every place in
 * every text, so that alone would let one row take hours. */
static int take_step(pcre2_callout_block *block, void *context) {
    (void)block;
    akin_pattern_effort *effort = context;
    if (++effort->steps % STEPS_BETWEEN_CLOCKS)
        return 0;
    struct timespec spent;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &spent);
    double now = (double)spent.tv_sec + (double)spent.tv_nsec / 1e9;
    if (effort->steps == STEPS_BETWEEN_CLOCKS)
        effort->began = now;
    return now - effort->began > ROW_SECONDS ? PCRE2_ERROR_CALLOUT : 0;
}

akin_status akin_pattern_find(akin_pattern *pattern, const akin_datum *text,
                              akin_pattern_effort *effort, bool *found, akin_error *err) {
    /* The match data keeps the heap of a match, so it is not kept for the next one. */
    pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    if (!match)
        return no_memory(err);
    pcre2_set_callout(pattern->limits, take_step, effort);
    int code = pcre2_match(pattern->code, text->bytes, text->size, 0, 0, match, pattern->limits);
    pcre2_match_data_free(match);
    *found = code >= 0;
    if (code >= 0 || code == PCRE2_ERROR_NOMATCH)
        return AKIN_OK;
    if (code == PCRE2_ERROR_NOMEMORY)
        return no_memory(err);
    PCRE2_UCHAR cause[128] = "time limit exceeded";
    if (code != PCRE2_ERROR_CALLOUT)
        pcre2_get_error_message(code, cause, sizeof cause);
    return akin_fail(err, AKIN_LIMIT,
                     "the filter's pattern %s takes too much work on a string of %u bytes (%s); "
                     "anchor it with ^, and avoid repeated groups such as (a+)+ or (a|b)*",
                     akin_datum_quote(&pattern->text).text, text->size, (const char *)cause);
}
