/* The kernels that AKIN_EACH defines. cuda.mk puts the files that have one in front of this. */
#include "kernels/tensor/scalar.h"
