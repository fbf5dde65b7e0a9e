#include "daemon/query/dense/model.h"

#include "daemon/engine/memory/validation.h"

#include <stdio.h>
#include <stdlib.h>

akin_status akin_name_model(const char *name, akin_model_name *out, akin_error *err) {
    size_t length = (size_t)snprintf(out->text, sizeof out->text, AKIN_MODEL_PREFIX "%s", name);
    if (length < sizeof out->text && akin_check_name(name, NULL) == AKIN_OK)
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID,
                     "\"%s\" cannot name a model; use 1 to %zu ASCII letters, digits, '_', '-' and "
                     "'.', starting with neither of the last two",
                     name, sizeof out->text - sizeof AKIN_MODEL_PREFIX);
}

akin_status akin_model_find(akin_catalog *catalog, const char *name, akin_collection **out,
                            akin_error *err) {
    akin_model_name own;
    AKIN_TRY(akin_name_model(name, &own, err));
    akin_status status = akin_catalog_find(catalog, own.text, out, err);
    if (status != AKIN_NOT_FOUND)
        return status;
    return akin_fail(err, status, "no model named \"%s\"; `akin model list` shows those that exist",
                     name);
}

static akin_status check_inputs(const char *name, const akin_field_list *experts,
                                const akin_vectors *inputs, akin_error *err) {
    size_t columns = 0;
    for (size_t i = 0; i < experts->count; i++)
        columns += experts->of[i].dim;
    if (inputs->count == 1 && inputs->of[0].dim == columns)
        return AKIN_OK;
    if (inputs->count != experts->count)
        return akin_fail(
            err, AKIN_INVALID,
            "the model \"%s\" takes an input for each of its %u experts, or one with all "
            "%zu columns; it was given %zu, the first with %zu columns",
            name, experts->count, columns, inputs->count, inputs->of[0].dim);
    for (size_t i = 0; i < inputs->count; i++)
        if (inputs->of[i].dim != experts->of[i].dim)
            return akin_fail(
                err, AKIN_INVALID,
                "input %zu has %zu columns, but expert.%zu of the model \"%s\" takes %u; "
                "give the inputs in the experts' order",
                i, inputs->of[i].dim, i, name, experts->of[i].dim);
    return AKIN_OK;
}

akin_status akin_model_scan(akin_snapshot model, const akin_vectors *inputs, akin_matrix_scan *scan,
                            akin_error *err) {
    const char *name = akin_without_model_prefix(model.collection->name);
    const akin_field_list *experts = &model.collection->spec.fields;
    size_t rows = model.view->live->rows;
    if (akin_spec_is_plain(&model.collection->spec) || rows == 0 || rows > AKIN_MAX_DIM)
        return akin_fail(err, AKIN_DAMAGED, "the file of \"%s\" holds no model; drop it", name);
    AKIN_TRY(check_inputs(name, experts, inputs, err));
    scan->queries = *inputs;
    scan->rows = rows;
    scan->noun = "row";
    scan->job.job.kind = &akin_fuse_kind;
    scan->job.table = &model.collection->table;
    scan->job.mask = model.view->live;
    scan->job.field_count = experts->count;
    scan->job.metric = AKIN_DOT;
    return AKIN_OK;
}

enum { MOST_PIECE_ROWS = 1024, VALUES_IN_A_STEP = 1 << 14 };

static akin_status read_value(const akin_input *tensor, size_t row, size_t column, double *out,
                              akin_error *err) {
    akin_input line = akin_input_slice(tensor, row, 1);
    *out = akin_input_value(&line, column);
    akin_flaw flaw = akin_validate_value(*out);
    return flaw ? akin_validation_fail(akin_validation((uint32_t)column, flaw), "row", row, &line,
                                       AKIN_F32, err)
                : AKIN_OK;
}

static akin_status softmax_gates(akin_model_builder *self, akin_error *err) {
    size_t rows = self->step.vectors.rows, experts = self->experts.count;
    for (size_t row = 0; row < rows; row++) {
        double gates[AKIN_MAX_FIELDS], peak = -INFINITY, total = 0;
        for (size_t i = 0; i < experts; i++) {
            if (read_value(&self->gate, i, self->step.first_vector + row, &gates[i], err) !=
                AKIN_OK)
                return akin_fail(err, err->status, "gate: %s", err->message);
            peak = fmax(peak, gates[i]);
        }
        for (size_t i = 0; i < experts; i++)
            total += gates[i] = exp(gates[i] - peak);
        for (size_t i = 0; i < experts; i++)
            self->shares[i * rows + row] = gates[i] / total;
    }
    return AKIN_OK;
}

/* A row of an expert's matrix becomes a column of that expert's field. */
static akin_status fold_line(akin_model_builder *self, akin_error *err) {
    const akin_input *expert = &self->experts.of[self->expert];
    size_t rows = self->step.vectors.rows;
    float *to = (float *)akin_address(self->step.vectors.of[self->expert].values) + self->line;
    for (size_t row = 0; row < rows; row++) {
        double value;
        if (read_value(expert, self->line, self->step.first_vector + row, &value, err) != AKIN_OK)
            return akin_fail(err, err->status, "expert.%zu: %s", self->expert, err->message);
        to[row * expert->rows] = (float)(value * self->shares[self->expert * rows + row]);
    }
    if (++self->line == expert->rows) {
        self->expert++;
        self->line = 0;
    }
    return AKIN_OK;
}

static bool fold_some(akin_loop_task *loop_task) {
    akin_model_builder *self = AKIN_CONTAINER(loop_task, akin_model_builder, loop_task);
    akin_error error = {.status = AKIN_OK};
    if (self->expert == 0 && self->line == 0)
        softmax_gates(self, &error);
    for (size_t values = 0; error.status == AKIN_OK && self->expert < self->experts.count;
         values += self->step.vectors.rows) {
        if (values >= VALUES_IN_A_STEP)
            return true;
        fold_line(self, &error);
    }
    akin_transaction_supply(self->transaction, &error);
    return false;
}

static void produce(akin_step *step) {
    akin_model_builder *self = AKIN_CONTAINER(step, akin_model_builder, step);
    step->vectors.rows = akin_min(self->most_rows, self->gate.dim - step->first_vector);
    self->expert = self->line = 0;
    akin_loop_tasks_add(self->loop_tasks, &self->loop_task, fold_some);
}

static akin_status make_spec(const akin_model_builder *self, akin_spec *spec, akin_error *err) {
    if (self->gate.rows != self->experts.count)
        return akin_fail(
            err, AKIN_INVALID,
            "the gate is %zu x %zu, but there are %zu experts; it must be [experts, out]",
            self->gate.rows, self->gate.dim, self->experts.count);
    for (size_t i = 0; i < self->experts.count; i++) {
        const akin_input *expert = &self->experts.of[i];
        char name[32];
        snprintf(name, sizeof name, "expert.%zu", i);
        if (expert->dim != self->gate.dim || expert->rows < 1 || expert->rows > AKIN_MAX_DIM)
            return akin_fail(
                err, AKIN_INVALID,
                "%s is %zu x %zu, but must be [dim, %zu], with a dim from 1 to %d%s", name,
                expert->rows, expert->dim, self->gate.dim, AKIN_MAX_DIM,
                expert->rows == self->gate.dim ? "; transpose it, into a contiguous copy" : "");
        AKIN_TRY(akin_fields_add(&spec->fields, name, expert->rows, AKIN_DOT, AKIN_F32, err));
    }
    return AKIN_OK;
}

static akin_status allocate_piece(akin_model_builder *self, const akin_field_list *fields,
                                  akin_error *err) {
    size_t row_bytes = akin_field_offset(fields, fields->count);
    size_t share_bytes = AKIN_MAX_FIELDS * sizeof *self->shares;
    self->most_rows =
        akin_min(MOST_PIECE_ROWS, AKIN_MODEL_BUILDER_BYTES / (row_bytes + share_bytes));
    self->folded = malloc(self->most_rows * row_bytes);
    self->shares = malloc(self->most_rows * share_bytes);
    if (!self->folded || !self->shares)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory to fold a model");
    self->step.vectors.count = fields->count;
    for (size_t i = 0; i < fields->count; i++)
        self->step.vectors.of[i] =
            (akin_input){AKIN_F32, 0, fields->of[i].dim,
                         akin_buffer_at(akin_on_host(self->folded),
                                        self->most_rows * akin_field_offset(fields, i))};
    return AKIN_OK;
}

akin_status akin_model_builder_start(akin_model_builder *builder, akin_catalog *catalog,
                                     const char *name, akin_error *err) {
    akin_model_name own;
    akin_spec spec = {0};
    AKIN_TRY(akin_name_model(name, &own, err));
    AKIN_TRY(make_spec(builder, &spec, err));
    akin_status status = akin_catalog_check_free(catalog, own.text, err);
    if (status == AKIN_EXISTS)
        return akin_fail(err, status,
                         "a model named \"%s\" exists; drop it first, or use another name", name);
    AKIN_TRY(status);
    AKIN_TRY(allocate_piece(builder, &spec.fields, err));
    AKIN_TRY(akin_transaction_begin(catalog, own.text, &spec, &builder->transaction, err));
    status = akin_change_new(AKIN_UPSERT, builder->gate.dim, &catalog->resources->budget,
                             &builder->step.change, err);
    if (status != AKIN_OK) {
        akin_transaction_abort(builder->transaction);
        return status;
    }
    builder->loop_tasks = &catalog->resources->loop_tasks;
    builder->step.produce = produce;
    builder->step.commits = true;
    akin_transaction_run(builder->transaction, &builder->step);
    return AKIN_OK;
}

void akin_model_builder_destroy(akin_model_builder *builder) {
    free(builder->folded);
    free(builder->shares);
}
