#include "daemon/util/ini.h"

#include <ctype.h>
#include <errno.h>
#include <ini.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

typedef struct {
    akin_ini_fn *take;
    void *context;
    FILE *file;
    int line;
    akin_error error; /* No line is read after a failure. */
} loading;

static bool has_text_after_cr(const char *line) {
    const char *cr = strchr(line, '\r');
    return cr && cr[strspn(cr, "\r\n")];
}

/* Feeds inih whole, unindented lines: it would cut a long one in two, and take an indented one to
 * continue the line before. */
static char *next_line(char *out, int capacity, void *context) {
    loading *load = context;
    char *line = NULL;
    size_t allocated = 0;
    ssize_t length = load->error.status ? -1 : getline(&line, &allocated, load->file);
    if (length >= 0) {
        load->line++;
        const char *start = line + (strncmp(line, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0);
        start += strspn(start, " \t");
        if (strlen(line) != (size_t)length)
            akin_error_set(&load->error, AKIN_INVALID,
                           "it holds NUL bytes; save the file as UTF-8");
        else if (has_text_after_cr(start))
            akin_error_set(&load->error, AKIN_INVALID,
                           "its lines end in CR alone; save the file with LF or CRLF");
        else if (snprintf(out, (size_t)capacity, "%s", start) >= capacity && !strchr("#;", *start))
            akin_error_set(&load->error, AKIN_INVALID, "a line may have at most %d bytes",
                           capacity - 2);
    }
    free(line);
    return length < 0 || load->error.status ? NULL : out;
}

static int on_setting(void *context, const char *section, const char *name, const char *value) {
    loading *load = context;
    char key[256], text[256];
    snprintf(key, sizeof key, "%s%s%s", section, *section ? "." : "", name);
    /* inih leaves a trailing # comment and quotes in the value. */
    size_t length = 0;
    while (value[length] && !(value[length] == '#' && length && isspace(value[length - 1] & 0xFF)))
        length++;
    while (length && isspace(value[length - 1] & 0xFF))
        length--;
    bool quoted = length >= 2 && strchr("\"'", value[0]) && value[length - 1] == value[0];
    snprintf(text, sizeof text, "%.*s", (int)length - 2 * quoted, value + quoted);
    load->error.status = load->take(load->context, key, text, &load->error);
    return 1;
}

akin_status akin_ini_read(const char *path, const char *what, akin_ini_fn *take, void *context,
                          akin_error *err) {
    loading load = {take, context, .file = fopen(path, "re")};
    if (!load.file)
        return akin_fail(err, AKIN_INVALID, "cannot read %s %s: %m", what, path);
    int broken_line = ini_parse_stream(next_line, &load, on_setting, &load);
    int read_error = ferror(load.file) ? errno : 0;
    fclose(load.file);
    if (read_error)
        return akin_fail(err, AKIN_INVALID, "cannot read %s %s: %s", what, path,
                         strerror(read_error));
    if (broken_line)
        return akin_fail(err, AKIN_INVALID,
                         "%s, line %d: expected [section], key = value or a # comment", path,
                         broken_line);
    if (load.error.status)
        return akin_fail(err, AKIN_INVALID, "%s, line %d: %s", path, load.line, load.error.message);
    return AKIN_OK;
}
