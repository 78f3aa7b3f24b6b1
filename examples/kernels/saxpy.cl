/* After a change here, run scripts/prebuild. */
#include "anyroc.h"

KERNEL void saxpy(float a, GLOBAL const float *x, GLOBAL float *y, uint32_t n) {
    size_t i = get_global_id(0);
    if (i < n) y[i] += a * x[i];
}
