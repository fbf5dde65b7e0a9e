/* NumPy's .npz: a zip archive of .npy files. One has the vectors, and another may have their ids.
 */
#include "client/cli/formats/names.h"
#include "client/cli/formats/npy.h"
#include "client/cli/formats/zip.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ARRAYS = 1024, UTF32_BYTES = 4 };

typedef struct {
    cli_source archive, ids;
    cli_zip_member members[MOST_ARRAYS];
    size_t count;
    bool string_ids;
    cli_element id;  /* For text, only its size and byte order. */
    size_t id_units; /* Of text; else 0. */
} npz;

static akin_status open_array(npz *self, size_t index, cli_npy_header *header, akin_error *err) {
    cli_source_close(&self->ids);
    AKIN_TRY(cli_zip_open(&self->archive, &self->members[index], &self->ids, err));
    return cli_npy_read_header(&self->ids, header, err);
}

static akin_status offer_arrays(npz *self, cli_pick *vectors, cli_pick *ids, akin_error *err) {
    for (size_t i = 0; i < self->count; i++) {
        char *name = self->members[i].name, *dot = strrchr(name, '.');
        if (!dot || strcmp(dot, ".npy") != 0)
            return akin_fail(
                err, AKIN_UNSUPPORTED,
                "%s is a zip archive with \"%s\" in it, so no .npz; unzip it, or for a "
                "PyTorch file run numpy.save(\"vectors.npy\", torch.load(path).numpy())",
                self->archive.name, name);
        *dot = 0;
        cli_npy_header header = {0};
        AKIN_TRY(open_array(self, i, &header, err));
        bool is_matrix = header.rank == 2 && cli_npy_element(&header, &(cli_element){0});
        cli_pick_offer(vectors, i, name, is_matrix || self->count == 1 || cli_rank_as_vector(name));
        cli_pick_offer(ids, i, name, header.rank == 1 && self->count > 1);
    }
    return AKIN_OK;
}

/* An array of ids is no rival to the one that it labels. */
static akin_status pick_tensor(npz *self, const cli_pick *ids, cli_pick *pick, akin_error *err) {
    *pick = (cli_pick){.wanted = pick->wanted};
    for (size_t i = 0; i < self->count; i++) {
        cli_npy_header header = {0};
        if (!pick->wanted && cli_pick_is_named(ids) && i == ids->index)
            continue;
        AKIN_TRY(open_array(self, i, &header, err));
        cli_pick_offer_tensor(pick, i, self->members[i].name, header.rank, header.shape);
    }
    return cli_pick_settle(pick, self->archive.name, "array", err);
}

static size_t ids_needed(const cli_contents *file) {
    return !file->is_tensor ? file->rows : file->shape.rank > 1 ? file->shape.of[0] : 1;
}

static akin_status open_ids(cli_reader *reader, size_t index, akin_error *err) {
    npz *self = reader->state;
    const char *name = self->members[index].name;
    cli_npy_header header = {0};
    AKIN_TRY(open_array(self, index, &header, err));
    bool is_text = header.descr[0] && header.descr[1] && strchr("US", header.descr[1]);
    if (is_text) {
        self->id = (cli_element){.size = header.descr[1] == 'U' ? UTF32_BYTES : 1,
                                 .big_endian = header.descr[0] == '>'};
        self->id_units = strtoul(header.descr + 2, NULL, 10);
    }
    bool is_integer = header.descr[0] && header.descr[1] && strchr("iu", header.descr[1]) &&
                      cli_npy_element(&header, &self->id);
    self->id.kind = header.descr[1] == 'i' ? CLI_SIGNED : CLI_UNSIGNED;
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

static akin_status npz_open(cli_reader *reader, const cli_reader_options *options,
                            akin_error *err) {
    npz *self = reader->state;
    const char *file = reader->contents.name;
    self->archive = reader->source;
    cli_source_open_empty(&self->ids, file);
    cli_source_open_empty(&reader->source, file);
    AKIN_TRY(cli_zip_list(&self->archive, self->members, MOST_ARRAYS, &self->count, err));
    if (self->count > MOST_ARRAYS)
        return akin_fail(err, AKIN_INVALID,
                         "%s has over %d members; join the vectors with numpy.stack", file,
                         MOST_ARRAYS);
    cli_pick vectors = {options->vector_name, .rank = cli_rank_as_vector};
    cli_pick ids = {options->id_name, .rank = cli_rank_as_id};
    AKIN_TRY(offer_arrays(self, &vectors, &ids, err));
    AKIN_TRY(options->any_tensor ? pick_tensor(self, &ids, &vectors, err)
                                 : cli_pick_settle(&vectors, file, "array", err));
    AKIN_TRY(cli_zip_open(&self->archive, &self->members[vectors.index], &reader->source, err));
    AKIN_TRY(cli_npy_begin(reader, options, err));
    cli_describe(reader, "npz: %s in \"%s\"", options->any_tensor ? "values" : "vectors",
                 self->members[vectors.index].name);
    self->string_ids = options->string_ids;
    if (options->id_name && !options->skips_labels)
        AKIN_TRY(cli_pick_settle(&ids, file, "array", err));
    bool has_ids = cli_pick_is_named(&ids) && !options->no_ids && !options->skips_labels &&
                   !(options->any_tensor && ids.index == vectors.index);
    reader->contents.is_guess =
        self->count > 1 && (has_ids || !options->any_tensor || !options->vector_name);
    if (has_ids)
        AKIN_TRY(open_ids(reader, ids.index, err));
    if (self->count > 1u + has_ids)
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

static akin_status read_id(npz *self, cli_label *out, akin_error *err) {
    unsigned char bytes[AKIN_MAX_ID_BYTES * UTF32_BYTES];
    char text[sizeof bytes + 1], *end = text;
    size_t units = akin_max(self->id_units, 1), size = self->id.size, got = 0;
    AKIN_TRY(cli_source_read(&self->ids, bytes, units * size, &got, err));
    if (got < units * size)
        return akin_fail(err, AKIN_INVALID, "its ids are cut short");
    if (self->id.big_endian)
        cli_swap_bytes(bytes, units, size);
    for (size_t i = 0; i < self->id_units; i++) {
        uint64_t unit = cli_load_bits(bytes + i * size, size);
        end = size == 1 ? mempcpy(end, bytes + i, 1) : put_utf8(end, unit);
    }
    *end = 0;
    if (self->id_units)
        return cli_label_set_string(out, text, err);
    const bool fits = cli_integers_to_i64(self->id, bytes, 1, &out->integer) == 1;
    out->kind = AKIN_IDS_INTEGER;
    if (fits && !self->string_ids)
        return AKIN_OK;
    snprintf(text, sizeof text, fits ? "%" PRId64 : "%" PRIu64, out->integer);
    return self->string_ids
               ? cli_label_set_string(out, text, err)
               : akin_fail(err, AKIN_INVALID, "the id %s is over 63 bits; give --string-ids", text);
}

static akin_status npz_label(cli_reader *reader, size_t rows, akin_error *err) {
    npz *self = reader->state;
    if (!reader->contents.labels)
        return AKIN_OK;
    /* A tensor is read by the value, so many of its rows go to one id. */
    const size_t step = rows ? reader->contents.rows / ids_needed(&reader->contents) : 1;
    for (size_t row = (reader->next_row - rows) / step; row < reader->next_row / step; row++) {
        cli_label label = {.line = row + 1};
        if (read_id(self, &label, err) != AKIN_OK)
            return akin_fail(err, err->status, "%s, row %zu: %s", reader->contents.name, row,
                             err->message);
        cli_labels_add(&reader->labels, &label);
    }
    return rows ? AKIN_OK : cli_source_drain(&self->ids, err); /* For its checksum. */
}

static void npz_close(void *state) {
    npz *self = state;
    cli_source_close(&self->ids);
    cli_source_close(&self->archive);
}

const cli_format cli_npz = {"npz",     npz_open,    cli_npy_read,     npz_close,
                            npz_label, sizeof(npz), .has_names = true};
