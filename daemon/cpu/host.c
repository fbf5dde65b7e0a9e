#include "daemon/cpu/host.h"

#include "protocol/common.h"

#include <limits.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The rest of the first line of a file that starts with `prefix`. */
static bool read_line(const char *path, const char *prefix, char *rest, size_t capacity) {
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    char line[PATH_MAX];
    bool found = false;
    while (!found && fgets(line, sizeof line, file))
        found = strncmp(line, prefix, strlen(prefix)) == 0;
    fclose(file);
    if (found) {
        const char *start = line + strlen(prefix);
        snprintf(rest, capacity, "%.*s", (int)strcspn(start, "\n"), start);
    }
    return found;
}

size_t akin_host_processors(void) {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return (size_t)CPU_COUNT(&allowed);
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 0 ? (size_t)online : 1;
}

size_t akin_host_memory(void) {
    size_t least = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    char group[PATH_MAX], path[2 * PATH_MAX], limit[32];
    if (!read_line("/proc/self/cgroup", "0::", group, sizeof group))
        return least;
    for (char *cut = group + strlen(group); cut; cut = strrchr(group, '/')) {
        *cut = 0;
        snprintf(path, sizeof path, "/sys/fs/cgroup%s/memory.max", group);
        size_t bytes = read_line(path, "", limit, sizeof limit) ? strtoull(limit, NULL, 10) : 0;
        least = bytes ? akin_min(least, bytes) : least; /* "max" reads as 0. */
    }
    return least;
}

void akin_host_processor_name(char *name, size_t capacity) {
    if (!read_line("/proc/cpuinfo", "model name\t: ", name, capacity))
        snprintf(name, capacity, "CPU");
}
