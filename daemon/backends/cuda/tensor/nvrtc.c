#include "daemon/backends/cuda/tensor/vendors.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_OPTIONS = 32, OPTION_BYTES = 240 };

#define FUNCTIONS(X)                                                                          \
    X(int, nvrtcVersion, int *, int *)                                                        \
    X(const char *, nvrtcGetErrorString, int)                                                 \
    X(int, nvrtcCreateProgram, void **, const char *, const char *, int, const char *const *, \
      const char *const *)                                                                    \
    X(int, nvrtcDestroyProgram, void **)                                                      \
    X(int, nvrtcCompileProgram, void *, int, const char *const *)                             \
    X(int, nvrtcGetProgramLogSize, void *, size_t *)                                          \
    X(int, nvrtcGetProgramLog, void *, char *)                                                \
    X(int, nvrtcGetCUBINSize, void *, size_t *)                                               \
    X(int, nvrtcGetCUBIN, void *, char *)

static struct { FUNCTIONS(AKIN_VENDOR_FUNCTION) } rtc;

akin_vendor akin_nvrtc = {
    "nvrtc",
    (const char *const[]){"libnvrtc.so.13", "libnvrtc.so.12", NULL},
    .symbols = (const char *const[]){FUNCTIONS(AKIN_VENDOR_SYMBOL) NULL},
    .functions = &rtc,
    .releases = (const int[]){13, 12},
};

int akin_nvrtc_version(void) {
    int major = 0, minor = 0;
    rtc.nvrtcVersion(&major, &minor);
    return 1000 * major + 10 * minor;
}

static int fetch(void *program, int (*measure)(void *, size_t *), int (*copy)(void *, char *),
                 akin_blob *out) {
    enum { OUT_OF_MEMORY = 1 };
    AKIN_VENDOR_TRY(measure(program, &out->size));
    out->bytes = calloc(out->size + 1, 1);
    return out->bytes ? copy(program, out->bytes) : OUT_OF_MEMORY;
}

/* Debian and Ubuntu put the toolkit's headers among the system's. */
static const char *toolkits_headers(void) {
    return access("/usr/local/cuda/include", F_OK) != 0 &&
                   access("/usr/include/cuda_fp16.h", F_OK) == 0
               ? "-I/usr/include"
               : "-I/usr/local/cuda/include";
}

/* Only the toolkit's headers can be included, since the cache would not see others change. */
static int compile(void *program, int capability, const char *defines) {
    char texts[MOST_OPTIONS][OPTION_BYTES];
    const char *options[MOST_OPTIONS] = {texts[0], "--std=c++17", "--generate-line-info",
                                         "--no-source-include", toolkits_headers()};
    int count = 5;
    snprintf(texts[0], OPTION_BYTES, "--gpu-architecture=sm_%d", capability);
    for (const char *end; count < MOST_OPTIONS && (end = strchr(defines, '\n'));
         defines = end + 1) {
        snprintf(texts[count], OPTION_BYTES, "-D%.*s", (int)(end - defines), defines);
        options[count] = texts[count];
        count++;
    }
    return rtc.nvrtcCompileProgram(program, count, options);
}

akin_status akin_nvrtc_compile(int capability, const char *file, akin_blob source,
                               const char *defines, akin_blob *out, akin_build_log *log,
                               akin_error *err) {
    void *program = NULL;
    akin_blob said = {0};
    *out = said;
    int result = rtc.nvrtcCreateProgram(&program, source.bytes, file, 0, NULL, NULL);
    if (result == 0) {
        result = compile(program, capability, defines);
        if (fetch(program, rtc.nvrtcGetProgramLogSize, rtc.nvrtcGetProgramLog, &said) == 0)
            snprintf(log->text, sizeof log->text, "%s", said.bytes);
        if (result == 0)
            result = fetch(program, rtc.nvrtcGetCUBINSize, rtc.nvrtcGetCUBIN, out);
        rtc.nvrtcDestroyProgram(&program);
    }
    free(said.bytes);
    if (result == 0)
        return AKIN_OK;
    free(out->bytes);
    *out = (akin_blob){0};
    return akin_fail(err, AKIN_UNSUPPORTED, "NVRTC cannot compile it (%s)",
                     rtc.nvrtcGetErrorString(result));
}
