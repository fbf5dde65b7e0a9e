/* The CUDA back end's row of the table. A build without nvcc has it too, so that it accepts the
 * same config files and checks the same modules. */
#include "daemon/backends/cuda/backend.h"
#include "daemon/backends/cuda/image.h"

#define AT(member) offsetof(akin_cuda_options, member)

static const akin_setting settings[] = {
    {"cuda.device", "0", AKIN_SETTING_COUNT, AT(device), 0, 1023, NULL},
    {"cuda.pool_start", "0", AKIN_SETTING_BYTES, AT(pool_start), 0, AKIN_ANY_SIZE, NULL},
    {"cuda.pool_keep", "0", AKIN_SETTING_BYTES, AT(pool_keep), 0, AKIN_ANY_SIZE, NULL},
    {"cuda.screen", "auto", AKIN_SETTING_CHOICE, AT(screen), .choices = "auto, hopper, portable"},
    {"cuda.code", "auto", AKIN_SETTING_CHOICE, AT(code), .choices = "auto, ptx"},
    {"cuda.float64", "auto", AKIN_SETTING_CHOICE, AT(float64), .choices = "auto, slow"},
    {"cuda.graphs", "true", AKIN_SETTING_SWITCH, AT(graphs), .choices = "false, true"},
    {"cuda.poll_ms", "50", AKIN_SETTING_COUNT, AT(poll_milliseconds), 0, 60000, NULL},
    {"cuda.share", "100", AKIN_SETTING_COUNT, AT(share), 1, 100, NULL},
    {"cuda.background_share", "100", AKIN_SETTING_COUNT, AT(background_share), 1, 100, NULL},
    {0},
};

static akin_status open_backend(const void *options, size_t memory_limit, akin_backend **out,
                                akin_error *err) {
    akin_cuda_options own = *(const akin_cuda_options *)options;
    own.memory_limit = memory_limit;
    return akin_cuda_open(&own, out, err);
}

static akin_status check_module(akin_blob code, const akin_signature *signature, akin_error *err) {
    return akin_image_check(code, 0, 0, signature, &(akin_code){0}, err);
}

const akin_backend_type akin_cuda_type = {settings, open_backend, .check_module = check_module};
