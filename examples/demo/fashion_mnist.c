/* Fashion-MNIST, as published: four gzipped IDX files. Each has a magic number and its sizes, all
 * big-endian 32-bit integers, and then a byte for every pixel or label. */
#include "examples/demo/dataset.h"

#include <arpa/inet.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <zlib.h>

enum { LABELS_MAGIC = 0x801, IMAGES_MAGIC = 0x803, MAX_PICTURES = 1000000 };

static const char *const class_names[DEMO_CLASSES] = {
    "T-shirt/top", "Trouser", "Pullover", "Dress", "Coat",
    "Sandal",      "Shirt",   "Sneaker",  "Bag",   "Ankle boot",
};

/* A read_fn that returns AKIN_INVALID needs no message, since read_file gives one. */
typedef akin_status read_fn(gzFile file, demo_pictures *pictures, akin_error *err);

static bool read_bytes(gzFile file, void *out, size_t size) {
    return gzread(file, out, (unsigned)size) == (int)size;
}

static uint32_t read_integer(gzFile file) {
    uint32_t value = 0;
    return read_bytes(file, &value, sizeof value) ? ntohl(value) : 0;
}

static akin_status read_images(gzFile file, demo_pictures *pictures, akin_error *err) {
    uint32_t magic = read_integer(file), count = read_integer(file);
    uint32_t height = read_integer(file), width = read_integer(file);
    if (magic != IMAGES_MAGIC || count < 1 || count > MAX_PICTURES || height != DEMO_SIDE ||
        width != DEMO_SIDE)
        return AKIN_INVALID;
    AKIN_TRY(demo_pictures_allocate(pictures, count, err));
    return read_bytes(file, pictures->pixels, pictures->count * DEMO_PIXELS) ? AKIN_OK
                                                                             : AKIN_INVALID;
}

static akin_status read_labels(gzFile file, demo_pictures *pictures, akin_error *err) {
    (void)err;
    uint32_t magic = read_integer(file), count = read_integer(file);
    if (magic != LABELS_MAGIC || count != pictures->count ||
        !read_bytes(file, pictures->labels, count))
        return AKIN_INVALID;
    for (size_t i = 0; i < count; i++)
        if (pictures->labels[i] >= DEMO_CLASSES)
            return AKIN_INVALID;
    return AKIN_OK;
}

static akin_status read_file(const char *folder, const char *name, read_fn *read_contents,
                             demo_pictures *pictures, akin_error *err) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s-ubyte.gz", folder, name);
    gzFile file = gzopen(path, "rb");
    if (!file) {
        akin_status status = errno == ENOENT ? AKIN_NOT_FOUND : AKIN_INVALID;
        return akin_fail(err, status, "cannot open %s: %s", path, strerror(errno));
    }
    akin_status status = read_contents(file, pictures, err);
    gzclose(file);
    if (status == AKIN_INVALID)
        return akin_fail(err, status, "%s is damaged, or not Fashion-MNIST; install it again",
                         path);
    return status;
}

akin_status demo_load_fashion_mnist(const char *folder, demo_dataset *data, akin_error *err) {
    *data = (demo_dataset){
        .credit = "Fashion-MNIST, by Zalando Research (MIT licence)",
        .class_names = class_names,
    };
    AKIN_TRY(read_file(folder, "train-images-idx3", read_images, &data->stored, err));
    AKIN_TRY(read_file(folder, "train-labels-idx1", read_labels, &data->stored, err));
    AKIN_TRY(read_file(folder, "t10k-images-idx3", read_images, &data->queries, err));
    return read_file(folder, "t10k-labels-idx1", read_labels, &data->queries, err);
}
