#include "daemon/backends/cuda/builtin.h"

/* The build gives the assembler the folder of the fatbins. */
#define EMBED(name)                                                                \
    __asm__(".pushsection .rodata\n"                                               \
            "akin_" #name "_start: .incbin \"" #name ".fatbin\"\n"                 \
            "akin_" #name "_end:\n"                                                \
            ".popsection");                                                        \
    __attribute__((visibility("hidden"))) extern const char akin_##name##_start[], \
        akin_##name##_end[]

#define SOURCE(name) \
    { #name, akin_##name##_start, (uintptr_t)akin_##name##_end - (uintptr_t)akin_##name##_start }

EMBED(vectors);
EMBED(screen_hopper);
EMBED(screen_portable);
EMBED(screen_float64);
EMBED(floor);
EMBED(finish);
EMBED(pairs);
EMBED(dense);
EMBED(product_hopper);
EMBED(product_portable);
EMBED(hopfield);
EMBED(attend);
EMBED(map);
EMBED(fold);
EMBED(rescale);
EMBED(move);
EMBED(each);

akin_module_source akin_builtin_source(akin_builtin module) {
    const akin_module_source sources[AKIN_MODULE_COUNT] = {
        [AKIN_MODULE_VECTORS] = SOURCE(vectors),
        [AKIN_MODULE_SCREEN_HOPPER] = SOURCE(screen_hopper),
        [AKIN_MODULE_SCREEN_PORTABLE] = SOURCE(screen_portable),
        [AKIN_MODULE_SCREEN_FLOAT64] = SOURCE(screen_float64),
        [AKIN_MODULE_FLOOR] = SOURCE(floor),
        [AKIN_MODULE_FINISH] = SOURCE(finish),
        [AKIN_MODULE_PAIRS] = SOURCE(pairs),
        [AKIN_MODULE_DENSE] = SOURCE(dense),
        [AKIN_MODULE_PRODUCT_HOPPER] = SOURCE(product_hopper),
        [AKIN_MODULE_PRODUCT_PORTABLE] = SOURCE(product_portable),
        [AKIN_MODULE_HOPFIELD] = SOURCE(hopfield),
        [AKIN_MODULE_ATTEND] = SOURCE(attend),
        [AKIN_MODULE_MAP] = SOURCE(map),
        [AKIN_MODULE_FOLD] = SOURCE(fold),
        [AKIN_MODULE_RESCALE] = SOURCE(rescale),
        [AKIN_MODULE_MOVE] = SOURCE(move),
        [AKIN_MODULE_EACH] = SOURCE(each),
    };
    return sources[module];
}
