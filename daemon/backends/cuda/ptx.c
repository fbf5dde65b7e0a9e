#include "daemon/backends/cuda/ptx.h"

#include "protocol/common.h"

#include <ctype.h>
#include <stdio.h>

/* A token is a word, a string or one other character. At the end its length is 0. */
typedef struct {
    const char *token, *end;
    size_t length;
    bool is_cut; /* The text ends within a comment. */
} scanner;

static bool is_in_word(char c) {
    return isalnum((unsigned char)c) || c == '_' || c == '$' || c == '%' || c == '.';
}

static const char *past(const char *at, const char *end, const char *closing) {
    const char *found = memmem(at, (size_t)(end - at), closing, strlen(closing));
    return found ? found + strlen(closing) : NULL;
}

static bool advance(scanner *s) {
    const char *at = s->token + s->length, *next;
    for (; at < s->end; at = next ? next : s->end) {
        bool may_comment = *at == '/' && at + 1 < s->end;
        if (may_comment && at[1] == '/') {
            next = past(at, s->end, "\n");
        } else if (may_comment && at[1] == '*') {
            next = past(at + 2, s->end, "*/");
            s->is_cut = !next;
        } else if (isspace((unsigned char)*at)) {
            next = at + 1;
        } else {
            break;
        }
    }
    next = at + (at < s->end);
    if (at < s->end && *at == '"')
        next = past(next, s->end, "\"");
    else if (at < s->end && is_in_word(*at))
        while (next < s->end && is_in_word(*next))
            next++;
    s->token = at;
    s->length = (size_t)((next ? next : s->end) - at);
    return s->length > 0;
}

static bool is(const scanner *s, const char *word) {
    return s->length == strlen(word) && memcmp(s->token, word, s->length) == 0;
}

/* Reads the digits at *at in the token, and moves on. */
static int number_at(const scanner *s, size_t *at) {
    int number = 0;
    for (; *at < s->length && isdigit((unsigned char)s->token[*at]) && number < 100000; ++*at)
        number = 10 * number + (s->token[*at] - '0');
    return number;
}

static akin_status read_header(scanner *s, akin_ptx_header *out, akin_error *err) {
    size_t at = 0;
    if (!advance(s) || !is(s, ".version") || !advance(s))
        return akin_fail(err, AKIN_INVALID,
                         "it is neither a fatbin, a cubin, nor PTX that begins with .version and "
                         ".target");
    out->version = 10 * number_at(s, &at);
    at++;
    out->version += number_at(s, &at);
    if (!advance(s) || !is(s, ".target") || !advance(s) || s->length < 5 ||
        memcmp(s->token, "sm_", 3) != 0)
        return akin_fail(err, AKIN_INVALID,
                         "its .version is not followed by a .target such as sm_75");
    at = 3;
    out->capability = number_at(s, &at);
    out->is_exact = at < s->length && s->token[at] == 'a';
    return AKIN_OK;
}

akin_status akin_ptx_read_header(const char *text, size_t size, akin_ptx_header *out,
                                 akin_error *err) {
    return read_header(&(scanner){text, .end = text + size}, out, err);
}

/* Reads a list such as (.param .u64 .ptr .align 1 x, .param .align 4 .b8 pair[8]). */
static void read_parameters(scanner *s, akin_signature *out) {
    size_t unkept, *size = &unkept;
    scanner ahead = *s;
    *out = (akin_signature){0};
    if (!advance(&ahead) || !is(&ahead, "("))
        return;
    for (*s = ahead; advance(s) && !is(s, ")");) {
        if (s->length >= 6 && memcmp(s->token, ".param", 6) == 0) {
            size = out->count < AKIN_MOST_ARGUMENTS ? &out->sizes[out->count] : &unkept;
            out->count++;
            *size = 0;
        }
        for (size_t at = 2; out->count && !*size && *s->token == '.' && at < s->length; at++)
            if (s->token[at - 2] == '.' && strchr("busf", s->token[at - 1]))
                *size = (size_t)number_at(s, &(size_t){at}) / 8;
        if (out->count && out->count <= AKIN_MOST_ARGUMENTS && s->length == 4 && *s->token == '.' &&
            isdigit((unsigned char)s->token[2]) && s->token[1] != 'b')
            out->kinds[out->count - 1] = s->token[1] == 'f' ? AKIN_FLOATING : AKIN_WHOLE;
        if (out->count && is(s, "[") && advance(s))
            *size *= (size_t)number_at(s, &(size_t){0});
    }
}

akin_status akin_ptx_check(const char *text, size_t size, int driver_version,
                           const akin_signature *wanted, akin_error *err) {
    scanner s = {text, .end = text + size};
    akin_ptx_header header;
    AKIN_TRY(read_header(&s, &header, err));
    /* CUDA 13.0 brought PTX 9.0, and no release has been ahead of that rule. */
    int newest = (driver_version / 1000 - 4) * 10 + driver_version % 1000 / 10;
    if (driver_version && header.version > newest)
        return akin_fail(err, AKIN_UNSUPPORTED,
                         "its .version is %d.%d, but the driver knows PTX up to %d.%d; build it "
                         "with an older toolkit, or as a cubin",
                         header.version / 10, header.version % 10, newest / 10, newest % 10);

    akin_entry_names names = {""};
    akin_signature found;
    bool has_entry = false, is_wide = false, awaits_body = false;
    size_t depth = 0;
    while (advance(&s)) {
        if (is(&s, ".address_size")) {
            is_wide = advance(&s) && is(&s, "64");
        } else if (is(&s, ".entry")) {
            awaits_body = true;
            if (advance(&s))
                akin_entry_names_add(&names, s.token, s.length);
            if (is(&s, wanted->entry)) {
                read_parameters(&s, &found);
                has_entry = true;
            }
        } else if (is(&s, "{") || is(&s, ";")) {
            depth += is(&s, "{");
            awaits_body = false;
        } else if (is(&s, "}") && depth-- == 0) {
            return akin_fail(err, AKIN_INVALID, "the PTX has a } too many");
        }
    }
    if (depth || awaits_body || s.is_cut)
        return akin_fail(err, AKIN_INVALID, "the PTX is cut off: it ends within %s",
                         s.is_cut ? "a comment" : "a function");
    if (!is_wide)
        return akin_fail(err, AKIN_INVALID, "the PTX lacks .address_size 64");
    return has_entry ? akin_signature_check(&found, wanted, err)
                     : akin_entry_names_fail(&names, wanted->entry, err);
}

akin_status akin_signature_check(const akin_signature *found, const akin_signature *wanted,
                                 akin_error *err) {
    if (found->count != wanted->count)
        return akin_fail(err, AKIN_INVALID,
                         "the entry %s has %zu parameters, but the manifest has %zu arguments",
                         wanted->entry, found->count, wanted->count);
    for (size_t i = 0; i < wanted->count; i++)
        if (found->sizes[i] != wanted->sizes[i])
            return akin_fail(err, AKIN_INVALID,
                             "parameter %zu of the entry %s has %zu bytes, but the manifest's "
                             "argument has %zu",
                             i + 1, wanted->entry, found->sizes[i], wanted->sizes[i]);
    for (size_t i = 0; i < wanted->count; i++)
        if (found->kinds[i] != AKIN_ANY_BITS && found->kinds[i] != wanted->kinds[i])
            return akin_fail(err, AKIN_INVALID,
                             "parameter %zu of the entry %s is %s, unlike the manifest's argument",
                             i + 1, wanted->entry,
                             found->kinds[i] == AKIN_WHOLE ? "an integer or a pointer" : "a float");
    return AKIN_OK;
}

void akin_entry_names_add(akin_entry_names *names, const char *name, size_t length) {
    size_t at = strlen(names->text);
    snprintf(names->text + at, sizeof names->text - at, "%s%.*s", at ? ", " : "",
             (int)akin_min(length, sizeof names->text), name);
}

akin_status akin_entry_names_fail(const akin_entry_names *names, const char *wanted,
                                  akin_error *err) {
    return akin_fail(err, AKIN_INVALID, "it has no entry named %s; it has %s%s", wanted,
                     names->text[0] ? names->text : "none",
                     strstr(names->text, "_Z") ? " (declare kernels extern \"C\")" : "");
}
