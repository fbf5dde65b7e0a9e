#include "client/cli/command.h"
#include "client/cli/read/safetensors.h"
#include "protocol/text.h"

#include <stdlib.h>

typedef struct {
    size_t count;
    akin_matrix of[1 + AKIN_MAX_FIELDS]; /* The gate, and then the experts. */
} weights;

/* Any other tensor would be ignored, and it may be one that matters, such as a bias. */
static akin_status read_weights(cli_safetensors *file, weights *out, akin_error *err) {
    for (; out->count < akin_max(file->count, 2); out->count++) {
        char name[32] = "gate";
        if (out->count)
            snprintf(name, sizeof name, "expert.%zu", out->count - 1);
        const cli_tensor *tensor = file->tensors, *end = tensor + file->count, *stray = NULL;
        for (; tensor < end && strcmp(tensor->name, name) != 0; tensor++)
            if (strcmp(tensor->name, "gate") != 0 &&
                (strncmp(tensor->name, "expert.", 7) != 0 ||
                 tensor->name[7 + strspn(tensor->name + 7, "0123456789")]))
                stray = tensor;
        if (tensor == end || out->count == AKIN_COUNT(out->of))
            return akin_fail(err, AKIN_INVALID,
                             "%s %s \"%s\"; a model has just gate, expert.0, expert.1 and so on, "
                             "up to expert.%d",
                             file->source->name,
                             stray || tensor < end ? "has the tensor" : "lacks the tensor",
                             stray ? stray->name : name, AKIN_MAX_FIELDS - 1);
        AKIN_TRY(cli_safetensors_read(file, tensor, &out->of[out->count], err));
    }
    return AKIN_OK;
}

static void report_added(const cli_args *args, const weights *model) {
    const char *name = args->operands[1];
    size_t experts = model->count - 1, columns = 0;
    for (size_t i = 1; i <= experts; i++)
        columns += model->of[i].rows;
    if (!args->given[CLI_JSON]) {
        fprintf(stderr, "Added the model %s: %zu expert%s, from %s columns to %s.\n",
                cli_safe(name).text, experts, cli_plural(experts), cli_count(columns).text,
                cli_count(model->of[0].dim).text);
        return;
    }
    cli_json_report_begin(name);
    for (size_t i = 1; i <= experts; i++)
        printf("%s%zu", i > 1 ? ", " : ", \"dims\": [", model->of[i].rows);
    printf("], \"out\": %zu}\n", model->of[0].dim);
}

static akin_status add(akin_client *client, const cli_args *args, akin_error *err) {
    static cli_source source;
    static cli_safetensors file;
    file.source = &source;
    weights model = {0};
    akin_status status = cli_source_open(&source, args->operands[2], err);
    if (status == AKIN_OK)
        status = cli_safetensors_begin(&file, err);
    if (status == AKIN_OK)
        status = read_weights(&file, &model, err);
    if (status == AKIN_OK)
        status =
            akin_model_add(client, args->operands[1], model.of, model.of + 1, model.count - 1, err);
    if (status == AKIN_OK)
        report_added(args, &model);
    for (size_t i = 0; i < AKIN_COUNT(model.of); i++)
        free((void *)model.of[i].data);
    cli_source_close(&source);
    return status;
}

static void print_model(const akin_value *model) {
    const akin_value *dims = akin_value_get(model, "dims");
    printf("%-20s %6zu %11s  ", cli_text_of(model, "name").text, cli_size_of(model, "out"),
           akin_text_bytes(cli_size_of(model, "bytes")).text);
    for (size_t i = 0; i < akin_value_count(dims); i++)
        printf("%s%zu", i ? " " : "", (size_t)akin_value_int(akin_value_at(dims, i)));
    putchar('\n');
}

static akin_status list(akin_client *client, const cli_args *args, akin_error *err) {
    CLI_OWNED(akin_value) *models = NULL;
    bool json = args->given[CLI_JSON];
    AKIN_TRY(akin_model_list(client, &models, err));
    if (!json && akin_value_count(models))
        printf("%-20s %6s %11s  %s\n", "name", "out", "memory", "inputs");
    else if (!json)
        fputs("There are no models.\n", stderr);
    for (size_t i = 0; i < akin_value_count(models); i++) {
        if (json)
            cli_json_line(stdout, akin_value_at(models, i));
        else
            print_model(akin_value_at(models, i));
    }
    return AKIN_OK;
}

static akin_status drop(akin_client *client, const cli_args *args, akin_error *err) {
    AKIN_TRY(akin_model_drop(client, args->operands[1], err));
    if (args->given[CLI_JSON])
        cli_json_report(args->operands[1], "\"dropped\": true");
    else
        fprintf(stderr, "Dropped the model %s.\n", cli_safe(args->operands[1]).text);
    return AKIN_OK;
}

/* The verbs, in the order of their numbers of operands. */
static const char *const verbs[] = {"list", "drop", "add"};

static akin_status check(const cli_args *args, akin_error *err) {
    if (strcmp(args->operands[0], verbs[args->operand_count - 1]) != 0)
        return akin_fail(err, AKIN_INVALID, "model needs %s", cli_model.synopsis);
    return AKIN_OK;
}

static akin_status run(akin_client *client, const cli_args *args, akin_error *err) {
    const size_t operands = args->operand_count;
    return (operands == 1 ? list : operands == 2 ? drop : add)(client, args, err);
}

const cli_command cli_model = {
    .name = "model",
    .synopsis = "(add MODEL FILE | list | drop MODEL)",
    .summary = "Add, list or drop the models that akin fuse uses",
    .details = "FILE is .safetensors with the tensors gate, of [experts, out], and expert.0,\n"
               "expert.1, ..., each of [its input's columns, out]. There may be 16 experts.\n"
               "A model is kept on disk.\n",
    .examples = "  akin model add blend weights.safetensors\n",
    .min_operands = 1,
    .max_operands = 3,
    .check = check,
    .run = run,
};
