/* Which format a file has. Formats that akin cannot read are recognised too, so that they get an
 * explanation and are never taken for numbers. */
#include "client/cli/formats/format.h"

#include "protocol/text.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

static const cli_format *const formats[] = {&cli_npy,   &cli_jsonl, &cli_fvecs,
                                            &cli_bvecs, &cli_ivecs, &cli_raw};

#define SAVE_AS_NPY "load it in Python and write the vectors with numpy.save"
#define DECOMPRESS "decompress it first, or pipe it in as - with --format"

typedef struct {
    const char *what;
    const char *cure;
    const char *magic;
    const char *extensions[6];
} foreign_format;

enum { TEXT, JSON, SAFETENSORS };

static const foreign_format foreign_formats[] = {
    [TEXT] = {"text (CSV or the like)", SAVE_AS_NPY, NULL, {"csv", "tsv", "txt", "vec"}},
    [JSON] = {"one JSON array", "make it JSON Lines, as jq -c '.[]' does", NULL, {"json"}},
    [SAFETENSORS] = {"a safetensors file", SAVE_AS_NPY, NULL, {"safetensors"}},
    {"gzip data", DECOMPRESS, "\x1F\x8B\x08", {"gz"}},
    {"zstd data", DECOMPRESS, "\x28\xB5\x2F\xFD", {"zst"}},
    {"xz data", DECOMPRESS, "\xFD\x37\x7A\x58\x5A", {"xz"}},
    {"bzip2 data", DECOMPRESS, "BZh91AY", {"bz2"}},
    {"a zip archive (.npz or .pt)",
     "unzip the .npy file in it, or " SAVE_AS_NPY,
     "PK\x03\x04",
     {"zip", "npz"}},
    {"a Parquet file", SAVE_AS_NPY, "PAR1", {"parquet"}},
    {"an Arrow file", SAVE_AS_NPY, "ARROW1", {"arrow", "feather"}},
    {"an HDF5 file", SAVE_AS_NPY, "\x89HDF", {"h5", "hdf5"}},
    {"a Python pickle", SAVE_AS_NPY, NULL, {"pkl", "pickle", "pt", "pth"}},
    {"a DiskANN array (.fbin or the like)",
     "pipe it through tail -c +9 and read that as - with --dim and --input-type",
     NULL,
     {"fbin", "u8bin", "i8bin", "f16bin", "ibin"}},
};

const cli_format *cli_format_from_name(const char *name) {
    for (size_t i = 0; i < AKIN_COUNT(formats); i++)
        if (strcasecmp(name, formats[i]->name) == 0)
            return formats[i];
    return NULL;
}

static bool starts_with(cli_head head, const char *magic) {
    return head.length >= strlen(magic) && memcmp(head.bytes, magic, strlen(magic)) == 0;
}

static bool is_text(cli_head head) {
    for (size_t i = 0; i < head.length; i++)
        if (head.bytes[i] < ' ' && (!head.bytes[i] || !strchr("\t\r\n", head.bytes[i])))
            return false;
    /* The head may end within a character. */
    for (size_t cut = 0; cut < 4 && cut < head.length; cut++)
        if (akin_text_is_utf8((const char *)head.bytes, head.length - cut))
            return true;
    return false;
}

static const foreign_format *foreign_by_magic(cli_head head) {
    for (size_t i = 0; i < AKIN_COUNT(foreign_formats); i++)
        if (foreign_formats[i].magic && starts_with(head, foreign_formats[i].magic))
            return &foreign_formats[i];
    return NULL;
}

static const foreign_format *foreign_by_extension(const char *extension) {
    for (size_t i = 0; i < AKIN_COUNT(foreign_formats); i++)
        for (const char *const *known = foreign_formats[i].extensions; *known; known++)
            if (strcasecmp(extension, *known) == 0)
                return &foreign_formats[i];
    return NULL;
}

/* A byte-order mark, and then ASCII. */
static bool is_utf16(cli_head head) {
    bool little_endian = starts_with(head, "\xFF\xFE");
    if (head.length < 6 || (!little_endian && !starts_with(head, "\xFE\xFF")))
        return false;
    for (size_t i = 2; i + 1 < akin_min(head.length, 16); i += 2)
        if (!head.bytes[i + !little_endian] || head.bytes[i + little_endian])
            return false;
    return true;
}

static bool has_any(cli_head head, const char *characters) {
    for (; *characters; characters++)
        if (memchr(head.bytes, *characters, head.length))
            return true;
    return false;
}

/* Formats without a magic number. Binary numbers may be printable by chance, so where the name says
 * that they are such, it takes what looks like a list of written numbers to overrule it. */
static const foreign_format *foreign_by_looks(cli_head head, bool named_as_binary) {
    /* A 64-bit length, and then that much JSON. */
    if (head.length >= 10 && memcmp(head.bytes + 4, "\0\0\0\0{\"", 6) == 0)
        return &foreign_formats[SAFETENSORS];
    if (is_utf16(head))
        return &foreign_formats[TEXT];
    bool like_a_list = head.length >= 16 && has_any(head, "0123456789") && has_any(head, " ,;\t\n");
    if (!is_text(head) || (named_as_binary && !like_a_list))
        return NULL;
    return &foreign_formats[starts_with(head, "[") ? JSON : TEXT];
}

bool cli_is_json_lines_extension(const char *extension) {
    return strcasecmp(extension, "jsonl") == 0 || strcasecmp(extension, "ndjson") == 0;
}

/* The name suffices. Else it takes text that opens as a row does. */
static bool is_json_lines(cli_head head, const char *extension) {
    if (cli_is_json_lines_extension(extension))
        return !foreign_by_magic(head);
    char start[64];
    snprintf(start, sizeof start, "%.*s", (int)head.length, (const char *)head.bytes);
    const char *at = start + strspn(start, "\xEF\xBB\xBF \t\r\n");
    const char *next = at[0] ? at + 1 + strspn(at + 1, " \t\r\n") : at;
    return is_text(head) && *next &&
           (at[0] == '{' ? *next == '"' : at[0] == '[' && strchr("-0123456789", *next));
}

static const cli_format *by_name(const char *path, const cli_reader_options *options) {
    const cli_format *format = cli_format_from_name(cli_path_extension(path));
    if (!format && (options->raw_type || cli_raw_type_of(path)))
        return &cli_raw;
    return format;
}

akin_status cli_format_detect(const cli_source *source, const cli_reader_options *options,
                              const cli_format **out, akin_error *err) {
    cli_head head = cli_source_head(source);
    if (options->format || starts_with(head, "\x93NUMPY")) {
        *out = options->format ? options->format : &cli_npy;
        return AKIN_OK;
    }

    if (is_json_lines(head, cli_path_extension(source->name))) {
        *out = &cli_jsonl;
        return AKIN_OK;
    }
    const cli_format *format = by_name(source->name, options);
    const foreign_format *foreign = foreign_by_magic(head);
    if (!foreign)
        foreign = foreign_by_extension(cli_path_extension(source->name));
    if (!foreign)
        foreign = foreign_by_looks(head, format != NULL);
    if (foreign)
        return akin_fail(err, AKIN_UNSUPPORTED,
                         "%s looks like %s, which akin cannot read yet; %s%s", source->name,
                         foreign->what, foreign->cure,
                         format == &cli_raw ? " (or insist, with --format raw)" : "");
    if (!format)
        return akin_fail(err, AKIN_INVALID,
                         "cannot tell the format of %s; name it with --format " CLI_FORMAT_NAMES,
                         source->name);
    *out = format;
    return AKIN_OK;
}
