/* Fuzzes the loader of kernel modules. The input is a manifest, a NUL, and the module's code. */
#include "daemon/tensor/module.h"
#include "tests/fuzz/fuzz.h"

#include <stdio.h>
#include <unistd.h>

static akin_toolchain no_card;
static akin_tensor_environment environment = {{.folder = "/tmp/akin-fuzz-XXXXXX"},
                                              .toolchain = &no_card};
static char manifest[PATH_MAX + 16], code[PATH_MAX + 16];

static void remove_folder(void) {
    unlink(manifest);
    unlink(code);
    rmdir(environment.settings.folder);
}

static void write_file(const char *path, const uint8_t *bytes, size_t size) {
    FILE *file = fopen(path, "w");
    EXPECT(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!manifest[0]) {
        EXPECT(mkdtemp(environment.settings.folder) && atexit(remove_folder) == 0);
        snprintf(manifest, sizeof manifest, "%s/m.kernel", environment.settings.folder);
        snprintf(code, sizeof code, "%s/c", environment.settings.folder);
    }
    size_t length = strnlen((const char *)data, size), start = length + (length < size);
    if (memchr(data, '/', length)) /* The manifest must not name a file outside the folder. */
        return -1;
    write_file(manifest, data, length);
    write_file(code, data + start, size - start);
    akin_kernel_module *module;
    akin_error err;
    EXPECT(akin_kernel_module_read(&environment, "m", &module, &err) != AKIN_INTERNAL);
    akin_kernel_module_free(module);
    return 0;
}
