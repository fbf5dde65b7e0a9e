/* Takes the place of this folder in a build without nvcc. */
#include "daemon/backends/cuda/backend.h"

akin_status akin_cuda_open(const akin_cuda_options *options, akin_backend **out, akin_error *err) {
    (void)options, (void)out;
    return akin_fail(err, AKIN_UNSUPPORTED,
                     "this akind was built without CUDA; install the CUDA toolkit, 12.0 or newer, "
                     "and run make again");
}
