#include "kernels/cpu/select.h"

static uint64_t differing_bits(const uint64_t *list, size_t count) {
    uint64_t differing = 0;
    for (size_t i = 1; i < count; i++)
        differing |= list[i] ^ list[0];
    return differing;
}

/* Returns the place of the eight bits that begin with the highest of these. */
static int shift_of_top_byte(uint64_t bits) {
    return 56 - __builtin_clzll(bits | 255);
}

/* It finds the k-th greatest key eight bits at a time, from the highest bit that differs. */
uint64_t akin_threshold_of_greatest(const uint64_t *list, size_t count, size_t k) {
    int shift = shift_of_top_byte(differing_bits(list, count));
    uint64_t known = ~(uint64_t)255 << shift, prefix = list[0] & known;
    for (;; shift = shift < 8 ? 0 : shift - 8) {
        uint32_t histogram[256] = {0};
        for (size_t i = 0; i < count; i++)
            histogram[list[i] >> shift & 255] += (list[i] & known) == prefix;
        uint64_t byte = 255;
        for (; histogram[byte] < k; byte--)
            k -= histogram[byte];
        prefix |= byte << shift;
        known |= (uint64_t)255 << shift;
        if (histogram[byte] == k || shift == 0)
            return prefix;
    }
}

/* Drops most keys that cannot be among the k greatest, by a threshold from a sample. Returns how
 * many are left, which is all of them if the sample has misled. */
static size_t thin_out(uint64_t *list, size_t count, size_t k) {
    enum { SAMPLE = 2048, MARGIN = 32 };
    if (count < 16 * (size_t)SAMPLE || k > count / 2)
        return count;
    uint64_t sample[SAMPLE];
    for (size_t i = 0; i < SAMPLE; i++)
        sample[i] = list[i * count / SAMPLE];
    uint64_t threshold =
        akin_threshold_of_greatest(sample, SAMPLE, (k + k / 8) * SAMPLE / count + MARGIN);
    size_t reaching = 0;
    for (size_t i = 0; i < count; i++)
        reaching += list[i] >= threshold;
    if (reaching < k)
        return count;
    for (size_t i = 0, kept = 0; i < count; i++) {
        list[kept] = list[i];
        kept += list[i] >= threshold;
    }
    return reaching;
}

uint64_t akin_keep_greatest(uint64_t *list, size_t count, size_t k) {
    count = thin_out(list, count, k);
    uint64_t threshold = akin_threshold_of_greatest(list, count, k), least = UINT64_MAX;
    for (size_t i = 0, kept = 0; kept < k; i++) {
        if (list[i] < threshold)
            continue;
        least = list[i] < least ? list[i] : least;
        list[kept++] = list[i];
    }
    return least;
}

static void insertion_sort(uint64_t *list, size_t count) {
    for (size_t i = 1; i < count; i++) {
        uint64_t key = list[i];
        size_t at = i;
        for (; at && list[at - 1] < key; at--)
            list[at] = list[at - 1];
        list[at] = key;
    }
}

/* A radix sort in place, on the highest eight bits that differ. For the largest k, qsort would
 * hold up other searches for 15 ms. */
void akin_sort_greatest_first(uint64_t *list, size_t count) {
    enum { BUCKETS = 256, FEW = 32 };
    uint64_t differing = count > FEW ? differing_bits(list, count) : 0;
    if (!differing) {
        insertion_sort(list, count);
        return;
    }
    int shift = shift_of_top_byte(differing);
    size_t next[BUCKETS], ends[BUCKETS] = {0};
    for (size_t i = 0; i < count; i++)
        ends[~list[i] >> shift & 255]++;
    for (size_t bucket = 0, start = 0; bucket < BUCKETS; start = ends[bucket++]) {
        next[bucket] = start;
        ends[bucket] += start;
    }
    for (size_t bucket = 0, start = 0; bucket < BUCKETS; start = ends[bucket++]) {
        while (next[bucket] < ends[bucket]) {
            uint64_t key = list[next[bucket]], *home = &list[next[~key >> shift & 255]];
            list[next[bucket]] = *home;
            *home = key;
            next[~key >> shift & 255]++;
        }
        akin_sort_greatest_first(list + start, ends[bucket] - start);
    }
}
