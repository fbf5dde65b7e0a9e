/* The names and sizes of value types and metrics. */
#include "akin_types.h"
#include "protocol/common.h"

#include <string.h>

static const struct {
    const char *name;
    size_t size;
} types[] = {
    [AKIN_TYPE_DEFAULT] = {"unknown", 0},
    [AKIN_F32] = {"f32", 4},
    [AKIN_F16] = {"f16", 2},
    [AKIN_BF16] = {"bf16", 2},
    [AKIN_F8] = {"f8", 1},
    [AKIN_I8] = {"i8", 1},
    [AKIN_U8] = {"u8", 1},
    [AKIN_F64] = {"f64", 8},
    [AKIN_I64] = {"i64", 8},
    [AKIN_BOOL] = {"bool", 1},
    [AKIN_C64] = {"c64", 8},
    [AKIN_C128] = {"c128", 16},
};

static const char *const metrics[] = {
    [AKIN_METRIC_DEFAULT] = "unknown",
    [AKIN_COSINE] = "cosine",
    [AKIN_DOT] = "dot",
    [AKIN_L2] = "l2",
};

const char *akin_type_name(akin_type type) {
    return types[(size_t)type < AKIN_COUNT(types) ? type : AKIN_TYPE_DEFAULT].name;
}

size_t akin_type_size(akin_type type) {
    return (size_t)type < AKIN_COUNT(types) ? types[type].size : 0;
}

akin_type akin_type_from_name(const char *name) {
    for (size_t i = 0; name && i < AKIN_COUNT(types); i++)
        if (strcmp(name, types[i].name) == 0)
            return (akin_type)i;
    return AKIN_TYPE_DEFAULT;
}

const char *akin_metric_name(akin_metric metric) {
    return metrics[(size_t)metric < AKIN_COUNT(metrics) ? metric : AKIN_METRIC_DEFAULT];
}

akin_metric akin_metric_from_name(const char *name) {
    for (size_t i = 0; name && i < AKIN_COUNT(metrics); i++)
        if (strcmp(name, metrics[i]) == 0)
            return (akin_metric)i;
    return AKIN_METRIC_DEFAULT;
}
