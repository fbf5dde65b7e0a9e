#include "daemon/backends/cuda/driver.h"

#include "protocol/common.h"

#include <dlfcn.h>
#include <string.h>

typedef struct {
    const char *name;
    int version;
    size_t offset;
} function;

#define ROW(name, version) {"cu" #name, version, offsetof(akin_driver, name)},
static const function needed[] = {AKIN_DRIVER_FUNCTIONS(ROW)};
static const function optional[] = {AKIN_OPTIONAL_FUNCTIONS(ROW)};
static const function green[] = {AKIN_GREEN_FUNCTIONS(ROW)};

static CUresult look_up(PFN_cuGetProcAddress_v12000 find, const function *wanted,
                        akin_driver *driver) {
    void *address = NULL;
    if (find)
        AKIN_CUDA_TRY(
            find(wanted->name, &address, wanted->version, CU_GET_PROC_ADDRESS_LEGACY_STREAM, NULL));
    memcpy((char *)driver + wanted->offset, &address, sizeof address);
    return address ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

akin_status akin_driver_bind(PFN_cuGetProcAddress_v12000 find, akin_driver *driver,
                             akin_error *err) {
    *driver = (akin_driver){0};
    for (size_t i = 0; i < AKIN_COUNT(needed); i++) {
        CUresult result = look_up(find, &needed[i], driver);
        if (result == CUDA_ERROR_STUB_LIBRARY)
            return akin_fail(err, AKIN_UNSUPPORTED,
                             "libcuda.so.1 is the toolkit's stub; install the NVIDIA driver");
        if (result != CUDA_SUCCESS)
            return akin_fail(err, AKIN_UNSUPPORTED,
                             "the NVIDIA driver lacks %s; update it to one for CUDA %d or newer",
                             needed[i].name, CUDA_VERSION / 1000);
    }
    for (size_t i = 0; i < AKIN_COUNT(optional); i++)
        look_up(find, &optional[i], driver);
    akin_driver with_green = *driver;
    for (size_t i = 0; i < AKIN_COUNT(green); i++)
        if (look_up(find, &green[i], &with_green) != CUDA_SUCCESS)
            return AKIN_OK;
    *driver = with_green;
    return AKIN_OK;
}

akin_status akin_driver_load(akin_driver *driver, akin_error *err) {
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return akin_fail(err, AKIN_UNSUPPORTED, "NVIDIA's CUDA driver is not installed: %s",
                         dlerror());
    return akin_driver_bind((PFN_cuGetProcAddress_v12000)dlsym(library, "cuGetProcAddress_v2"),
                            driver, err);
}
