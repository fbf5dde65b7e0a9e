#include "daemon/util/host.h"

#include "protocol/common.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* What follows `label` in the first line of a file that has it. */
static bool read_line(const char *path, const char *label, char *rest, size_t capacity) {
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    char line[PATH_MAX];
    const char *found = NULL;
    while (!found && fgets(line, sizeof line, file))
        found = strstr(line, label);
    fclose(file);
    if (found) {
        const char *start = found + strlen(label);
        snprintf(rest, capacity, "%.*s", (int)strcspn(start, "\n"), start);
    }
    return found != NULL;
}

size_t akin_host_processors(void) {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return (size_t)CPU_COUNT(&allowed);
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 0 ? (size_t)online : 1;
}

/* The least that a file says in a control group and in those above it. It cuts `group` short. */
static size_t least_limit(const char *root, char *group, const char *file, size_t least) {
    char path[2 * PATH_MAX], limit[32];
    for (char *cut = group + strlen(group); cut; cut = strrchr(group, '/')) {
        *cut = 0;
        snprintf(path, sizeof path, "%s%s/%s", root, group, file);
        size_t bytes = read_line(path, "", limit, sizeof limit) ? strtoull(limit, NULL, 10) : 0;
        least = bytes ? akin_min(least, bytes) : least; /* "max" reads as 0. */
    }
    return least;
}

size_t akin_host_memory(void) {
    static const struct {
        const char *label, *root, *file;
    } limits[] = {
        {"0::", "/sys/fs/cgroup", "memory.max"},
        {"0::", "/sys/fs/cgroup", "memory.high"},
        {":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes"}, /* Version 1. */
    };
    size_t least = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    char group[PATH_MAX];
    for (size_t i = 0; i < AKIN_COUNT(limits); i++)
        if (read_line("/proc/self/cgroup", limits[i].label, group, sizeof group))
            least = least_limit(limits[i].root, group, limits[i].file, least);
    return least;
}

akin_memory_shares akin_share_memory(size_t memory, bool has_card) {
    size_t percent = memory / 100;
    akin_memory_shares shares = {
        .attributes = (has_card ? 25 : 16) * percent,
        /* A small host still needs room for a few of the largest frames. */
        .requests = akin_max(6 * percent, akin_min(512 * AKIN_MIB, 20 * percent)),
        .buffers = akin_min(8 * percent, 16 * AKIN_GIB),
    };
    shares.rows = 90 * percent - shares.attributes - shares.requests - shares.buffers;
    return shares;
}

void akin_host_processor_name(char *name, size_t capacity) {
    if (!read_line("/proc/cpuinfo", "model name\t: ", name, capacity))
        snprintf(name, capacity, "CPU");
}

size_t akin_descriptor_limit(void) {
    struct rlimit files = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_NOFILE, &files);
    return files.rlim_cur;
}
