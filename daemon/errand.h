#pragma once

/* Something slow, for a thread other than the loop's. */
typedef struct akin_errand {
    void (*run)(struct akin_errand *errand);
    void (*done)(struct akin_errand *errand); /* On the loop's thread. */
    struct akin_errand *next;                 /* For whoever keeps it waiting. */
} akin_errand;
