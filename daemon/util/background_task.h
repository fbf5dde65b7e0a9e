#pragma once

/* One slow call, which runs on a thread other than the loop's. */
typedef struct akin_background_task {
    void (*run)(struct akin_background_task *background_task);
    void (*done)(struct akin_background_task *background_task); /* On the loop's thread. */
    struct akin_background_task *next; /* A link for a queue of waiting tasks. */
} akin_background_task;
