#include "client/lib/vectors.h"

#include "client/json/scan.h"
#include "client/lib/arguments.h"
#include "protocol/tensor.h"

akin_status akin__vectors_of_matrix(const akin_matrix *matrix, akin__vectors *out,
                                    akin_error *err) {
    AKIN_TRY(akin__check_matrix(matrix, err));
    *out = (akin__vectors){.count = 1, .of[0] = *matrix};
    return AKIN_OK;
}

static akin_status check_count(const void *array, size_t count, const char *what, akin_error *err) {
    if (array && count >= 1 && count <= AKIN_MAX_FIELDS)
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID, "there must be 1 to %d %s", AKIN_MAX_FIELDS, what);
}

static akin_status check_rows(const akin__vectors *vectors, const char *what, akin_error *err) {
    for (size_t i = 1; i < vectors->count; i++)
        if (vectors->of[i].rows != vectors->of[0].rows)
            return akin_fail(err, AKIN_INVALID,
                             "%s %zu has %zu rows, but %s 0 has %zu; they must match row for row",
                             what, i, vectors->of[i].rows, what, vectors->of[0].rows);
    return AKIN_OK;
}

akin_status akin__vectors_of_fields(const akin_field_vectors *fields, size_t count,
                                    akin__vectors *out, akin_error *err) {
    AKIN_TRY(check_count(fields, count, "fields", err));
    *out = (akin__vectors){.count = count};
    for (size_t i = 0; i < count; i++) {
        AKIN_TRY(akin__check_name(fields[i].name, err));
        AKIN_TRY(akin__check_matrix(&fields[i].vectors, err));
        out->of[i] = fields[i].vectors;
        out->names[i] = fields[i].name;
        out->present[i] = fields[i].present;
    }
    return check_rows(out, "field", err);
}

akin_status akin__vectors_of_inputs(const char *model, const akin_matrix *inputs, size_t count,
                                    akin__vectors *out, akin_error *err) {
    AKIN_TRY(akin__check_name(model, err));
    AKIN_TRY(check_count(inputs, count, "inputs", err));
    *out = (akin__vectors){.count = count, .model = model};
    for (size_t i = 0; i < count; i++) {
        AKIN_TRY(akin__check_wide_matrix(
            &inputs[i], (count == 1 ? AKIN_MAX_FIELDS : 1) * (size_t)AKIN_MAX_DIM, err));
        out->of[i] = inputs[i];
    }
    return check_rows(out, "input", err);
}

size_t akin__vectors_row_bytes(const akin__vectors *vectors) {
    size_t bytes = 0;
    for (size_t i = 0; i < vectors->count; i++)
        bytes += akin__row_bytes(&vectors->of[i]) + (vectors->present[i] != NULL);
    return bytes;
}

akin__vectors akin__vectors_slice(const akin__vectors *vectors, size_t first, size_t rows) {
    akin__vectors part = *vectors;
    for (size_t i = 0; i < part.count; i++) {
        part.of[i].rows = rows;
        if (first)
            part.of[i].data =
                (const uint8_t *)part.of[i].data + first * akin__row_bytes(&part.of[i]);
        if (part.present[i])
            part.present[i] += first;
    }
    return part;
}

akin_status akin__stage_vectors(akin_client *client, akin__call *call, const akin__vectors *vectors,
                                akin__staged *out, akin_error *err) {
    call->runs_kernels = akin__vectors_is_chain(vectors);
    return akin__stage_all(client, call, vectors->of, vectors->count, out, err);
}

static void put_step(akin_writer *request, const akin_chain_step *step) {
    akin_open_map(request, NULL);
    akin_put_text(request, "kernel", step->kernel);
    if (step->inputs) {
        akin_open_array(request, "inputs");
        for (size_t i = 0; i < step->input_count; i++)
            akin_put_int(request, NULL, step->inputs[i]);
        akin_close_container(request);
    }
    /* The text has been checked, so only the writer can fail, and that shows when it ends. */
    if (step->params && akin_json_copy_map(step->params, request, "params", NULL) != AKIN_OK)
        request->failed = true;
    akin_close_container(request);
}

void akin__put_chain(akin_writer *request, const akin_chain *chain, const akin__staged *staged) {
    akin_open_array(request, "inputs");
    for (size_t i = 0; i < chain->input_count; i++) {
        const akin_array *input = &chain->inputs[i];
        akin_open_tensor(request, NULL, input->type, input->shape, input->rank);
        akin__put_place(request, &staged[i]);
        akin_close_container(request);
    }
    akin_close_container(request);
    akin_open_array(request, "chain");
    for (size_t i = 0; i < chain->step_count; i++)
        put_step(request, &chain->steps[i]);
    akin_close_container(request);
}

void akin__put_vectors(akin_writer *request, const char *key, const akin__vectors *vectors,
                       const akin__staged *staged) {
    if (akin__vectors_is_chain(vectors)) {
        akin__put_chain(request, &vectors->chain, staged);
        return;
    }
    bool several = vectors->model || vectors->names[0];
    if (vectors->model) {
        akin_put_text(request, "model", vectors->model);
        akin_open_array(request, "inputs");
    } else if (several) {
        akin_open_map(request, "fields");
    }
    for (size_t i = 0; i < vectors->count; i++) {
        size_t rows = vectors->of[i].rows;
        akin__open_staged(request, several ? vectors->names[i] : key, &staged[i]);
        void *to = vectors->present[i] ? akin_put_bin(request, "present", rows) : NULL;
        if (to)
            memcpy(to, vectors->present[i], rows);
        if (to && vectors->kept_fields >> i & 1)
            akin_put_bool(request, "keep", true);
        akin_close_container(request);
    }
    if (several)
        akin_close_container(request);
}
