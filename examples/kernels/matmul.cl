/* After a change here, run scripts/prebuild. */
#include "anyroc.h"

#define TILE 16

/* c = a b for row-major a (rows x inner) and b (inner x columns), in groups of TILE x TILE. */
KERNEL void matmul(GLOBAL const float *RESTRICT a, GLOBAL const float *RESTRICT b,
                   GLOBAL float *RESTRICT c, uint32_t rows, uint32_t inner, uint32_t columns) {
    SHARED float a_tile[TILE][TILE];
    SHARED float b_tile[TILE][TILE];
    uint32_t x = get_local_id(0), y = get_local_id(1);
    uint32_t column = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (uint32_t start = 0; start < inner; start += TILE) {
        /* Work-items past the edge load zeros: all of a group must reach the barriers. */
        a_tile[y][x] = row < rows && start + x < inner ? a[row * inner + start + x] : 0;
        b_tile[y][x] = column < columns && start + y < inner ? b[(start + y) * columns + column] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint32_t k = 0; k < TILE; k++) sum += a_tile[y][k] * b_tile[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (row < rows && column < columns) c[row * columns + column] = sum;
}
