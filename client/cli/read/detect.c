/* Tells a file's format from --format, its magic number or its extension, and for other text from
 * its first rows. Formats that akin cannot read get an explanation. */
#include "client/cli/read/format.h"
#include "client/cli/read/json_row.h"
#include "client/cli/read/numbers.h"
#include "protocol/text.h"

#include <ctype.h>
#include <limits.h>
#include <strings.h>

static const cli_format *const formats[] = {&cli_npy,    &cli_npz,      &cli_safetensors_format,
                                            &cli_fvecs,  &cli_bvecs,    &cli_ivecs,
                                            &cli_fbin,   &cli_u8bin,    &cli_i8bin,
                                            &cli_f16bin, &cli_ibin,     &cli_jsonl,
                                            &cli_json,   &cli_json_map, &cli_csv,
                                            &cli_tsv,    &cli_glove,    &cli_word2vec,
                                            &cli_raw};

enum { HEAD_BYTES = 512, FIRST_ROWS = 200, TAR_MAGIC_AT = 257 };

#define SAVED(vectors) "in Python, run numpy.save(\"vectors.npy\", " vectors ")"
#define PIPED(program) "pipe it in, as in " program " FILE | akin add NAME -"

typedef struct {
    const char *what, *cure, *magic, *extensions;
} foreign_format;

static const foreign_format foreign_formats[] = {
    /* These come first, since such a file has the name of the one that was wanted. */
    {"a Git LFS pointer", "fetch the file itself, with git lfs pull", "version https://git-lfs",
     ""},
    {"a web page", "download the file itself", "<!doctype html", ""},
    {"zstd data", PIPED("zstdcat"), "\x28\xB5\x2F\xFD", "zst"},
    {"xz data", PIPED("xzcat"), "\xFD\x37\x7A\x58\x5A", "xz"},
    {"bzip2 data", PIPED("bzcat"), "BZh91AY", "bz2"},
    {"a Parquet file", SAVED("numpy.stack(pandas.read_parquet(path)[column])"), "PAR1", "parquet"},
    {"an Arrow file", SAVED("numpy.stack(pandas.read_feather(path)[column])"), "ARROW1",
     "arrow,feather"},
    {"an HDF5 file", SAVED("h5py.File(path)[dataset][:]"), "\x89HDF", "h5,hdf5"},
    {"a PyTorch pickle", SAVED("torch.load(path).numpy()"), NULL, "pt,pth"},
    {"a spreadsheet", "save it as CSV", "\xD0\xCF\x11\xE0", "xlsx,xls,ods"},
    {"a Python pickle", "if you trust it, then " SAVED("pickle.load(open(path, \"rb\"))"),
     "\x80\4\x95", "pkl,pickle"},
};

const cli_format *cli_format_from_name(const char *name) {
    for (size_t i = 0; i < AKIN_COUNT(formats); i++)
        if (strcasecmp(name, formats[i]->name) == 0)
            return formats[i];
    return NULL;
}

bool cli_is_json_lines_extension(const char *extension) {
    return cli_is_listed(extension, "jsonl,ndjson");
}

/* Below a plain first line, a cell may hold any character but NUL. */
static bool is_text(cli_head head) {
    const size_t length = akin_min(head.length, HEAD_BYTES);
    size_t plain = 0;
    while (plain < length && head.bytes[plain] &&
           ((unsigned char)head.bytes[plain] >= ' ' || strchr("\t\r\n", head.bytes[plain])))
        plain++;
    return plain == length || (memchr(head.bytes, '\n', plain) && !memchr(head.bytes, 0, length));
}

static const foreign_format *foreign_of(cli_head head, const char *extension) {
    static const foreign_format tar = {"a tar archive", .cure = "unpack it, with tar xf"};
    if (head.length >= HEAD_BYTES && memcmp(head.bytes + TAR_MAGIC_AT - 1, "\0ustar", 6) == 0)
        return &tar;
    for (size_t i = 0; i < AKIN_COUNT(foreign_formats); i++) {
        const foreign_format *foreign = &foreign_formats[i];
        const char *magic = foreign->magic;
        if ((magic &&
             (*magic == '<' ? strncasecmp : strncmp)(head.bytes, magic, strlen(magic)) == 0) ||
            cli_is_listed(extension, foreign->extensions))
            return foreign;
    }
    return NULL;
}

static const cli_format *by_magic(cli_head head) {
    if (strncmp(head.bytes, "\x93NUMPY", 6) == 0 || strncmp(head.bytes, "PK\3\4", 4) == 0)
        return *head.bytes == 'P' ? &cli_npz : &cli_npy;
    /* A safetensors file starts with a 64-bit length, and then that much JSON. */
    return head.length >= 10 && memcmp(head.bytes + 4, "\0\0\0\0{\"", 6) == 0
               ? &cli_safetensors_format
               : NULL;
}

static const cli_format *by_name(const char *extension, const cli_reader_options *options) {
    const cli_format *format =
        cli_is_json_lines_extension(extension) ? &cli_jsonl : cli_format_from_name(extension);
    return !format && (options->raw_type || cli_raw_type_of(extension)) ? &cli_raw : format;
}

/* Binary word2vec has a line of two counts, and then a word that is followed by bytes rather than
 * by a written number. */
static bool is_binary_word2vec(cli_head head) {
    int at = 0;
    sscanf(head.bytes, "%*[0-9]%*[ ]%*[0-9]%*[ \r\n]%*[^ ]%n", &at);
    if (!at || !head.bytes[at])
        return false;
    const char *end = cli_scan_number(head.bytes + at + 1, false, &(double){0});
    return !(end && isspace((unsigned char)*end)) &&
           (strlen(head.bytes) < head.length || !akin_text_is_utf8(head.bytes, head.length));
}

/* A list of numbers is JSON only if it is all of its line: a row of CSV may start with one. */
static bool is_json(const char *text) {
    akin_json json = {text + strspn(text, CLI_JSON_SPACE)};
    const char first = *json.at,
               second = (char)(first ? akin_json_peek(&(akin_json){json.at + 1}) : 0);
    if (first != '[' || strchr("[{]", second))
        return !first || first == '[' || (first == '{' && strchr("\"}", second));
    return akin_json_copy(&json, NULL, NULL, NULL) == AKIN_OK &&
           strchr("\r\n", json.at[strspn(json.at, " \t")]);
}

/* Other text is CSV, unless most of its first rows have no delimiter and end in a space and a
 * number. A list in quotes is CSV's, even where NumPy has wrapped it into such rows. */
static bool is_spaced(const char *text) {
    size_t spaced = 0, delimited = 0;
    const char *line = text;
    for (size_t row = 0; row < FIRST_ROWS && *line; row++, line += strspn(line, "\r\n")) {
        const char *end = line + strcspn(line, "\r\n"), *last = end;
        while (last > line && last[-1] == ' ')
            last--;
        char next = 0;
        const bool has_decimal_commas =
            sscanf(line, "%*[^,;|\t\n ] %*d,%*d%*[ ]%*d%c", &next) == 1 && next == ',';
        if (line + strcspn(line, ",;|\t\r\n") < end && !has_decimal_commas)
            delimited++;
        else
            spaced += memchr(line, ' ', (size_t)(last - line)) && strchr("0123456789.", last[-1]);
        line = end;
    }
    return spaced && spaced >= delimited && !memmem(text, (size_t)(line - text), "\"[", 2);
}

static akin_status by_first_rows(cli_reader *reader, bool has_vectors, akin_error *err) {
    cli_head head;
    AKIN_TRY(cli_source_peek(&reader->source, CLI_SOURCE_BYTES, &head, err));
    if (has_vectors && is_binary_word2vec(head))
        reader->format = &cli_word2vec;
    else if (is_text(head))
        reader->format = is_json(head.bytes)                    ? &cli_json
                         : has_vectors && is_spaced(head.bytes) ? &cli_glove
                                                                : &cli_csv;
    if (reader->format)
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID,
                     has_vectors ? "cannot tell the format of %s; if it is text, save it as UTF-8, "
                                   "and else give --format " CLI_FORMAT_NAMES
                                 : "%s is no text in UTF-8; ids and attributes come as JSON or CSV",
                     reader->source.name);
}

/* Any bytes pass for a raw array, so text under a raw array's name would load as nonsense. */
static bool has_written_numbers(cli_head head) {
    const bool is_utf16 = head.length >= 8 && memcmp(head.bytes, "\xFF\xFE", 2) == 0 &&
                          head.bytes[2] && !head.bytes[3] && !head.bytes[5] && !head.bytes[7];
    return is_utf16 || (head.length >= 16 && is_text(head) &&
                        akin_text_is_utf8(head.bytes, strcspn(head.bytes, "\n")) &&
                        strpbrk(head.bytes, "0123456789") && strpbrk(head.bytes, " ,;\t\n"));
}

akin_status cli_format_detect(cli_reader *reader, akin_error *err) {
    const cli_reader_options *options = &reader->options;
    cli_source *source = &reader->source;
    const bool is_gz = strcasecmp(cli_path_extension(source->name), "gz") == 0;
    char name[PATH_MAX];
    cli_head head;
    snprintf(name, sizeof name, "%.*s", (int)(strlen(source->name) - is_gz * strlen(".gz")),
             source->name);
    snprintf(reader->extension, sizeof reader->extension, "%.15s", cli_path_extension(name));
    const cli_format *named =
        options->format ? options->format : by_name(reader->extension, options);
    /* Values may begin as gzip does, and so may DiskANN's count of 559,903 rows. */
    if (is_gz ||
        !(named && named->open == cli_fbin.open ? source->seekable : options->format == &cli_raw))
        AKIN_TRY(cli_decode_gzip(source, err));
    if (!named || named->is_text)
        AKIN_TRY(cli_decode_text(source, err));
    AKIN_TRY(cli_source_peek(source, HEAD_BYTES, &head, err));
    if (head.length == 0 && named != &cli_jsonl && !options->no_vectors)
        return akin_fail(err, AKIN_INVALID, "%s is empty; check the step that wrote it",
                         source->name);

    const foreign_format *foreign = options->format ? NULL : foreign_of(head, reader->extension);
    if (foreign)
        return akin_fail(err, AKIN_UNSUPPORTED, "%s looks like %s, which akin cannot read; %s%s",
                         source->name, foreign->what, foreign->cure,
                         named == &cli_raw ? " (or insist, with --format raw)" : "");
    if (options->format && options->format->is_text && by_magic(head) && !is_text(head))
        return akin_fail(err, AKIN_INVALID,
                         "%s is in the format %s, but --format says %s; leave that option out",
                         source->name, by_magic(head)->name, options->format->name);
    named = !options->format && by_magic(head) ? by_magic(head) : named;
    if (options->no_vectors && named && !(named->is_text && named->has_names))
        named = NULL;
    if (options->format && !named)
        return akin_fail(err, AKIN_INVALID, "ids and attributes come as JSON or CSV, not as %s",
                         options->format->name);
    if (named == &cli_raw && !options->format && has_written_numbers(head))
        return akin_fail(err, AKIN_UNSUPPORTED,
                         "%s looks like text, not a raw array; say what it is, with --format",
                         source->name);
    reader->format = named;
    return named ? AKIN_OK : by_first_rows(reader, !options->no_vectors, err);
}
