#include "daemon/cuda/driver.h"

#include "protocol/common.h"

#include <dlfcn.h>
#include <string.h>

static const struct {
    const char *name;
    int version;
    size_t offset;
} functions[] = {
#define ROW(name, version) {"cu" #name, version, offsetof(akin_driver, name)},
    AKIN_DRIVER_FUNCTIONS(ROW)};

akin_status akin_driver_load(akin_driver *driver, akin_error *err) {
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return akin_fail(err, AKIN_UNSUPPORTED, "NVIDIA's CUDA driver is not installed: %s",
                         dlerror());
    PFN_cuGetProcAddress_v12000 find =
        (PFN_cuGetProcAddress_v12000)dlsym(library, "cuGetProcAddress_v2");
    for (size_t i = 0; i < AKIN_COUNT(functions); i++) {
        void *function = NULL;
        CUresult result = find ? find(functions[i].name, &function, functions[i].version,
                                      CU_GET_PROC_ADDRESS_LEGACY_STREAM, NULL)
                               : CUDA_ERROR_NOT_FOUND;
        if (result == CUDA_ERROR_STUB_LIBRARY)
            return akin_fail(err, AKIN_UNSUPPORTED,
                             "libcuda.so.1 is the toolkit's stub; install the NVIDIA driver");
        if (result != CUDA_SUCCESS || !function)
            return akin_fail(err, AKIN_UNSUPPORTED,
                             "the NVIDIA driver lacks %s; update it to one for CUDA %d or newer",
                             functions[i].name, CUDA_VERSION / 1000);
        memcpy((char *)driver + functions[i].offset, &function, sizeof function);
    }
    return AKIN_OK;
}
