#include "daemon/backends/cuda/faults.h"

#include "daemon/util/log.h"

akin_status akin_faults_report(const akin_faults *faults, akin_error *err) {
    if (!*faults->lost)
        return AKIN_OK;
    return akin_fail(err, AKIN_DEVICE, "the GPU has faulted while %s", faults->fault.message);
}

akin_status akin_faults_require(akin_faults *faults, CUresult result, const char *doing,
                                akin_error *err) {
    if (result == CUDA_SUCCESS)
        return AKIN_OK;
    pthread_mutex_lock(&faults->lock);
    if (!*faults->lost) {
        akin_cuda_fail(faults->driver, result, doing, &faults->fault);
        akin_log_event(AKIN_LOG_ERROR, (akin_event){"gpu_fault", .error = AKIN_DEVICE}, "%s",
                       faults->fault.message);
        *faults->lost = true;
    }
    pthread_mutex_unlock(&faults->lock);
    return akin_faults_report(faults, err);
}

akin_status akin_faults_check(akin_faults *faults, CUresult result, const char *doing,
                              akin_error *err) {
    if (akin_cuda_classify(result).sticky)
        return akin_faults_require(faults, result, doing, err);
    return akin_cuda_check(faults->driver, result, doing, err);
}
