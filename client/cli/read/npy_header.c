#include "client/cli/read/npy_header.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { START_BYTES = 12, MOST_HEADER_BYTES = 1 << 16 };

/* Returns what follows the key and its colon, or "" unless the key occurs exactly once. */
static const char *value_of(const char *text, const char *key) {
    const char *at = strstr(text, key);
    int length = 0;
    if (at && !strstr(at + 1, key))
        sscanf(at += strlen(key), "%*1['\"] : %n", &length);
    return length ? at + length : "";
}

/* Python 2 wrote a u before a string, and an L after an integer. */
static bool parse(const char *text, cli_npy_header *out) {
    const char *descr = value_of(text, "descr"), *order = value_of(text, "fortran_order"),
               *at = value_of(text, "shape");
    *out = (cli_npy_header){"[", .fortran_order = strncmp(order, "True", 4) == 0};
    if ((*descr != '[' && sscanf(descr + (*descr == 'u'), "%*['\"]%31[^'\"]", out->descr) != 1) ||
        (!out->fortran_order && strncmp(order, "False", 5) != 0) || *at++ != '(')
        return false;
    for (char *end; isdigit((unsigned char)*(at += strspn(at, " "))); out->rank++) {
        out->shape[akin_min(out->rank, AKIN_MAX_RANK - 1)] = strtoull(at, &end, 10);
        at = end + strspn(end, "L ");
        if (*at != ',' && *at != ')')
            return false;
        at += *at == ',';
    }
    return *at == ')' && strchr(",}", at[1 + strspn(at + 1, " ")]);
}

/* A magic number and a version come first, and then the header's length. */
akin_status cli_npy_header_read(cli_source *source, cli_npy_header *out, akin_error *err) {
    cli_head head;
    uint32_t length = 0;
    AKIN_TRY(cli_source_peek(source, START_BYTES, &head, err));
    if (memcmp(head.bytes, "\x93NUMPY", akin_min(head.length, 6)) != 0)
        return akin_fail(err, AKIN_INVALID,
                         "%s does not start as a .npy file does; if ndarray.tofile wrote it, read "
                         "it with --format raw, --dim and --input-type",
                         source->name);
    if (head.length < START_BYTES)
        return cli_damaged(source->name, "it ends within its header", err);
    const uint8_t major = head.bytes[6], minor = head.bytes[7];
    const size_t start = major == 1 ? 10 : START_BYTES;
    if (major < 1 || major > 3 || minor != 0)
        return akin_fail(err, AKIN_UNSUPPORTED,
                         "%s is .npy version %d.%d, but akin reads 1.0 to 3.0", source->name, major,
                         minor);
    memcpy(&length, head.bytes + 8, start - 8);
    char text[MOST_HEADER_BYTES + 1];
    size_t got = 0;
    cli_source_skip(source, start);
    AKIN_TRY(cli_source_read(source, text, akin_min(length, MOST_HEADER_BYTES), &got, err));
    text[got] = 0;
    return got == length && parse(text, out)
               ? AKIN_OK
               : cli_damaged(source->name, "its header is broken", err);
}

void cli_npy_header_put(FILE *stream, const char *descr, const akin_shape *shape) {
    static const char start[] = "\x93NUMPY\x01\x00\x76\x00";
    const akin_shape_text list = akin_describe_shape(shape);
    char text[0x76];
    snprintf(text, sizeof text, "{'descr': '%s', 'fortran_order': False, 'shape': (%.*s%s), }",
             descr, (int)strlen(list.text) - 2, list.text + 1, shape->rank == 1 ? "," : "");
    fwrite(start, 1, sizeof start - 1, stream);
    fprintf(stream, "%-*s\n", (int)sizeof text - 1, text);
}
