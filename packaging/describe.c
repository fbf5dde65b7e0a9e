/* akin-describe runs during the build, and is not installed. */
#include "packaging/describe.h"

#include <stdio.h>
#include <string.h>

int main(int argc, char **argv) {
    if (argc == 2 && strcmp(argv[1], "manual") == 0) {
        describe_manual();
    } else if (argc == 2 && strcmp(argv[1], "completion") == 0) {
        describe_completion();
    } else {
        fputs("usage: akin-describe manual|completion\n", stderr);
        return 2;
    }
    return fflush(stdout) != 0 || ferror(stdout);
}
