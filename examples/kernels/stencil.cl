/* After a change here, run scripts/prebuild. */
#include "anyroc.h"

/* One step of the wave equation on a square. `other` holds the step before `now`, and gets the one
 * after. Each cell of `medium` has the square of the wave's speed, and the share that is not absorbed. */
KERNEL void wave(GLOBAL float *RESTRICT other, GLOBAL const float *RESTRICT now,
                 GLOBAL const float2 *RESTRICT medium, uint32_t side, float source) {
    uint32_t x = get_global_id(0), y = get_global_id(1), i = y * side + x;
    if (x == 0 || y == 0 || x >= side - 1 || y >= side - 1) return;
    float curvature = now[i - 1] + now[i + 1] + now[i - side] + now[i + side] - 4 * now[i];
    float next = now[i] + medium[i].y * (now[i] - other[i]) + medium[i].x * curvature;
    other[i] = x == side / 8 ? next + source : next;
}
