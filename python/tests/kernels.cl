#include "anyroc.h"

KERNEL void saxpy(float a, GLOBAL const float *x, GLOBAL float *y, uint32_t n) {
    size_t i = get_global_id(0);
    if (i < n) y[i] += a * x[i];
}

KERNEL void integers(GLOBAL int64_t *out, int8_t a, uint8_t b, int16_t c, uint16_t d, int32_t e, uint32_t f, int64_t g,
                     uint64_t h) {
    out[0] = a, out[1] = b, out[2] = c, out[3] = d, out[4] = e, out[5] = f, out[6] = g, out[7] = (int64_t)h;
}

KERNEL void floats(GLOBAL double *out, float single, double wide) { out[0] = single, out[1] = wide; }

KERNEL void vectors(GLOBAL float *out, float4 four, int3 three) {
    out[0] = four.x, out[1] = four.w, out[2] = three.x, out[3] = three.z;
}

typedef struct { uint8_t tag; float weight; } Item;
KERNEL void item(GLOBAL float *out, Item value) { out[0] = value.tag, out[1] = value.weight; }

KERNEL void is_null(GLOBAL uint32_t *out, GLOBAL const float *pointer) { *out = !pointer; }

KERNEL void reverse(GLOBAL float *x, LOCAL_ARG(float) tile) {
    size_t i = get_local_id(0);
    tile[i] = x[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    x[i] = tile[get_local_size(0) - 1 - i];
}

KERNEL void coordinates(GLOBAL uint32_t *out) {
    out[get_global_id(1) * get_global_size(0) + get_global_id(0)] = 10 * get_global_id(1) + get_global_id(0);
}

KERNEL void spin(GLOBAL volatile uint32_t *is_open) {
    while (!*is_open) {}
}
