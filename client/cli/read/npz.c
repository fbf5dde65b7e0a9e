/* NumPy's .npz: a zip archive of .npy files. One has the vectors, and another may have their ids.
 */
#include "client/cli/read/format.h"
#include "client/cli/read/names.h"
#include "client/cli/read/npy.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>
#include <zip.h>

enum { UTF32_BYTES = 4 };

typedef struct {
    zip_t *archive;
    cli_source ids;
    cli_element id;  /* The ids' type; for text, only its size and byte order. */
    size_t id_units; /* The code units in an id of text, and else 0. */
} npz;

typedef struct {
    cli_layer layer;
    zip_file_t *file;
} member;

static akin_status read_member(cli_layer *layer, void *out, size_t size, size_t *got,
                               akin_error *err) {
    zip_file_t *file = ((member *)layer)->file;
    const zip_int64_t count = zip_fread(file, out, size);
    *got = count < 0 ? 0 : (size_t)count;
    return count < 0 ? cli_damaged(layer->below.name, zip_file_strerror(file), err) : AKIN_OK;
}

static void close_member(cli_layer *layer) {
    zip_fclose(((member *)layer)->file);
}

static akin_status open_archive(npz *self, cli_source *source, akin_error *err) {
    AKIN_TRY(cli_source_make_seekable(source, err));
    int fd = fcntl(source->fd, F_DUPFD_CLOEXEC, 0);
    if ((self->archive = zip_fdopen(fd, 0, NULL)))
        return AKIN_OK;
    close(fd);
    return cli_damaged(source->name, "it is no whole zip archive", err);
}

static akin_status open_member(npz *self, size_t index, cli_source *out, akin_error *err) {
    const char *name = zip_get_name(self->archive, index, 0);
    if (!name || strcmp(cli_path_extension(name), "npy") != 0)
        return akin_fail(
            err, AKIN_UNSUPPORTED,
            "%s is a zip archive with \"%.100s\" in it, so no .npz; unzip it, or for a "
            "PyTorch file run numpy.save(\"vectors.npy\", torch.load(path).numpy())",
            out->name, name ? name : "");
    member *own = calloc(1, sizeof *own);
    if (!own || !(own->file = zip_fopen_index(self->archive, index, 0))) {
        free(own);
        return akin_fail(err, AKIN_INVALID, "%s: %s", out->name, zip_strerror(self->archive));
    }
    own->layer.read = read_member;
    own->layer.close = close_member;
    cli_source_close(out);
    cli_source_wrap(out, &own->layer);
    return AKIN_OK;
}

/* An array of ids does not compete with the array that it labels. */
static akin_status offer_arrays(npz *self, size_t count, cli_pick *values, cli_pick *ids,
                                akin_error *err) {
    for (size_t i = 0; i < count; i++) {
        cli_npy_header header = {0};
        AKIN_TRY(open_member(self, i, &self->ids, err));
        AKIN_TRY(cli_npy_header_read(&self->ids, &header, err));
        char name[CLI_NAME_BYTES];
        const char *path = zip_get_name(self->archive, i, 0);
        snprintf(name, sizeof name, "%.*s", (int)(strlen(path) - strlen(".npy")), path);
        cli_pick_offer(ids, i, name, header.rank == 1 && count > 1);
        if (values->priority)
            cli_pick_offer(values, i, name,
                           count == 1 || cli_vector_name_priority(name) ||
                               (header.rank == 2 &&
                                cli_element_named(header.descr, false, &(cli_element){0})));
        else if (values->wanted || !cli_pick_is_named(ids) || ids->index != i)
            cli_pick_offer_tensor(values, i, name, header.rank, header.shape);
    }
    return cli_pick_settle(values, self->ids.name, "array", err);
}

static size_t ids_needed(const cli_contents *file) {
    return !file->is_tensor ? file->rows : file->shape.rank > 1 ? file->shape.of[0] : 1;
}

static akin_status open_ids(cli_reader *reader, size_t index, const char *name, akin_error *err) {
    npz *self = reader->state;
    cli_npy_header header = {0};
    char kind = 0;
    AKIN_TRY(open_member(self, index, &self->ids, err));
    AKIN_TRY(cli_npy_header_read(&self->ids, &header, err));
    if (sscanf(header.descr, "%*c%c", &kind) == 1 && strchr("US", kind)) {
        self->id = (cli_element){.size = kind == 'U' ? UTF32_BYTES : 1,
                                 .big_endian = *header.descr == '>'};
        self->id_units = strtoul(header.descr + 2, NULL, 10);
    }
    bool is_integer =
        (kind == 'i' || kind == 'u') && cli_element_named(header.descr, true, &self->id);
    self->id.kind = kind == 'i' ? CLI_SIGNED : CLI_UNSIGNED;
    self->id.type = AKIN_I64;
    if (!is_integer && (self->id_units < 1 || self->id_units > AKIN_MAX_ID_BYTES))
        return akin_fail(err, AKIN_UNSUPPORTED,
                         "%s: \"%s\" has the dtype '%s', but ids must be integers or text; convert "
                         "it with .astype(str), or give --no-ids",
                         reader->contents.name, name, header.descr);
    if (header.rank != 1 || header.shape[0] != ids_needed(&reader->contents))
        return akin_fail(err, AKIN_INVALID,
                         "%s: \"%s\" must have one id for each of the %zu rows; or give --no-ids",
                         reader->contents.name, name, ids_needed(&reader->contents));
    reader->contents.labels = &reader->labels;
    cli_describe(reader, ", ids in \"%s\"", name);
    return AKIN_OK;
}

static akin_status npz_open(cli_reader *reader, akin_error *err) {
    const cli_reader_options *options = &reader->options;
    npz *self = reader->state;
    const char *file = reader->contents.name;
    self->ids.name = file;
    self->ids.fd = -1;
    AKIN_TRY(open_archive(self, &reader->source, err));
    const size_t count = (size_t)zip_get_num_entries(self->archive, 0);
    cli_pick vectors = {options->vector_name,
                        .priority = options->any_tensor ? NULL : cli_vector_name_priority};
    cli_pick ids = {options->id_name, .priority = cli_id_name_priority};
    AKIN_TRY(offer_arrays(self, count, &vectors, &ids, err));
    AKIN_TRY(open_member(self, vectors.index, &reader->source, err));
    AKIN_TRY(cli_npy.open(reader, err));
    cli_describe(reader, "npz: %s in \"%s\"", options->any_tensor ? "values" : "vectors",
                 vectors.best);
    if (options->id_name && !options->skips_labels)
        AKIN_TRY(cli_pick_settle(&ids, file, "array", err));
    bool has_ids = cli_pick_is_named(&ids) && !options->no_ids && !options->skips_labels &&
                   !(options->any_tensor && ids.index == vectors.index);
    reader->contents.is_guess =
        count > 1 && (has_ids || !options->any_tensor || !options->vector_name);
    if (has_ids)
        AKIN_TRY(open_ids(reader, ids.index, ids.best, err));
    if (count > 1u + has_ids)
        cli_describe(reader, ", and the other arrays left out");
    return AKIN_OK;
}

static char *put_utf8(char *to, uint64_t point) {
    unsigned more = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    *to++ = (char)(point > 0x10FFFF ? 0xFF : more ? 0xFF80 >> more | point >> 6 * more : point);
    while (more--)
        *to++ = (char)(0x80 | (point >> 6 * more & 0x3F));
    return to;
}

static akin_status read_id(npz *self, bool as_text, cli_label *out, akin_error *err) {
    uint32_t bytes[AKIN_MAX_ID_BYTES];
    char text[sizeof bytes + 1], *end = text;
    size_t units = akin_max(self->id_units, 1), size = self->id.size, got = 0;
    AKIN_TRY(cli_source_read(&self->ids, bytes, units * size, &got, err));
    if (got < units * size)
        return akin_fail(err, AKIN_INVALID, "its ids are cut short");
    if (self->id.big_endian)
        cli_swap_bytes(bytes, units, size);
    for (size_t i = 0; i < self->id_units; i++)
        end = size == 1 ? mempcpy(end, (char *)bytes + i, 1) : put_utf8(end, bytes[i]);
    *end = 0;
    if (self->id_units)
        return cli_label_set_string(out, text, err);
    const bool fits = cli_convert_integers(self->id, bytes, 1, &out->integer) == 1;
    out->kind = AKIN_IDS_INTEGER;
    if (fits && !as_text)
        return AKIN_OK;
    snprintf(text, sizeof text, fits ? "%" PRId64 : "%" PRIu64, out->integer);
    return as_text
               ? cli_label_set_string(out, text, err)
               : akin_fail(err, AKIN_INVALID, "the id %s is over 63 bits; give --string-ids", text);
}

static akin_status npz_read(cli_reader *reader, void *out, size_t capacity, size_t *rows,
                            akin_error *err) {
    npz *self = reader->state;
    AKIN_TRY(cli_npy.read(reader, out, capacity, rows, err));
    if (!reader->contents.labels)
        return AKIN_OK;
    /* A tensor is read by the value, so many of its rows go to one id. */
    const size_t step = *rows ? reader->contents.rows / ids_needed(&reader->contents) : 1;
    for (size_t row = reader->next_row / step; row < (reader->next_row + *rows) / step; row++) {
        cli_label label = {.line = row + 1};
        if (read_id(self, reader->options.string_ids, &label, err) != AKIN_OK)
            return akin_fail(err, err->status, "%s, row %zu: %s", reader->contents.name, row,
                             err->message);
        cli_labels_add(&reader->labels, &label);
    }
    /* Reading the ids to their end verifies their checksum. */
    return *rows ? AKIN_OK : cli_source_drain(&self->ids, err);
}

static void npz_close(void *state) {
    npz *self = state;
    cli_source_close(&self->ids);
    if (self->archive)
        zip_discard(self->archive);
}

const cli_format cli_npz = {"npz", npz_open, npz_read, npz_close, sizeof(npz), .has_names = true};
