#include "daemon/tensor/manifest.h"

#include "daemon/tensor/expression.h"
#include "protocol/common.h"
#include "protocol/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

/* No key is kept more than twice, and none repeats without limit. */
static char *keep(akin_manifest *self, const char *text) {
    char *kept = self->text + self->used;
    snprintf(kept, akin_min(AKIN_INI_LINE_BYTES, sizeof self->text - self->used), "%s", text);
    self->used = akin_min(self->used + strlen(kept) + 1, sizeof self->text - 1);
    return kept;
}

static char *trim(char *text) {
    size_t length = strlen(text);
    while (length && strchr(" \t", text[length - 1]))
        text[--length] = 0;
    return text + strspn(text, " \t");
}

/* Ends the text at `sign`, and returns what follows, or NULL if there is no such sign. */
static char *cut_at(char *text, char sign) {
    char *rest = strchr(text, sign);
    if (rest)
        *rest++ = 0;
    trim(text);
    return rest ? trim(rest) : NULL;
}

/* Splits a list at the commas that are not within brackets. */
static akin_status split(char *text, size_t most, akin_items *out, akin_error *err) {
    char *item = text = trim(text);
    out->count = 0;
    for (int depth = 0, is_last = !*text; !is_last; text++) {
        depth += (*text == '(') - (*text == ')');
        is_last = !*text;
        if (!is_last && (*text != ',' || depth))
            continue;
        if (out->count == most)
            return akin_fail(err, AKIN_INVALID, "this list may have at most %zu items", most);
        *text = 0;
        out->of[out->count] = trim(item);
        if (!*out->of[out->count++])
            return akin_fail(err, AKIN_INVALID, "item %zu of the list is empty", out->count);
        item = text + 1;
    }
    return AKIN_OK;
}

static akin_status check_name(const akin_manifest *self, const char *name, akin_error *err) {
    static const char *const reserved[] = {"output", "block", "bytes", "T"};
    bool is_taken = akin_kernel_find_param(&self->def, name) < AKIN_MOST_PARAMS;
    for (const akin_input_def *input = self->def.inputs; input->name; input++)
        is_taken |= strcmp(input->name, name) == 0;
    for (size_t i = 0; i < AKIN_COUNT(reserved); i++)
        is_taken |= strcmp(reserved[i], name) == 0;
    if (!*name || name[akin_leading_name(name).length] || strlen(name) > AKIN_LONGEST_NAME)
        return akin_fail(err, AKIN_INVALID, "\"%s\" is no name: use letters, digits and _", name);
    return is_taken ? akin_fail(err, AKIN_INVALID, "the name %s is taken", name) : AKIN_OK;
}

static akin_status read_type(const char *name, akin_type *out, akin_error *err) {
    *out = akin_type_from_name(name);
    if (*out == AKIN_TYPE_DEFAULT)
        return akin_fail(err, AKIN_INVALID, "\"%s\" is no type; use " AKIN_KERNEL_TYPES, name);
    return AKIN_OK;
}

static akin_status read_form(char *text, akin_form *out, akin_error *err) {
    char *sizes = cut_at(text, '['), *after = sizes ? cut_at(sizes, ']') : NULL;
    if (!after || *after)
        return akin_fail(err, AKIN_INVALID, "expected a type and sizes, such as T[rows..., cols]");
    if (strcmp(text, "T") != 0)
        AKIN_TRY(read_type(text, &out->type, err));
    return split(sizes, AKIN_MAX_RANK, &out->sizes, err);
}

static akin_status read_input(akin_manifest *self, char *value, akin_error *err) {
    size_t count = akin_kernel_operands(&self->def);
    char *form = cut_at(value, ':');
    if (count == AKIN_MOST_OPERANDS || !form)
        return akin_fail(err, AKIN_INVALID,
                         "expected up to %d inputs, each such as input = x: T[rows..., cols]",
                         AKIN_MOST_OPERANDS);
    AKIN_TRY(check_name(self, value, err));
    self->def.inputs[count] = (akin_input_def){value, keep(self, form), false};
    return read_form(form, &self->inputs[count], err);
}

static akin_status read_output(akin_manifest *self, char *value, akin_error *err) {
    self->def.output = keep(self, value);
    return read_form(value, &self->output, err);
}

static akin_status read_param(akin_manifest *self, char *value, akin_error *err) {
    akin_param_def *param = self->def.params;
    while (param->name)
        param++;
    char *kind = cut_at(value, ':'), *preset = kind ? cut_at(kind, '=') : NULL;
    akin_param_def read = {value, AKIN_PARAM_NUMBER, preset, .required = !preset};
    while (kind && read.kind < AKIN_PARAM_SIZES &&
           strcmp(kind, akin_param_kind_name(read.kind)) != 0)
        read.kind++;
    if (param == self->def.params + AKIN_MOST_PARAMS || !kind || read.kind == AKIN_PARAM_SIZES)
        return akin_fail(err, AKIN_INVALID,
                         "expected up to %d parameters, each a number, integer or switch, such as "
                         "param = eps: number = 1e-6",
                         AKIN_MOST_PARAMS);
    AKIN_TRY(check_name(self, value, err));
    *param = read;
    return preset ? akin_param_from_text(param, preset, &(akin_param_value){0}, err) : AKIN_OK;
}

static akin_status read_types(akin_manifest *self, char *value, akin_error *err) {
    akin_items names;
    AKIN_TRY(split(value, AKIN_MOST_ITEMS, &names, err));
    for (size_t i = names.count; i--;) {
        AKIN_TRY(read_type(names.of[i], &self->first_type, err));
        self->def.types |= AKIN_TYPE_BIT(self->first_type);
    }
    return AKIN_OK;
}

static akin_status read_arguments(akin_manifest *self, char *value, akin_error *err) {
    static const char *const prefixes[] = {[AKIN_PASS_I32] = "i32 ",
                                           [AKIN_PASS_I64] = "i64 ",
                                           [AKIN_PASS_F32] = "f32 ",
                                           [AKIN_PASS_F64] = "f64 ",
                                           [AKIN_PASS_OWN] = "T "};
    akin_items items;
    AKIN_TRY(split(value, AKIN_MOST_ARGUMENTS - self->argument_count, &items, err));
    for (size_t i = 0; i < items.count; i++) {
        akin_argument *argument = &self->arguments[self->argument_count++];
        argument->value = items.of[i];
        for (akin_passing passing = AKIN_PASS_I32; passing <= AKIN_PASS_OWN; passing++) {
            const char *rest = items.of[i] + strcspn(items.of[i], " ");
            if (strncmp(items.of[i], prefixes[passing], strlen(prefixes[passing])) == 0)
                *argument = (akin_argument){passing, .value = rest + strspn(rest, " ")};
        }
    }
    return AKIN_OK;
}

static akin_status read_requirement(akin_manifest *self, char *value, akin_error *err) {
    enum { MOST = 8 };
    if (self->requirements.count == MOST)
        return akin_fail(err, AKIN_INVALID, "there may be at most %d of require", MOST);
    self->requirements.of[self->requirements.count++] = value;
    return AKIN_OK;
}

static akin_status read_block(akin_manifest *self, char *value, akin_error *err) {
    char *end;
    self->block = strtoul(value, &end, 10);
    if (strcmp(value, "auto") != 0 && (*end || self->block < 1 || self->block > 1024))
        return akin_fail(err, AKIN_INVALID, "block must be auto, or a number from 1 to 1024");
    return AKIN_OK;
}

#define AT(member) .at = offsetof(akin_manifest, member)

static const struct {
    const char *key;
    akin_status (*read)(akin_manifest *self, char *value, akin_error *err);
    size_t at;            /* Where the value goes, if there is no `read` function. */
    const char *no, *yes; /* The words of a switch. Any other value is a list, or text. */
    bool is_list, is_required, repeats;
} keys[] = {
    {"summary", AT(def.summary)},
    {"code", AT(code), .is_required = true},
    {"entry", AT(entry)},
    {"types", .read = read_types},
    {"input", read_input, .repeats = true},
    {"output", read_output, .is_required = true},
    {"param", read_param, .repeats = true},
    {"require", read_requirement, .repeats = true},
    {"arguments", read_arguments, .is_required = true, .repeats = true},
    {"threads", AT(threads)},
    {"blocks", AT(blocks)},
    {"block", .read = read_block},
    {"shared", AT(shared)},
    {"limit", AT(def.is_compute_bound), .no = "memory", .yes = "compute"},
    {"tensor_cores", AT(def.uses_tensor_cores), .no = "false", .yes = "true"},
    {"specialise", AT(specialised), .is_list = true},
    {"example", AT(example), .is_list = true, .is_required = true},
};

static akin_status take(void *context, const char *key, const char *value, akin_error *err) {
    akin_manifest *self = context;
    size_t i = 0;
    while (i < AKIN_COUNT(keys) && strcmp(keys[i].key, key) != 0)
        i++;
    if (i == AKIN_COUNT(keys))
        return akin_fail(err, AKIN_INVALID, "unknown key \"%s\"; docs/modules.md lists them%s", key,
                         strchr(key, '.') ? ", and a manifest has no sections" : "");
    if (self->seen >> i & 1 && !keys[i].repeats)
        return akin_fail(err, AKIN_INVALID, "%s is given twice", key);
    if (!*value || !akin_text_is_utf8(value, strlen(value)))
        return akin_fail(err, AKIN_INVALID, "%s needs a value, in UTF-8", key);
    self->seen |= 1u << i;
    char *kept = keep(self, value);
    akin_text_defuse(kept);
    if (keys[i].read)
        return keys[i].read(self, kept, err);
    void *member = (char *)self + keys[i].at;
    if (keys[i].is_list)
        return split(kept, AKIN_MOST_ITEMS, member, err);
    if (!keys[i].yes)
        *(const char **)member = kept;
    else if (strcmp(kept, keys[i].yes) == 0)
        *(bool *)member = true;
    else if (strcmp(kept, keys[i].no) != 0)
        return akin_fail(err, AKIN_INVALID, "\"%s\" must be %s or %s", kept, keys[i].no,
                         keys[i].yes);
    return AKIN_OK;
}

static akin_status resolve_argument(const akin_manifest *self, akin_argument *argument,
                                    akin_error *err) {
    if (argument->passing == AKIN_PASS_OWN && self->def.types & ~AKIN_REAL_TYPES)
        return akin_fail(err, AKIN_INVALID, "the argument T %s needs types of f32 and f64 alone",
                         argument->value);
    argument->input = AKIN_MOST_OPERANDS;
    if (argument->passing != AKIN_PASS_TENSOR || strcmp(argument->value, "output") == 0)
        return AKIN_OK;
    for (argument->input = 0; self->def.inputs[argument->input].name; argument->input++)
        if (strcmp(self->def.inputs[argument->input].name, argument->value) == 0)
            return AKIN_OK;
    return akin_fail(err, AKIN_INVALID,
                     "the argument \"%s\" is neither output nor an input; a number needs one of "
                     "i32, i64, f32, f64 and T before it",
                     argument->value);
}

static akin_status check_sizes(const akin_manifest *self, akin_error *err) {
    for (size_t i = 0; self->def.inputs[i].name; i++) {
        for (size_t j = 0; j < self->inputs[i].sizes.count; j++) {
            const char *size = self->inputs[i].sizes.of[j];
            if (!strcmp(size, "block") || !strcmp(size, "block...") || !strcmp(size, "bytes") ||
                !strcmp(size, "bytes..."))
                return akin_fail(err, AKIN_INVALID, "no size may be named block or bytes");
        }
    }
    for (size_t i = 0; i < self->specialised.count; i++) {
        const char *name = self->specialised.of[i];
        bool clashes = strcasecmp(name, "t") == 0;
        for (size_t j = 0; j < i; j++)
            clashes |= strcasecmp(name, self->specialised.of[j]) == 0;
        if (clashes)
            return akin_fail(err, AKIN_INVALID, "specialise would define the macro for %s twice",
                             name);
    }
    return AKIN_OK;
}

static akin_status check_whole(akin_manifest *self, akin_error *err) {
    for (size_t i = 0; i < AKIN_COUNT(keys); i++)
        if (keys[i].is_required && !(self->seen >> i & 1))
            return akin_fail(err, AKIN_INVALID, "the manifest lacks the key %s", keys[i].key);
    if (!self->threads == !self->blocks)
        return akin_fail(err, AKIN_INVALID, "the manifest needs either threads or blocks");
    if (!self->def.types)
        self->def.types = AKIN_TYPE_BIT(self->first_type = AKIN_F32);
    const char *suffix = strrchr(self->code, '.');
    self->is_source = suffix && strcmp(suffix, ".cu") == 0;
    if (self->specialised.count && !self->is_source)
        return akin_fail(err, AKIN_INVALID,
                         "specialise needs code that is CUDA source, in a .cu file");
    bool passes_output = false;
    for (akin_argument *next = self->arguments; next < self->arguments + self->argument_count;
         next++) {
        AKIN_TRY(resolve_argument(self, next, err));
        passes_output |= next->passing == AKIN_PASS_TENSOR && next->input == AKIN_MOST_OPERANDS;
    }
    return passes_output ? check_sizes(self, err)
                         : akin_fail(err, AKIN_INVALID, "the arguments lack output");
}

akin_status akin_manifest_read(const char *path, const char *name, akin_manifest *out,
                               akin_error *err) {
    out->entry = out->def.name = keep(out, name);
    out->def.summary = "";
    out->shared = "0";
    AKIN_TRY(akin_ini_read(path, "the manifest", take, out, err));
    return check_whole(out, err);
}

akin_signature akin_manifest_signature(const akin_manifest *manifest, akin_type type) {
    akin_signature signature = {.count = manifest->argument_count};
    const char *entry = manifest->entry, *hole = strstr(entry, "{T}");
    snprintf(signature.entry, sizeof signature.entry, "%.*s%s%s",
             (int)(hole ? (size_t)(hole - entry) : strlen(entry)), entry,
             hole ? akin_type_name(type) : "", hole ? hole + strlen("{T}") : "");
    for (size_t i = 0; i < signature.count; i++) {
        akin_passing passing = manifest->arguments[i].passing;
        bool is_narrow = passing == AKIN_PASS_I32 || passing == AKIN_PASS_F32 ||
                         (passing == AKIN_PASS_OWN && type == AKIN_F32);
        signature.sizes[i] = is_narrow ? 4 : 8;
        signature.kinds[i] = passing >= AKIN_PASS_F32 ? AKIN_FLOATING : AKIN_WHOLE;
    }
    return signature;
}
