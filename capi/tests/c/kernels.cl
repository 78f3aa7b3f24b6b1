#include "anyroc.h"

KERNEL void saxpy(float a, GLOBAL const float *x, GLOBAL float *y, uint32_t n) {
    size_t i = get_global_id(0);
    if (i < n) y[i] += a * x[i];
}

typedef struct {
    int whole;
    float part;
} Pair;

KERNEL void echo(GLOBAL float *out, char a, uchar b, short c, ushort d, int e, uint f, long g, ulong h, float i,
                 double j, float2 vector, Pair pair, GLOBAL const float *absent) {
    out[0] = a, out[1] = b, out[2] = c, out[3] = d, out[4] = e, out[5] = f, out[6] = g >> 32, out[7] = h >> 32;
    out[8] = i, out[9] = j, out[10] = vector.y, out[11] = pair.whole + pair.part, out[12] = absent == 0;
}

KERNEL void shape(GLOBAL float *out) {
    if (get_global_id(0) + get_global_id(1) + get_global_id(2) > 0) return;
    for (int axis = 0; axis < 3; axis++) out[axis] = get_global_size(axis), out[3 + axis] = get_local_size(axis);
}

KERNEL void reverse(GLOBAL float *data, LOCAL_ARG(float) copy) {
    size_t i = get_local_id(0);
    copy[i] = data[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    data[i] = copy[get_local_size(0) - 1 - i];
}

KERNEL void poke(ulong address, float value) { *(GLOBAL float *)address = value; }

KERNEL void greet(int number) { printf("number %d\n", number); }
