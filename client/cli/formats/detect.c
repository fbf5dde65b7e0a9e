/* Which format a file has. Formats that akin cannot read are recognised too, so that they get an
 * explanation and are never taken for numbers. */
#include "client/cli/formats/decoding.h"
#include "client/cli/formats/format.h"
#include "client/cli/formats/numbers.h"
#include "protocol/text.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

static const cli_format *const formats[] = {&cli_npy,    &cli_npz,      &cli_safetensors_format,
                                            &cli_fvecs,  &cli_bvecs,    &cli_ivecs,
                                            &cli_fbin,   &cli_u8bin,    &cli_i8bin,
                                            &cli_f16bin, &cli_ibin,     &cli_jsonl,
                                            &cli_json,   &cli_json_map, &cli_csv,
                                            &cli_tsv,    &cli_glove,    &cli_word2vec,
                                            &cli_raw};

#define LEADING_SPACE "\xEF\xBB\xBF \t\r\n" /* With a byte-order mark. */
#define SAVED(vectors) "in Python, run numpy.save(\"vectors.npy\", " vectors ")"
#define PIPED(program) "pipe it in, as in " program " FILE | akin add NAME -"

typedef struct {
    const char *what;
    const char *cure;
    const char *magic;
    const char *extensions[6];
} foreign_format;

static const foreign_format foreign_formats[] = {
    /* These come first, since they have the name of the file that was wanted. */
    {"a Git LFS pointer", "fetch the file itself, with git lfs pull",
     .magic = "version https://git-lfs"},
    {"a web page", "download the file itself", .magic = "<!DOCTYPE html"},
    {"a web page", "download the file itself", .magic = "<!doctype html"},
    {"zstd data", PIPED("zstdcat"), "\x28\xB5\x2F\xFD", {"zst"}},
    {"xz data", PIPED("xzcat"), "\xFD\x37\x7A\x58\x5A", {"xz"}},
    {"bzip2 data", PIPED("bzcat"), "BZh91AY", {"bz2"}},
    {"a Parquet file",
     SAVED("numpy.stack(pandas.read_parquet(path)[column])"),
     "PAR1",
     {"parquet"}},
    {"an Arrow file",
     SAVED("numpy.stack(pandas.read_feather(path)[column])"),
     "ARROW1",
     {"arrow", "feather"}},
    {"an HDF5 file", SAVED("h5py.File(path)[dataset][:]"), "\x89HDF", {"h5", "hdf5"}},
    {"a PyTorch pickle", SAVED("torch.load(path).numpy()"), NULL, {"pt", "pth"}},
    {"a spreadsheet", "save it as CSV", "\xD0\xCF\x11\xE0", {"xlsx", "xls", "ods"}},
    {"a Python pickle",
     "if you trust it, then " SAVED("pickle.load(open(path, \"rb\"))"),
     NULL,
     {"pkl", "pickle"}},
};
static const foreign_format *const pickle = &foreign_formats[AKIN_COUNT(foreign_formats) - 1];

const cli_format *cli_format_from_name(const char *name) {
    for (size_t i = 0; i < AKIN_COUNT(formats); i++)
        if (strcasecmp(name, formats[i]->name) == 0)
            return formats[i];
    return NULL;
}

bool cli_is_json_lines_extension(const char *extension) {
    return strcasecmp(extension, "jsonl") == 0 || strcasecmp(extension, "ndjson") == 0;
}

static bool starts_with(cli_head head, const char *magic) {
    return head.length >= strlen(magic) && memcmp(head.bytes, magic, strlen(magic)) == 0;
}

static bool has_controls(cli_head head) {
    for (size_t i = 0; i < head.length; i++)
        if (head.bytes[i] < ' ' && (!head.bytes[i] || !strchr("\t\r\n", head.bytes[i])))
            return true;
    return false;
}

/* The head may end within a character. */
static bool is_utf8(cli_head head) {
    for (size_t cut = 0; cut < 4 && cut < head.length; cut++)
        if (akin_text_is_utf8((const char *)head.bytes, head.length - cut))
            return true;
    return false;
}

static bool is_text(cli_head head) {
    return is_utf8(head) && !has_controls(head);
}

/* Below a plain first line, a cell may hold any character but NUL. */
static bool may_be_a_table(cli_head head) {
    const unsigned char *end = memchr(head.bytes, '\n', head.length);
    return !has_controls(head) ||
           (end && !has_controls((cli_head){head.bytes, (size_t)(end - head.bytes)}) &&
            is_utf8(head) && !memchr(head.bytes, 0, head.length));
}

/* Its magic comes after a file's name, which is padded with NULs. */
static bool is_tar(cli_head head) {
    enum { MAGIC_AT = 257 };
    return head.length > MAGIC_AT && !head.bytes[MAGIC_AT - 1] &&
           starts_with((cli_head){head.bytes + MAGIC_AT, head.length - MAGIC_AT}, "ustar");
}

static const foreign_format *foreign_of(cli_head head, const char *extension) {
    static const foreign_format tar = {"a tar archive", .cure = "unpack it, with tar xf"};
    if (is_tar(head))
        return &tar;
    for (size_t i = 0; i < AKIN_COUNT(foreign_formats); i++) {
        const foreign_format *foreign = &foreign_formats[i];
        if (foreign->magic && starts_with(head, foreign->magic))
            return foreign;
        for (const char *const *known = foreign->extensions; *known; known++)
            if (strcasecmp(extension, *known) == 0)
                return foreign;
    }
    return NULL;
}

static const cli_format *by_magic(cli_head head) {
    if (starts_with(head, "\x93NUMPY") || starts_with(head, "PK\3\4"))
        return *head.bytes == 'P' ? &cli_npz : &cli_npy;
    /* A 64-bit length, and then that much JSON. */
    return head.length >= 10 && memcmp(head.bytes + 4, "\0\0\0\0{\"", 6) == 0
               ? &cli_safetensors_format
               : NULL;
}

static const cli_format *by_name(const char *extension, const cli_reader_options *options) {
    const cli_format *format =
        cli_is_json_lines_extension(extension) ? &cli_jsonl : cli_format_from_name(extension);
    return !format && (options->raw_type || cli_raw_type_of(extension)) ? &cli_raw : format;
}

/* A line of two counts, and then a word with something after it that is no text. */
static bool is_binary_word2vec(cli_head head, const char *start) {
    size_t rows = strspn(start, "0123456789"), line = strspn(start, "0123456789 \r");
    return rows && start[rows] == ' ' && start[line] == '\n' && !is_text(head) &&
           !cli_scan_number(start + line + strcspn(start + line, " ") + 1, false, &(double){0});
}

static const cli_format *json_by_looks(const char *start) {
    const char *at = start + strspn(start, LEADING_SPACE);
    const char *next = *at ? at + 1 + strspn(at + 1, " \t\r\n") : at;
    if (!*next || !(*at == '{' ? *next == '"' : *at == '[' && strchr("-0123456789[{]", *next)))
        return NULL;
    bool spans_lines = memchr(at, '\n', (size_t)(next - at));
    return spans_lines || (*at == '[' && strchr("[{]", *next)) ? &cli_json : &cli_jsonl;
}

/* A word may hold a delimiter or be one, but few do, while each row of a table has one. The lines
 * of a list that NumPy has wrapped within quotes do not count. */
static akin_status by_delimiters(cli_source *source, const cli_format **out, akin_error *err) {
    cli_head sample;
    AKIN_TRY(cli_source_sample(source, &sample, err));
    size_t spaced = 0, delimited = 0;
    bool has_space = false, has_delimiter = false, ends_in_a_digit = false, in_list = false;
    for (size_t i = 0; i <= sample.length; i++) {
        const int byte = i < sample.length ? sample.bytes[i] : '\n',
                  before = i ? sample.bytes[i - 1] : 0;
        in_list =
            in_list ? byte != ']' && !(isalpha(byte) && byte != 'e') : before == '"' && byte == '[';
        if (byte == '\n' || byte == '\r') {
            delimited += has_delimiter;
            spaced += has_space && !has_delimiter && ends_in_a_digit && !in_list;
            has_space = has_delimiter = ends_in_a_digit = false;
        } else if (byte != ' ') {
            has_space |= before == ' ';
            has_delimiter |= byte == ',' || byte == ';' || byte == '|' || byte == '\t';
            ends_in_a_digit = isdigit(byte) || byte == '.';
        }
    }
    *out = spaced && spaced >= delimited ? &cli_glove : &cli_csv;
    return AKIN_OK;
}

/* Unlike in JSON, spaces alone may part the numbers of a list, and another cell may follow it. */
static akin_status by_first_list(cli_source *source, const char *list, const cli_format **out,
                                 akin_error *err) {
    cli_head sample;
    char next = ',';
    AKIN_TRY(cli_source_sample(source, &sample, err));
    const unsigned char *close = memchr(sample.bytes, ']', sample.length);
    sscanf(list, "[%*f%*[ ]%c", &next);
    bool has_cell = close && close + 2 < sample.bytes + sample.length &&
                    strchr("\t;|,", close[1]) && close[2] >= ' ';
    return *list == '[' && (has_cell || !strchr(",]\r\n", next)) ? by_delimiters(source, out, err)
                                                                 : AKIN_OK;
}

static akin_status by_contents(cli_reader *reader, const cli_format *named, const char *start,
                               akin_error *err) {
    cli_head head = cli_source_head(&reader->source);
    reader->format = named;
    if (named == &cli_json || named == &cli_csv || named == &cli_tsv)
        return AKIN_OK;
    /* Binary numbers may be printable by chance, so it takes what looks like a list of written ones
     * to overrule the name. */
    bool is_written = !named || named->is_text ||
                      (is_text(head) && head.length >= 16 && strpbrk(start, "0123456789") &&
                       strpbrk(start, " ,;\t\n"));
    const cli_format *json = is_text(head) ? json_by_looks(start) : NULL;
    if (json == &cli_jsonl || (json && is_written))
        reader->format = json;
    else if (!named && is_binary_word2vec(head, start))
        reader->format = &cli_word2vec;
    else if (is_written && named != &cli_jsonl && may_be_a_table(head))
        return by_delimiters(&reader->source, &reader->format, err);
    return !named && json == &cli_jsonl
               ? by_first_list(&reader->source, start + strspn(start, LEADING_SPACE),
                               &reader->format, err)
               : AKIN_OK;
}

static const cli_format *without_vectors(const cli_format *named, const char *start) {
    const char first = start[strspn(start, LEADING_SPACE)];
    const cli_format *json = json_by_looks(start);
    if (json || !first || first == '{')
        return json ? json : &cli_jsonl;
    return named == &cli_jsonl || named == &cli_json ? named : &cli_csv;
}

/* A byte-order mark, and then ASCII. */
static bool is_surely_utf16(cli_head head) {
    const bool little_endian = starts_with(head, "\xFF\xFE");
    bool is_ascii = head.length >= 6 && (little_endian || starts_with(head, "\xFE\xFF"));
    for (size_t i = 2; is_ascii && i + 1 < akin_min(head.length, 16); i += 2)
        is_ascii = head.bytes[i + !little_endian] && !head.bytes[i + little_endian];
    return is_ascii;
}

/* Values may begin as gzip does, and so may a count of 559,903 rows. */
static akin_status decode(cli_source *source, const cli_format *named, bool is_insisted_on,
                          akin_error *err) {
    bool is_diskann = named && named->open == cli_fbin.open;
    bool is_bare = is_diskann ? source->seekable : is_insisted_on && named == &cli_raw;
    if (!is_bare || strcasecmp(cli_path_extension(source->name), "gz") == 0)
        AKIN_TRY(cli_decode_gzip(source, err));
    if (!named || named->is_text)
        return cli_decode_utf16(source, err);
    if (is_insisted_on || !is_surely_utf16(cli_source_head(source)))
        return AKIN_OK;
    return akin_fail(err, AKIN_UNSUPPORTED,
                     "%s looks like text, though its name says otherwise; say what it is, with "
                     "--format",
                     source->name);
}

static bool is_pickle(cli_head head) {
    enum { PROTO = 0x80 };
    return head.length > 1 && head.bytes[0] == PROTO && head.bytes[1] >= 2 && head.bytes[1] <= 5;
}

static void note_extension(cli_reader *reader) {
    const char *name = reader->source.name;
    const size_t gz = strcasecmp(cli_path_extension(name), "gz") == 0 ? strlen(".gz") : 0;
    char plain[PATH_MAX];
    snprintf(plain, sizeof plain, "%.*s", (int)(strlen(name) - gz), name);
    snprintf(reader->extension, sizeof reader->extension, "%.15s", cli_path_extension(plain));
}

akin_status cli_format_detect(cli_reader *reader, const cli_reader_options *options,
                              akin_error *err) {
    cli_source *source = &reader->source;
    note_extension(reader);
    const cli_format *named =
        options->format ? options->format : by_name(reader->extension, options);
    AKIN_TRY(decode(source, named, options->format != NULL, err));
    cli_head head = cli_source_head(source);
    char start[600] = ""; /* The head, with NULs to spare after it. */
    memcpy(start, head.bytes, akin_min(head.length, sizeof start - 2));
    if (options->no_vectors && !may_be_a_table(head))
        return akin_fail(err, AKIN_INVALID, "%s is no text; ids and attributes come as JSON or CSV",
                         source->name);
    if (options->no_vectors) {
        reader->format = without_vectors(named, start);
        return AKIN_OK;
    }
    if (head.length == 0 && named != &cli_jsonl)
        return akin_fail(err, AKIN_INVALID, "%s is empty; check the step that wrote it",
                         source->name);

    const foreign_format *foreign = options->format ? NULL : foreign_of(head, reader->extension);
    reader->format = options->format ? options->format : foreign ? NULL : by_magic(head);
    if (!reader->format && !foreign)
        AKIN_TRY(by_contents(reader, named, start, err));
    if (reader->format)
        return AKIN_OK;
    foreign = !foreign && is_pickle(head) ? pickle : foreign;
    if (foreign)
        return akin_fail(err, AKIN_UNSUPPORTED, "%s looks like %s, which akin cannot read; %s%s",
                         source->name, foreign->what, foreign->cure,
                         named == &cli_raw ? " (or insist, with --format raw)" : "");
    return akin_fail(err, AKIN_INVALID,
                     "cannot tell the format of %s; name it with --format " CLI_FORMAT_NAMES,
                     source->name);
}
