/* Drivers of other releases than the toolkit's, and the libraries that lie beside them. */
#include "daemon/backends/cuda/backend.h"
#include "daemon/backends/cuda/pool.h"
#include "daemon/backends/cuda/tensor/toolchain.h"
#include "protocol/common.h"
#include "tests/cuda/fake_driver.h"
#include "tests/support/shell.h"

#include <dlfcn.h>
#include <stdio.h>

static const akin_cuda_options usual = {.share = 100, .background_share = 100};
static akin_driver all;

/* As a real driver does, it refuses to be asked for a version after its own. */
static CUresult get_address(const char *name, void **out, int version, cuuint64_t flags,
                            CUdriverProcAddressQueryResult *outcome) {
    (void)flags, (void)outcome;
    if (version > fake.version)
        return CUDA_ERROR_INVALID_VALUE;
#define MATCH(function, since) *out = strcmp(name, "cu" #function) ? *out : (void *)all.function;
    AKIN_DRIVER_FUNCTIONS(MATCH) AKIN_OPTIONAL_FUNCTIONS(MATCH) AKIN_GREEN_FUNCTIONS(MATCH);
    return CUDA_SUCCESS;
}

TEST(each_driver_gives_the_functions_that_it_has) {
    static const int versions[] = {12000, 12020, 12040, 12050, 13000};
    akin_error err;
    akin_driver driver;
    all = *fake_driver();
    for (size_t i = 0; i < AKIN_COUNT(versions); i++) {
        fake.version = versions[i];
        ASSERT_OK(akin_driver_bind(get_address, &driver, &err));
        ck_assert_int_eq(driver.FuncGetParamInfo != NULL, fake.version >= 12040);
        ck_assert_int_eq(driver.GreenCtxCreate != NULL, fake.version >= 12050);
    }
    ASSERT_FAILS(akin_driver_bind(NULL, &driver, &err), AKIN_UNSUPPORTED, "update it");
}

TEST(a_pool_has_a_limit_only_where_the_driver_knows_of_one, .loops = 2) {
    akin_card card = {.driver = *fake_driver(), .driver_version = _i ? 12020 : 12010};
    akin_device_pool pool = {0};
    ck_assert_int_eq(akin_device_pool_open(&pool, &card, 0, 0, AKIN_GIB, NULL), CUDA_SUCCESS);
    ck_assert_int_eq(fake.pool_limit > 0, _i);
    akin_device_pool_close(&pool);
}

TEST(the_first_driver_of_the_toolkits_release_is_enough) {
    akin_error err;
    akin_backend *backend;
    const akin_driver *driver = fake_driver();
    fake.version = CUDA_VERSION / 1000 * 1000;
    ASSERT_OK(akin_cuda_open_with(driver, &usual, &backend, &err));
    backend->ops->close(backend);
    fake.version -= 1000 - 80;
    ASSERT_FAILS(akin_cuda_open_with(driver, &usual, &backend, &err), AKIN_UNSUPPORTED,
                 "build with an older toolkit");
}

/* Builds a library and loads it, after which dlopen finds it by that name before any real one. */
static void plant(const char *name, const char *source) {
    char script[256];
    if (shell("command -v cc")->status != 0)
        test_skip("there is no C compiler");
    test_write_text(test_path("stub.c"), source);
    snprintf(script, sizeof script, "cc -shared -fPIC -Wl,-soname,%s stub.c -o %s", name, name);
    RUN(script);
    ck_assert_ptr_nonnull(dlopen(test_path(name), RTLD_NOW));
}

/* Each of its functions returns 13000, as cuDNN's for its release of CUDA then does. */
static void plant_vendor(const akin_vendor *vendor) {
    char source[8192];
    size_t at = 0;
    for (const char *const *symbol = vendor->symbols; *symbol; symbol++)
        at += (size_t)snprintf(source + at, sizeof source - at, "long %s(void) { return 13000; }\n",
                               *symbol);
    for (const char *const *file = vendor->files; *file; file++)
        plant(*file, source);
}

TEST(libraries_are_those_that_the_driver_can_run, .loops = 2) {
    static const char *const expected[2][AKIN_VENDOR_ROLES] = {
        {"", "libcublas.so.12", "libcudnn.so.9 is for CUDA 13, but the driver is for CUDA 12",
         "libcufft.so.11", "libnvrtc.so.12"},
        {"", "libcublas.so.13", "libcudnn.so.9", "libcufft.so.12", "libnvrtc.so.13"}};
    akin_card card = {.driver_version = _i ? 13000 : 12080};
    akin_cuda_toolchain toolchain = {.card = &card};
    akin_cuda_toolchain_init(&toolchain);
    for (akin_vendor_role role = AKIN_VENDOR_BLAS; role < AKIN_VENDOR_ROLES; role++) {
        akin_vendor *vendor = toolchain.base.vendors[role];
        plant_vendor(vendor);
        vendor->companions = NULL;
        ck_assert_int_eq(akin_vendor_load(vendor), _i || role != AKIN_VENDOR_DNN);
        ck_assert_str_eq(vendor->detail, expected[_i][role]);
    }
}

/* Device 1 is a card, which has sensors, and device 2 is a slice of it. */
static const char nvml_source[] =
    "#include <string.h>\n"
    "int nvmlInit_v2(void) { return 0; }\n"
    "int nvmlDeviceGetHandleByUUID(const char *uuid, long *out) {\n"
    "  *out = %d; return strcmp(uuid, \"%s-abababab-abab-abab-abab-abababababab\") ? 6 : 0; }\n"
    "int nvmlDeviceGetDeviceHandleFromMigDeviceHandle(long slice, long *out) {\n"
    "  return slice == 2 ? *out = 1, 0 : 2; }\n"
    "int nvmlDeviceGetPowerUsage(long device, unsigned *out) {\n"
    "  return device == 1 ? *out = 70000, 0 : 3; }\n";

TEST(a_card_and_a_mig_slice_both_find_the_cards_sensors, .loops = 2) {
    akin_error err;
    akin_backend *backend;
    char source[1024];
    snprintf(source, sizeof source, nvml_source, 1 + _i, _i ? "MIG" : "GPU");
    plant("libnvidia-ml.so.1", source);
    ASSERT_OK(akin_cuda_open_with(fake_driver(), &usual, &backend, &err));
    ck_assert_double_eq(backend->ops->read_sensors(backend).watts, 70);
    backend->ops->close(backend);
}
