/* The driver's errors, sorted by category and by whether the process can recover. */
#include "daemon/backends/cuda/driver.h"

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

    case 226: /* CONTAINED, and */
    case 721: /* TENSOR_MEMORY_LEAK, which older toolkits do not name. */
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
