/* Fits principal axes to a sample of one field's rows, with LAPACK. These calls are slow, and
 * belong on a worker thread. */
#pragma once

#include "daemon/engine/memory/table.h"

typedef struct akin_fit akin_fit;

/* Returns the memory that a fit takes, or 0 if a field of that width cannot have axes. */
size_t akin_fit_bytes(const akin_layout *layout);

/* The fit borrows both arguments. */
akin_status akin_fit_new(const akin_layout *layout, const float *centre, akin_fit **out,
                         akin_error *err);
/* Adds rows of the field's stored type, which lie `pitch` bytes apart. */
void akin_fit_add(akin_fit *fit, const void *rows, size_t pitch, size_t count);
/* The matrix belongs to the fit. It is NULL if the variance is spread too evenly for axes to help,
 * or if too few of the rows differ. */
akin_status akin_fit_solve(akin_fit *fit, akin_axes *out, akin_error *err);
/* Accepts NULL. */
void akin_fit_free(akin_fit *fit);

/* Writes any `count` vectors of `dim` values as the matrix of an akin_basis. It scales them so that
 * the matrix makes no vector longer, which is all that the bound relies on. */
akin_status akin_axes_pack(const float *vectors, size_t count, const akin_layout *layout,
                           float *matrix, akin_error *err);
