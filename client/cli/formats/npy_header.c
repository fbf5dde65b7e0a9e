#include "client/cli/formats/npy_header.h"

#include "protocol/common.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { DESCR = 1, FORTRAN_ORDER = 2, SHAPE = 4, ALL_KEYS = 7 };

static void skip_space(const char **at) {
    *at += strspn(*at, " \t\r\n");
}

static bool take(const char **at, const char *word) {
    skip_space(at);
    if (strncmp(*at, word, strlen(word)) != 0)
        return false;
    *at += strlen(word);
    return true;
}

static bool take_string(const char **at, char *out, size_t capacity) {
    take(at, "u"); /* Python 2's unicode literals. */
    char quote = **at;
    const char *start = *at + 1;
    const char *end = quote == '\'' || quote == '"' ? strchr(start, quote) : NULL;
    if (!end || (size_t)(end - start) >= capacity)
        return false;
    memcpy(out, start, (size_t)(end - start));
    out[end - start] = '\0';
    *at = end + 1;
    return true;
}

static bool take_size(const char **at, size_t *out) {
    skip_space(at);
    if (!isdigit((unsigned char)**at))
        return false;
    char *end;
    errno = 0;
    *out = strtoull(*at, &end, 10);
    *at = end;
    take(at, "L"); /* Python 2's long integers. */
    return errno == 0;
}

static bool take_shape(const char **at, cli_npy_header *header) {
    if (!take(at, "("))
        return false;
    while (!take(at, ")")) {
        size_t size;
        if (!take_size(at, &size))
            return false;
        if (header->rank < AKIN_COUNT(header->shape))
            header->shape[header->rank] = size;
        header->rank++;
        if (!take(at, ","))
            return take(at, ")");
    }
    return true;
}

/* Returns the entry's key, or 0. */
static unsigned take_entry(const char **at, cli_npy_header *header) {
    char key[16];
    if (!take_string(at, key, sizeof key) || !take(at, ":"))
        return 0;
    if (strcmp(key, "descr") == 0) {
        header->structured = take(at, "[");
        return header->structured || take_string(at, header->descr, sizeof header->descr) ? DESCR
                                                                                          : 0;
    }
    if (strcmp(key, "fortran_order") == 0) {
        header->fortran_order = take(at, "True");
        return header->fortran_order || take(at, "False") ? FORTRAN_ORDER : 0;
    }
    return strcmp(key, "shape") == 0 && take_shape(at, header) ? SHAPE : 0;
}

bool cli_npy_header_parse(const char *text, cli_npy_header *out) {
    *out = (cli_npy_header){0};
    if (!take(&text, "{"))
        return false;
    for (unsigned seen = 0; seen != ALL_KEYS;) {
        unsigned key = take_entry(&text, out);
        if (!key || seen & key)
            return false;
        if (out->structured)
            return true;
        seen |= key;
        if (!take(&text, ",") && seen != ALL_KEYS)
            return false;
    }
    return take(&text, "}");
}

void cli_npy_header_put_shape(FILE *stream, const char *descr, const akin_shape *shape) {
    static const char start[] = "\x93NUMPY\x01\x00\x76\x00";
    const akin_shape_text list = akin_describe_shape(shape);
    char text[0x76];
    snprintf(text, sizeof text, "{'descr': '%s', 'fortran_order': False, 'shape': (%.*s%s), }",
             descr, (int)strlen(list.text) - 2, list.text + 1, shape->rank == 1 ? "," : "");
    fwrite(start, 1, sizeof start - 1, stream);
    fprintf(stream, "%-*s\n", (int)sizeof text - 1, text);
}

void cli_npy_header_put(FILE *stream, const char *descr, size_t rows, size_t columns) {
    cli_npy_header_put_shape(stream, descr, &(akin_shape){2, {rows, columns}});
}

const char *cli_npy_descr_of(akin_type type) {
    static const char *const descrs[] = {
        [AKIN_F32] = "<f4",  [AKIN_F16] = "<f2", [AKIN_I8] = "|i1",
        [AKIN_U8] = "|u1",   [AKIN_F64] = "<f8", [AKIN_I64] = "<i8",
        [AKIN_BOOL] = "|b1", [AKIN_C64] = "<c8", [AKIN_C128] = "<c16",
    };
    return (size_t)type < AKIN_COUNT(descrs) ? descrs[type] : NULL;
}
