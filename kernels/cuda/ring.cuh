/* Stages in shared memory, through which one thread feeds others by bulk copies (sm_90a). */
#pragma once

#include "kernels/cuda/hopper.cuh"

/* A thread's place in a ring of stages, each of which has a barrier for full and one for empty. */
struct Ring {
    static constexpr uint32_t BARRIER = sizeof(uint64_t), BARRIERS = 2 * BARRIER;

    uint32_t barriers, stages; /* Addresses. */
    uint32_t stage_bytes, length;
    uint32_t stage = 0, parity = 0;

    __device__ uint32_t data() const {
        return stages + stage * stage_bytes;
    }
    __device__ uint32_t full() const {
        return barriers + stage * BARRIERS;
    }
    __device__ uint32_t empty() const {
        return full() + BARRIER;
    }
    __device__ void set_up(uint32_t readers, uint32_t writers = 1) const {
        for (uint32_t at = barriers; at < barriers + length * BARRIERS; at += BARRIERS) {
            barrier_init(at, writers);
            barrier_init(at + BARRIER, readers);
        }
    }
    __device__ void await_room() const {
        barrier_wait(empty(), parity ^ 1);
    }
    __device__ void begin_filling() const {
        await_room();
        barrier_expect(full(), stage_bytes);
    }
    __device__ void await() const {
        barrier_wait(full(), parity);
    }
    __device__ void advance() {
        if (++stage == length) {
            stage = 0;
            parity ^= 1;
        }
    }
};
