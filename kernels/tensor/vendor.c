#include "kernels/tensor/vendor.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

static void *open_file(akin_vendor *vendor, const char *file, bool explains) {
    char path[PATH_MAX];
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (library)
        return library;
    if (explains)
        snprintf(vendor->detail, sizeof vendor->detail, "%s", dlerror());
    if (!vendor->folder)
        return NULL;
    snprintf(path, sizeof path, "%s/%s", vendor->folder, file);
    return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

static bool bind_symbols(akin_vendor *vendor, void *library, const char *file) {
    for (size_t i = 0; vendor->symbols[i]; i++) {
        void *address = dlsym(library, vendor->symbols[i]);
        if (!address) {
            snprintf(vendor->detail, sizeof vendor->detail, "%s lacks %s", file,
                     vendor->symbols[i]);
            return false;
        }
        memcpy((char *)vendor->functions + i * sizeof address, &address, sizeof address);
    }
    snprintf(vendor->detail, sizeof vendor->detail, "%s", file);
    return true;
}

static bool suits_driver(akin_vendor *vendor, const char *file) {
    int release = vendor->loaded_release ? vendor->loaded_release() : 0;
    if (release <= vendor->drivers_release)
        return true;
    snprintf(vendor->detail, sizeof vendor->detail, "%s is for %s %d, but the driver is for %s %d",
             file, vendor->platform, release, vendor->platform, vendor->drivers_release);
    return false;
}

static bool load(akin_vendor *vendor) {
    for (const char *const *file = vendor->companions; file && *file; file++)
        if (!open_file(vendor, *file, true))
            return false;
    bool is_first = true;
    for (size_t i = 0; vendor->files[i]; i++) {
        const char *file = vendor->files[i];
        if (vendor->releases && vendor->releases[i] > vendor->drivers_release)
            continue;
        void *library = open_file(vendor, file, is_first);
        is_first = false;
        if (library && bind_symbols(vendor, library, file) && suits_driver(vendor, file))
            return true;
    }
    return false;
}

bool akin_vendor_load(akin_vendor *vendor) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (__atomic_load_n(&vendor->has_been_tried, __ATOMIC_ACQUIRE))
        return vendor->is_loaded;
    pthread_mutex_lock(&lock);
    if (!vendor->has_been_tried)
        vendor->is_loaded = load(vendor);
    __atomic_store_n(&vendor->has_been_tried, true, __ATOMIC_RELEASE);
    pthread_mutex_unlock(&lock);
    return vendor->is_loaded;
}
