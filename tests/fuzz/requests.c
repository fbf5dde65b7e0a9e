/* Fuzzes request handling. The input is a script for fuzz_run_script. */
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/service.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_run_script(data, size);
    return 0;
}
