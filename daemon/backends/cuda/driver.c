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

akin_cuda_failure akin_cuda_classify(CUresult result) {
    switch ((int)result) {
    case CUDA_ERROR_OUT_OF_MEMORY:
        return (akin_cuda_failure){AKIN_EXHAUSTED, false,
                                   "drop a collection, or stop other users of the card"};

    case CUDA_ERROR_NO_DEVICE:
    case CUDA_ERROR_INVALID_DEVICE:
        return (akin_cuda_failure){AKIN_UNSUPPORTED, false,
                                   "check nvidia-smi, CUDA_VISIBLE_DEVICES and cuda.device"};
    case CUDA_ERROR_STUB_LIBRARY:
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
    case CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE:
    case CUDA_ERROR_JIT_COMPILER_NOT_FOUND:
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
        return (akin_cuda_failure){AKIN_UNSUPPORTED, false, "install a current NVIDIA driver"};
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
    case CUDA_ERROR_INVALID_IMAGE:
    case CUDA_ERROR_INVALID_PTX:
    case CUDA_ERROR_NOT_FOUND:
        return (akin_cuda_failure){
            AKIN_UNSUPPORTED, false,
            "rebuild it for this card, with a toolkit that suits the driver"};

    case CUDA_ERROR_INVALID_VALUE:
    case CUDA_ERROR_INVALID_HANDLE:
    case CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES:
        return (akin_cuda_failure){AKIN_INTERNAL, false, "this is a bug in akin; please report it"};

    case 226: /* CUDA_ERROR_CONTAINED, which older toolkits do not name. */
    case 721: /* CUDA_ERROR_TENSOR_MEMORY_LEAK, likewise. */
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_CONTEXT_IS_DESTROYED:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
    case CUDA_ERROR_MPS_CLIENT_TERMINATED:
    case CUDA_ERROR_EXTERNAL_DEVICE:
    case CUDA_ERROR_UNKNOWN:
        return (akin_cuda_failure){AKIN_DEVICE, true, "akind must be restarted"};

    default:
        return (akin_cuda_failure){AKIN_DEVICE, false, "check the card with nvidia-smi"};
    }
}

akin_status akin_cuda_fail(const akin_driver *driver, CUresult result, const char *doing,
                           akin_error *err) {
    const char *name = NULL, *text = NULL;
    driver->GetErrorName(result, &name);
    driver->GetErrorString(result, &text);
    akin_cuda_failure failure = akin_cuda_classify(result);
    return akin_fail(err, failure.status, "%s: %s (%s); %s", doing, text ? text : "unknown error",
                     name ? name : "no name", failure.cure);
}
