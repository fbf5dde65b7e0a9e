/* Generated pictures, for machines without Fashion-MNIST: ten shapes, at random sizes, places,
 * angles and shades. */
#include "examples/demo/dataset.h"

#include "client/cli/gaussian.h"

#include <math.h>

enum { STORED = 10000, QUERIES = 1000, SEED = 1 };
enum { RING, TRIANGLE, CROSS, DISC, SQUARE, FRAME, DIAMOND, SALTIRE, CRESCENT, BARS };

static const char *const class_names[DEMO_CLASSES] = {
    [RING] = "Ring",         [TRIANGLE] = "Triangle", [CROSS] = "Cross",     [DISC] = "Disc",
    [SQUARE] = "Square",     [FRAME] = "Frame",       [DIAMOND] = "Diamond", [SALTIRE] = "Saltire",
    [CRESCENT] = "Crescent", [BARS] = "Bars",
};

/* Returns roughly how far (x, y) lies outside the shape, whose radius is 1; negative inside. */
static float distance_to(int shape, float x, float y) {
    const float across = fabsf(x), down = fabsf(y);
    const float disc = sqrtf(x * x + y * y) - 1, square = fmaxf(across, down) - 0.85f;
    switch (shape) {
    case RING:
        return fabsf(disc + 0.18f) - 0.18f;
    case TRIANGLE:
        return fmaxf(0.87f * across - 0.5f * (y + 1), y - 0.8f);
    case CROSS:
        return fmaxf(fminf(across, down) - 0.25f, disc);
    case DISC:
        return disc;
    case SQUARE:
        return square;
    case FRAME:
        return fabsf(square + 0.15f) - 0.15f;
    case DIAMOND:
        return 0.71f * (across + down - 1.1f);
    case SALTIRE:
        return fmaxf(0.71f * fabsf(across - down) - 0.2f, square);
    case CRESCENT:
        return fmaxf(disc, 0.85f - sqrtf((x - 0.5f) * (x - 0.5f) + y * y));
    default:
        return fmaxf(fabsf(down - 0.55f) - 0.25f, square);
    }
}

static float between(cli_random *random, float low, float high) {
    return low + (high - low) * 0x1p-24f * (float)(cli_random_bits(random) >> 40);
}

static void draw(cli_random *random, int shape, uint8_t *pixels) {
    const float radius = between(random, 7.5f, 11.5f), shade = between(random, 150, 255);
    const float centre_x = between(random, 11.5f, 15.5f), centre_y = between(random, 11.5f, 15.5f);
    const float angle = between(random, -0.3f, 0.3f);
    const float cosine = cosf(angle) / radius, sine = sinf(angle) / radius;
    for (int row = 0; row < DEMO_SIDE; row++)
        for (int column = 0; column < DEMO_SIDE; column++) {
            float x = (float)column - centre_x, y = (float)row - centre_y;
            float outside =
                radius * distance_to(shape, cosine * x - sine * y, sine * x + cosine * y);
            *pixels++ = (uint8_t)(shade * fminf(fmaxf(0.5f - outside, 0), 1));
        }
}

static akin_status generate(cli_random *random, size_t count, demo_pictures *pictures,
                            akin_error *err) {
    AKIN_TRY(demo_pictures_allocate(pictures, count, err));
    for (size_t i = 0; i < count; i++) {
        pictures->labels[i] = (uint8_t)(i % DEMO_CLASSES);
        draw(random, pictures->labels[i], demo_picture(pictures, i));
    }
    return AKIN_OK;
}

akin_status demo_generate_shapes(demo_dataset *data, akin_error *err) {
    *data = (demo_dataset){.credit = "generated shapes", .class_names = class_names};
    cli_random random = {SEED};
    AKIN_TRY(generate(&random, STORED, &data->stored, err));
    return generate(&random, QUERIES, &data->queries, err);
}
