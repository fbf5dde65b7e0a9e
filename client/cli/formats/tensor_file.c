/* One tensor of a .safetensors file, as vectors or as a kernel's input. */
#include "client/cli/formats/format.h"
#include "client/cli/formats/names.h"
#include "client/cli/formats/safetensors.h"

static akin_status open_values(cli_reader *reader, const cli_tensor *tensor, akin_error *err) {
    const cli_safetensors *file = reader->state;
    return cli_source_open_slice(&reader->source, &file->source, file->data_at + tensor->begin,
                                 tensor->end - tensor->begin, err);
}

static akin_status begin_vectors(cli_reader *reader, const char *wanted, akin_error *err) {
    const cli_safetensors *file = reader->state;
    cli_pick pick = {wanted, .rank = cli_rank_as_vector};
    for (size_t i = 0; i < file->count; i++)
        cli_pick_offer(&pick, i, file->tensors[i].name,
                       file->tensors[i].rank == 2 || file->count == 1);
    AKIN_TRY(cli_pick_settle(&pick, reader->contents.name, "tensor", err));

    const cli_tensor *tensor = &file->tensors[pick.index];
    AKIN_TRY(cli_safetensors_check(file, tensor, true, err));
    AKIN_TRY(open_values(reader, tensor, err));
    cli_describe(reader, "safetensors: vectors in \"%s\"%s", tensor->name,
                 file->count > 1 ? ", and the other tensors left out" : "");
    reader->contents.is_guess = file->count > 1;
    reader->element = cli_element_native(tensor->type);
    return cli_counted_begin(reader, tensor->rank == 2 ? tensor->shape[0] : 1,
                             tensor->shape[tensor->rank - 1], err);
}

static akin_status begin_tensor(cli_reader *reader, const char *wanted, akin_error *err) {
    const cli_safetensors *file = reader->state;
    cli_pick pick = {.wanted = wanted};
    for (size_t i = 0; i < file->count; i++)
        cli_pick_offer_tensor(&pick, i, file->tensors[i].name, file->tensors[i].rank,
                              file->tensors[i].shape);
    AKIN_TRY(cli_pick_settle(&pick, reader->contents.name, "array", err));

    const cli_tensor *tensor = &file->tensors[pick.index];
    AKIN_TRY(cli_safetensors_element(file, tensor, &reader->element, err));
    AKIN_TRY(open_values(reader, tensor, err));
    return cli_counted_begin_tensor(reader, tensor->rank, tensor->shape, err);
}

static akin_status tensor_open(cli_reader *reader, const cli_reader_options *options,
                               akin_error *err) {
    cli_safetensors *file = reader->state;
    const char *name = reader->contents.name;
    file->source = reader->source;
    cli_source_open_empty(&reader->source, name);
    if (options->id_name && !options->skips_labels)
        return akin_fail(err, AKIN_INVALID, "ids cannot come from %s; give them with --meta", name);
    AKIN_TRY(cli_safetensors_begin(file, err));
    return (options->any_tensor ? begin_tensor : begin_vectors)(reader, options->vector_name, err);
}

static void tensor_close(void *state) {
    cli_source_close(&((cli_safetensors *)state)->source);
}

const cli_format cli_safetensors_format = {"safetensors",
                                           tensor_open,
                                           cli_counted_read,
                                           tensor_close,
                                           .state_size = sizeof(cli_safetensors),
                                           .has_names = true};
