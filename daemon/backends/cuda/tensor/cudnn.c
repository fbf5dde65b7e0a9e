/* Convolution and pooling through cuDNN. Work that cuDNN cannot do, or could spend seconds on in
 * one call, is declined. */
#include "daemon/backends/cuda/tensor/vendors.h"

enum { NCHW = 0, CROSS_CORRELATION = 1, NO_TENSOR_CORES = 3, PROPAGATE_NAN = 1 };
enum { POOL_MAX, POOL_MEAN_WITH_PADDING, POOL_MEAN };
/* The other algorithms transform whole tiles, so one NaN would spread beyond its windows. */
enum { IMPLICIT_GEMM, IMPLICIT_GEMM_WITH_TABLES };
enum { NOT_SUPPORTED = 3000, KINDS_OF_STATUS = 1000 };
enum {
    PRODUCTS_FOR_A_VALUE = 16,
    LONGEST_CALL = 64, /* In slices of work. */
    MOST_PLANES = 1 << 15,
    LARGEST_WINDOW = 1 << 16
};

#define DESCRIPTOR(X, kind)                        \
    X(int, cudnnCreate##kind##Descriptor, void **) \
    X(int, cudnnDestroy##kind##Descriptor, void *)
#define FUNCTIONS(X)                                                                              \
    X(size_t, cudnnGetCudartVersion, void)                                                        \
    X(int, cudnnCreate, void **)                                                                  \
    X(int, cudnnDestroy, void *)                                                                  \
    X(int, cudnnSetStream, void *, CUstream)                                                      \
    X(const char *, cudnnGetErrorString, int)                                                     \
    DESCRIPTOR(X, Tensor)                                                                         \
    DESCRIPTOR(X, Filter)                                                                         \
    DESCRIPTOR(X, Convolution)                                                                    \
    DESCRIPTOR(X, Pooling)                                                                        \
    X(int, cudnnSetTensor4dDescriptor, void *, int, int, int, int, int, int)                      \
    X(int, cudnnSetFilter4dDescriptor, void *, int, int, int, int, int, int)                      \
    X(int, cudnnSetConvolution2dDescriptor, void *, int, int, int, int, int, int, int, int)       \
    X(int, cudnnSetConvolutionGroupCount, void *, int)                                            \
    X(int, cudnnSetConvolutionMathType, void *, int)                                              \
    X(int, cudnnSetPooling2dDescriptor, void *, int, int, int, int, int, int, int, int)           \
    X(int, cudnnGetConvolutionForwardWorkspaceSize, void *, void *, void *, void *, void *, int,  \
      size_t *)                                                                                   \
    X(int, cudnnConvolutionForward, void *, const void *, void *, const void *, void *,           \
      const void *, void *, int, void *, size_t, const void *, void *, void *)                    \
    X(int, cudnnPoolingForward, void *, void *, const void *, void *, const void *, const void *, \
      void *, void *)

static struct { FUNCTIONS(AKIN_VENDOR_FUNCTION) } dnn;

static int cuda_release(void) {
    return (int)(dnn.cudnnGetCudartVersion() / 1000);
}

akin_vendor akin_cudnn = {
    "cudnn",
    (const char *const[]){"libcudnn.so.9", NULL},
    (const char *const[]){"libcudnn_graph.so.9", "libcudnn_ops.so.9", "libcudnn_cnn.so.9",
                          "libcudnn_heuristic.so.9", "libcudnn_engines_precompiled.so.9",
                          "libcudnn_engines_runtime_compiled.so.9", NULL},
    (const char *const[]){FUNCTIONS(AKIN_VENDOR_SYMBOL) NULL},
    .functions = &dnn,
    .loaded_release = cuda_release,
};

/* Creates only the handles that are still missing, so it may be called again after a failure. */
static int get_ready(akin_cuda_exec *self) {
    akin_cudnn_state *own = &self->cudnn;
    const struct {
        void **object;
        int (*create)(void **);
    } parts[] = {
        {&own->handle, dnn.cudnnCreate},
        {&own->x, dnn.cudnnCreateTensorDescriptor},
        {&own->y, dnn.cudnnCreateTensorDescriptor},
        {&own->filter, dnn.cudnnCreateFilterDescriptor},
        {&own->convolution, dnn.cudnnCreateConvolutionDescriptor},
        {&own->pooling, dnn.cudnnCreatePoolingDescriptor},
    };
    for (size_t i = 0; i < AKIN_COUNT(parts); i++) {
        void *object = *parts[i].object;
        if (!object)
            AKIN_VENDOR_TRY(parts[i].create(&object));
        *parts[i].object = object;
    }
    return dnn.cudnnSetStream(own->handle, self->stream);
}

void akin_cudnn_close(akin_cuda_exec *exec) {
    const akin_cudnn_state *own = &exec->cudnn;
    if (!own->handle)
        return;
    dnn.cudnnDestroyTensorDescriptor(own->x);
    dnn.cudnnDestroyTensorDescriptor(own->y);
    dnn.cudnnDestroyFilterDescriptor(own->filter);
    dnn.cudnnDestroyConvolutionDescriptor(own->convolution);
    dnn.cudnnDestroyPoolingDescriptor(own->pooling);
    dnn.cudnnDestroy(own->handle);
}

static int describe(void *tensor, akin_type type, size_t batch, size_t channels,
                    const int64_t plane[2]) {
    return dnn.cudnnSetTensor4dDescriptor(tensor, NCHW, type == AKIN_F64, (int)batch, (int)channels,
                                          (int)plane[0], (int)plane[1]);
}

static akin_status check_result(int result, akin_error *err) {
    /* A bad parameter counts as unsupported too. */
    if (result / KINDS_OF_STATUS <= NOT_SUPPORTED / KINDS_OF_STATUS)
        return result ? AKIN_UNSUPPORTED : AKIN_OK;
    return akin_fail(err, AKIN_DEVICE, "cuDNN fails: %s", dnn.cudnnGetErrorString(result));
}

static size_t area(const int64_t plane[2]) {
    return (size_t)(plane[0] * plane[1]);
}

static int convolve(akin_cuda_exec *self, const akin_conv_args *args) {
    const akin_cudnn_state *own = &self->cudnn;
    const akin_window_walk *walk = &args->walk;
    akin_exec *exec = &self->base;
    int is_wide = args->type == AKIN_F64, algorithm = IMPLICIT_GEMM_WITH_TABLES;
    AKIN_VENDOR_TRY(get_ready(self));
    AKIN_VENDOR_TRY(describe(own->x, args->type, args->batch, args->in_channels, walk->in));
    AKIN_VENDOR_TRY(describe(own->y, args->type, args->batch, args->out_channels, walk->out));
    AKIN_VENDOR_TRY(dnn.cudnnSetFilter4dDescriptor(
        own->filter, is_wide, NCHW, (int)args->out_channels,
        (int)(args->in_channels / args->groups), (int)walk->size[0], (int)walk->size[1]));
    AKIN_VENDOR_TRY(dnn.cudnnSetConvolution2dDescriptor(
        own->convolution, (int)walk->padding[0], (int)walk->padding[1], (int)walk->stride[0],
        (int)walk->stride[1], (int)walk->dilation[0], (int)walk->dilation[1], CROSS_CORRELATION,
        is_wide));
    AKIN_VENDOR_TRY(dnn.cudnnSetConvolutionGroupCount(own->convolution, (int)args->groups));
    AKIN_VENDOR_TRY(dnn.cudnnSetConvolutionMathType(own->convolution, NO_TENSOR_CORES));
    size_t needed = 0;
    if (dnn.cudnnGetConvolutionForwardWorkspaceSize(own->handle, own->x, own->filter,
                                                    own->convolution, own->y, algorithm, &needed) ||
        needed > exec->work_bytes)
        algorithm = IMPLICIT_GEMM;
    akin_factor one = akin_factor_of(args->type, 1), zero = akin_factor_of(args->type, 0);
    exec->kernels++;
    return dnn.cudnnConvolutionForward(own->handle, &one, own->x, exec->base + args->x, own->filter,
                                       exec->base + args->weight, own->convolution, algorithm,
                                       exec->work, exec->work_bytes, &zero, own->y,
                                       exec->base + args->y);
}

/* cuDNN computes sizes in 32 bits. */
static bool fits_32_bits(const akin_window_walk *walk) {
    enum { MOST = 1 << 14 };
    for (size_t i = 0; i < 2; i++)
        if (walk->size[i] * walk->dilation[i] > MOST || walk->padding[i] > MOST ||
            walk->stride[i] > MOST)
            return false;
    return area(walk->size) <= LARGEST_WINDOW;
}

akin_status akin_cudnn_conv(akin_exec *exec, const akin_conv_args *args, akin_error *err) {
    const akin_window_walk *walk = &args->walk;
    size_t size = akin_type_size(args->type), outputs = args->out_channels * area(walk->out);
    size_t taps = args->in_channels / args->groups * area(walk->size);
    size_t work = outputs * (1 + taps / PRODUCTS_FOR_A_VALUE);
    if (!fits_32_bits(walk) || taps > AKIN_MOST_WORK_FOR_ONE || work > LONGEST_CALL * exec->slice)
        return AKIN_UNSUPPORTED;
    akin_conv_args part = *args;
    for (size_t done = 0; done < args->batch; done += part.batch) {
        part.batch = akin_min(akin_min(exec->slice / work + 1, MOST_PLANES), args->batch - done);
        part.x = args->x + done * args->in_channels * area(walk->in) * size;
        part.y = args->y + done * outputs * size;
        AKIN_TRY(akin_exec_pace_serial(exec, part.batch * work, taps / PRODUCTS_FOR_A_VALUE, err));
        AKIN_TRY(check_result(convolve(akin_cuda_exec_of(exec), &part), err));
    }
    return AKIN_OK;
}

static int pool(akin_cuda_exec *self, const akin_pool_args *args) {
    const akin_cudnn_state *own = &self->cudnn;
    const akin_window_walk *walk = &args->walk;
    int mode = args->takes_max        ? POOL_MAX
               : args->counts_padding ? POOL_MEAN_WITH_PADDING
                                      : POOL_MEAN;
    AKIN_VENDOR_TRY(get_ready(self));
    AKIN_VENDOR_TRY(describe(own->x, args->type, 1, args->planes, walk->in));
    AKIN_VENDOR_TRY(describe(own->y, args->type, 1, args->planes, walk->out));
    AKIN_VENDOR_TRY(dnn.cudnnSetPooling2dDescriptor(
        own->pooling, mode, PROPAGATE_NAN, (int)walk->size[0], (int)walk->size[1],
        (int)walk->padding[0], (int)walk->padding[1], (int)walk->stride[0], (int)walk->stride[1]));
    akin_factor one = akin_factor_of(args->type, 1), zero = akin_factor_of(args->type, 0);
    self->base.kernels++;
    return dnn.cudnnPoolingForward(own->handle, own->pooling, &one, own->x,
                                   self->base.base + args->x, &zero, own->y,
                                   self->base.base + args->y);
}

akin_status akin_cudnn_pool(akin_exec *exec, const akin_pool_args *args, akin_error *err) {
    const akin_window_walk *walk = &args->walk;
    if (!fits_32_bits(walk))
        return AKIN_UNSUPPORTED;
    size_t size = akin_type_size(args->type), work = area(walk->out) * area(walk->size);
    for (size_t i = 0; i < 2; i++) {
        int64_t reach = (walk->out[i] - 1) * walk->stride[i] + walk->size[i];
        if (walk->dilation[i] > 1 || reach > walk->in[i] + 2 * walk->padding[i] ||
            work > exec->slice)
            return AKIN_UNSUPPORTED;
    }
    akin_pool_args part = *args;
    for (size_t done = 0; done < args->planes; done += part.planes) {
        part.planes = akin_min(akin_min(exec->slice / work, MOST_PLANES), args->planes - done);
        part.x = args->x + done * area(walk->in) * size;
        part.y = args->y + done * area(walk->out) * size;
        AKIN_TRY(akin_exec_pace_serial(exec, part.planes * work, area(walk->size), err));
        AKIN_TRY(check_result(pool(akin_cuda_exec_of(exec), &part), err));
    }
    return AKIN_OK;
}
