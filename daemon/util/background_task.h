#pragma once

/* Something slow, for a thread other than the loop's. */
typedef struct akin_background_task {
    void (*run)(struct akin_background_task *background_task);
    void (*done)(struct akin_background_task *background_task); /* On the loop's thread. */
    struct akin_background_task *next;                          /* For whoever keeps it waiting. */
} akin_background_task;
