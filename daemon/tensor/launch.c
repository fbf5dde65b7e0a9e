/* Applies a manifest to one call, which gives the result's shape and everything that a launch
 * needs. */
#include "daemon/tensor/expression.h"
#include "daemon/tensor/manifest.h"
#include "kernels/tensor/scalar.h"
#include "protocol/common.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

typedef struct {
    const akin_manifest *manifest;
    const akin_call *call;
    akin_type type;
    akin_names names;
    akin_shape runs[AKIN_MOST_NAMES];        /* The sizes that each name stands for. */
    akin_var inputs[AKIN_MOST_OPERANDS + 1]; /* The last is the output. */
} binding;

static akin_word word_of(const char *text) {
    return (akin_word){text, strlen(text)};
}

/* A run, such as rows..., stands for any number of sizes, and counts as their product. */
static bool is_run(const char *size) {
    akin_word name = akin_leading_name(size);
    return name.length && strcmp(size + name.length, "...") == 0;
}

static bool is_name(const char *size) {
    return is_run(size) || !size[akin_leading_name(size).length];
}

static void bind(binding *self, akin_word name, int64_t value, akin_shape run) {
    self->runs[self->names.count] = run;
    akin_names_add(&self->names, name, value);
}

static void bind_number(binding *self, akin_word name, int64_t value) {
    bind(self, name, value, (akin_shape){1, {(size_t)value}});
}

static void bind_params(binding *self) {
    const akin_param_def *params = self->manifest->def.params;
    bind_number(self, word_of("bytes"), (int64_t)akin_type_size(self->type));
    for (size_t i = 0; params[i].name; i++)
        if (params[i].kind != AKIN_PARAM_NUMBER)
            bind_number(self, word_of(params[i].name), self->call->values[i].integers[0]);
}

static akin_status shape_of(const binding *self, const akin_form *form, akin_shape *out,
                            akin_error *err) {
    *out = (akin_shape){0};
    for (size_t i = 0; i < form->sizes.count; i++) {
        const char *size = form->sizes.of[i];
        size_t index = akin_names_find(&self->names, akin_leading_name(size));
        akin_shape run = {.rank = 1};
        int64_t value = 0;
        if (is_run(size) && index == AKIN_MOST_NAMES)
            return akin_fail(err, AKIN_INVALID, "nothing gives the sizes %s", size);
        if (is_run(size)) {
            run = self->runs[index];
        } else {
            AKIN_TRY(akin_evaluate(size, &self->names, &value, err));
            run.of[0] = (size_t)value;
        }
        if (value < 0)
            return akin_fail(err, AKIN_INVALID, "the size %s would be %" PRId64, size, value);
        if (out->rank + run.rank > AKIN_MAX_RANK)
            return akin_fail(err, AKIN_LIMIT, "a tensor would have over %d sizes", AKIN_MAX_RANK);
        memcpy(out->of + out->rank, run.of, run.rank * sizeof *run.of);
        out->rank += run.rank;
    }
    return AKIN_OK;
}

/* A name takes its value where it first stands alone. Returns false if the ranks cannot agree. */
static bool bind_sizes(binding *self, const akin_form *form, const akin_shape *shape) {
    size_t spare = shape->rank + 1 - form->sizes.count, axis = 0;
    if (shape->rank + 1 < form->sizes.count)
        return false;
    for (size_t i = 0; i < form->sizes.count; i++) {
        const char *size = form->sizes.of[i];
        akin_shape run = {.rank = is_run(size) ? spare : 1};
        spare = is_run(size) ? 1 : spare;
        if (axis + run.rank > shape->rank)
            return false;
        memcpy(run.of, shape->of + axis, run.rank * sizeof *run.of);
        axis += run.rank;
        akin_word name = akin_leading_name(size);
        if (is_name(size) && akin_names_find(&self->names, name) == AKIN_MOST_NAMES)
            bind(self, name, (int64_t)akin_shape_values(&run), run);
    }
    return axis == shape->rank;
}

/* Returns the type of the first input that has T, if the module takes it. */
static akin_type choose_type(const akin_manifest *manifest, const akin_call *call) {
    size_t first = 0;
    while (first < call->count && manifest->inputs[first].type != AKIN_OWN_TYPE)
        first++;
    return first < call->count && manifest->def.types & AKIN_TYPE_BIT(call->inputs[first].type)
               ? call->inputs[first].type
               : manifest->first_type;
}

static akin_type type_of(const binding *self, const akin_form *form) {
    return form->type == AKIN_OWN_TYPE ? self->type : form->type;
}

static akin_status take_input(binding *self, size_t index, akin_error *err) {
    const akin_form *form = &self->manifest->inputs[index];
    const akin_input_def *operand = &self->manifest->def.inputs[index];
    akin_var given = self->call->inputs[index];
    akin_type type = type_of(self, form);
    akin_shape wanted;
    AKIN_TRY(shape_of(self, form, &wanted, err));
    if (!akin_shapes_agree(&wanted, &given.shape))
        return akin_fail(err, AKIN_INVALID, "%s is %s, but must be %s, which is %s here",
                         operand->name, akin_describe_shape(&given.shape).text, operand->shape,
                         akin_describe_shape(&wanted).text);
    bool converts = AKIN_TYPE_BIT(type) & (AKIN_REAL_TYPES | AKIN_HALF_TYPES) &&
                    !akin_type_is_complex(given.type);
    if (given.type != type && !converts)
        return akin_fail(err, AKIN_INVALID, "%s is %s, but must be %s; cast it first",
                         operand->name, akin_type_name(given.type), akin_type_name(type));
    self->inputs[index] = akin_convert(self->call->program, given, type);
    return AKIN_OK;
}

static akin_status take_inputs(binding *self, akin_error *err) {
    const akin_manifest *manifest = self->manifest;
    const akin_call *call = self->call;
    for (size_t i = 0; i < call->count; i++)
        if (!bind_sizes(self, &manifest->inputs[i], &call->inputs[i].shape))
            return akin_fail(
                err, AKIN_INVALID, "%s is %s, but must be %s", manifest->def.inputs[i].name,
                akin_describe_shape(&call->inputs[i].shape).text, manifest->def.inputs[i].shape);
    for (size_t i = 0; i < call->count; i++)
        AKIN_TRY(take_input(self, i, err));
    for (size_t i = 0; i < manifest->requirements.count; i++) {
        int64_t holds;
        AKIN_TRY(akin_evaluate(manifest->requirements.of[i], &self->names, &holds, err));
        if (!holds)
            return akin_fail(err, AKIN_INVALID, "it requires %s", manifest->requirements.of[i]);
    }
    return AKIN_OK;
}

/* The host is little-endian, so a narrow value begins its 64 bits. */
static akin_status pass(const binding *self, const akin_argument *argument, uint64_t *out,
                        akin_error *err) {
    const akin_kernel_def *def = &self->manifest->def;
    size_t param = akin_kernel_find_param(def, argument->value);
    bool is_float = argument->passing >= AKIN_PASS_F32;
    int64_t value = 0;
    if (argument->passing == AKIN_PASS_TENSOR) {
        *out = self->inputs[argument->input].at;
        return AKIN_OK;
    }
    if (!is_float || param == AKIN_MOST_PARAMS)
        AKIN_TRY(akin_evaluate(argument->value, &self->names, &value, err));
    if (argument->passing == AKIN_PASS_I32 && value != (int32_t)value)
        return akin_fail(err, AKIN_LIMIT, "the argument %s would be %" PRId64 ", which is no i32",
                         argument->value, value);
    double number = param < AKIN_MOST_PARAMS ? self->call->values[param].number : (double)value;
    bool is_narrow = argument->passing == AKIN_PASS_F32 ||
                     (argument->passing == AKIN_PASS_OWN && self->type == AKIN_F32);
    if (is_float && !is_narrow)
        memcpy(out, &number, sizeof number);
    else
        *out = is_float ? akin_float_bits((float)number) : (uint64_t)value;
    return AKIN_OK;
}

static akin_status size_launch(binding *self, akin_module_launch *launch, akin_error *err) {
    const akin_manifest *manifest = self->manifest;
    const char *across = manifest->threads ? manifest->threads : manifest->blocks;
    size_t index = self->names.count;
    bind_number(self, word_of("block"), 0);
    for (size_t i = 0; i < AKIN_BLOCK_CHOICES; i++) {
        int64_t count, shared;
        size_t block = manifest->block ? manifest->block : akin_block_choice(i);
        self->names.of[index].value = (int64_t)block;
        AKIN_TRY(akin_evaluate(across, &self->names, &count, err));
        AKIN_TRY(akin_evaluate(manifest->shared, &self->names, &shared, err));
        size_t blocks = manifest->threads ? akin_ceil_div((size_t)count, block) : (size_t)count;
        if (count < 0 || blocks > INT32_MAX || shared < 0)
            return akin_fail(err, AKIN_LIMIT,
                             "it cannot be started: %s is %" PRId64 ", and shared is %" PRId64,
                             across, count, shared);
        launch->sizes[i] = (akin_launch_size){blocks, block, (size_t)shared};
    }
    return AKIN_OK;
}

/* Only numbers and these names reach the compiler, so a client has no way to supply code. */
static akin_status write_key(const binding *self, akin_variant_key *key, akin_error *err) {
    static const char *const c_types[] = {
        [AKIN_F32] = "float",          [AKIN_F64] = "double",       [AKIN_F16] = "__half",
        [AKIN_BF16] = "__nv_bfloat16", [AKIN_F8] = "__nv_fp8_e4m3", [AKIN_I8] = "signed char",
        [AKIN_U8] = "unsigned char",   [AKIN_I64] = "long long",    [AKIN_BOOL] = "bool",
        [AKIN_C64] = "float2",         [AKIN_C128] = "double2",
    };
    const akin_items *specialised = &self->manifest->specialised;
    char *at = key->defines, *end = at + sizeof key->defines;
    *key = (akin_variant_key){.type = self->type};
    if (self->manifest->is_source)
        at += snprintf(at, (size_t)(end - at), "AKIN_T=%s\n", c_types[self->type]);
    for (size_t i = 0; i < specialised->count; i++) {
        size_t index = akin_names_find(&self->names, word_of(specialised->of[i]));
        if (index == AKIN_MOST_NAMES)
            return akin_fail(err, AKIN_INVALID,
                             "specialise names %s, which is neither a size of an input nor an "
                             "integer parameter",
                             specialised->of[i]);
        char *start = at;
        at += snprintf(at, (size_t)(end - at), "AKIN_%s=%" PRId64 "\n", specialised->of[i],
                       self->names.of[index].value);
        for (; start < at; start++)
            *start = (char)toupper((unsigned char)*start);
    }
    return AKIN_OK;
}

akin_status akin_manifest_apply(const akin_manifest *manifest, const akin_call *call,
                                akin_var *result, akin_variant_key *key, akin_module_launch *launch,
                                akin_error *err) {
    binding self = {manifest, call, .type = choose_type(manifest, call)};
    akin_shape shape;
    bind_params(&self);
    AKIN_TRY(take_inputs(&self, err));
    AKIN_TRY(shape_of(&self, &manifest->output, &shape, err));
    *result = akin_program_var(call->program, type_of(&self, &manifest->output), shape);
    self.inputs[AKIN_MOST_OPERANDS] = *result;
    *launch = (akin_module_launch){.count = (uint32_t)manifest->argument_count};
    for (size_t i = 0; i < manifest->argument_count; i++) {
        AKIN_TRY(pass(&self, &manifest->arguments[i], &launch->values[i], err));
        launch->tensors |= (uint32_t)(manifest->arguments[i].passing == AKIN_PASS_TENSOR) << i;
    }
    AKIN_TRY(write_key(&self, key, err));
    return size_launch(&self, launch, err);
}

static akin_status take_example_item(binding *self, akin_call *call, const char *item,
                                     akin_error *err) {
    akin_word name = akin_leading_name(item);
    const char *value = item + name.length + strspn(item + name.length, " ");
    if (!name.length || *value++ != '=')
        return akin_fail(err, AKIN_INVALID, "\"%s\" must be such as cols=1024", item);
    char text[AKIN_INI_LINE_BYTES];
    snprintf(text, sizeof text, "%.*s", (int)name.length, name.text);
    size_t param = akin_kernel_find_param(call->def, text);
    if (param < AKIN_MOST_PARAMS)
        return akin_param_from_text(&call->def->params[param], value, &call->values[param], err);
    int64_t size;
    AKIN_TRY(akin_evaluate(value, &self->names, &size, err));
    bind_number(self, name, size);
    return AKIN_OK;
}

akin_status akin_manifest_example(const akin_manifest *manifest, akin_type type, akin_call *call,
                                  akin_error *err) {
    binding self = {manifest, call, .type = type};
    for (size_t i = 0; i < manifest->example.count; i++)
        AKIN_TRY(take_example_item(&self, call, manifest->example.of[i], err));
    AKIN_TRY(akin_call_fill_in_defaults(call, err));
    bind_params(&self);
    call->count = akin_kernel_operands(call->def);
    for (size_t i = 0; i < call->count; i++) {
        akin_shape shape;
        AKIN_TRY(shape_of(&self, &manifest->inputs[i], &shape, err));
        call->inputs[i] =
            akin_program_var(call->program, type_of(&self, &manifest->inputs[i]), shape);
    }
    return AKIN_OK;
}
