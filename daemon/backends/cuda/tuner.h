/* Learns which form of the screen is fastest for each width of rows and of passes. Since all give
 * the same answers, real passes serve as the trials, and tuning costs no work of its own. */
#pragma once

#include "daemon/backends/cuda/screens.h"

enum { AKIN_TUNED_SIZES = 256, AKIN_TRIAL_ROUNDS = 3 };

typedef struct {
    size_t width, query_class;
    size_t forms, trials, chosen;
    float per_tile[AKIN_SCREEN_FORMS][AKIN_TRIAL_ROUNDS]; /* Milliseconds. */
} akin_tuned_size;

typedef struct {
    const akin_driver *driver;
    CUevent began, ended;
    akin_tuned_size sizes[AKIN_TUNED_SIZES];
    size_t size_count;

    akin_tuned_size *on_trial; /* While a timed launch is in flight. */
    size_t trial_tiles;
} akin_tuner;

/* Close it even after a failure. */
CUresult akin_tuner_open(akin_tuner *tuner, const akin_driver *driver);
void akin_tuner_close(akin_tuner *tuner);

/* Returns NULL for a screen that is not worth tuning, which takes its first form. */
akin_tuned_size *akin_tuner_find(akin_tuner *tuner, const akin_search_args *args, size_t forms);
bool akin_tuner_wants_trial(const akin_tuned_size *size);

/* These two bracket a launch of the form size->chosen. One trial runs at a time. */
CUresult akin_tuner_begin_trial(akin_tuner *tuner, CUstream stream);
CUresult akin_tuner_end_trial(akin_tuner *tuner, akin_tuned_size *size,
                              const akin_search_args *args, CUstream stream);
/* Records the trial's time, once its launch has finished. */
CUresult akin_tuner_record_trial(akin_tuner *tuner);
